"""Runs the catalogue's ops and their gradients on NumPy arrays, on the GPU if there is one."""

import numpy as np

import opgraft as og


def choose_device():
    try:
        with og.options(device="cuda"):
            og.ops.scale(np.ones(1), np.ones(1))
    except og.BackendError as error:
        print(f"Running on the CPU: {error}")
        return "cpu"
    print("Running on the GPU.")
    return "cuda"


def text(array):
    return f"[{' '.join(f'{value:.4g}' for value in array.flat)}]"


def show(op, what, *inputs, **attributes):
    print(f"\n{op.name}: {what}")
    results = op(*inputs, **attributes)
    for name, result in zip(op.outputs, results if len(op.outputs) > 1 else [results], strict=True):
        print(f"  {name} = {text(result)}")
    for name, gradient in op.grad(*inputs, **attributes).items():
        if gradient.size <= 12:
            print(f"  d_{name} = {text(gradient)}")
        else:
            print(f"  d_{name} has shape {gradient.shape} and adds up to {gradient.sum():.4g}")


def show_ops():
    frames = np.float32([1, 2, 4, 8]).reshape(1, 4, 1, 1)
    corners = np.arange(8, dtype=np.float32).reshape(8, 1)
    bodies = np.float32([[0, 0], [1, 0], [0, 2]])
    image = np.arange(1, 37, dtype=np.float32).reshape(1, 1, 6, 6)
    box = {"out_h": 3, "out_w": 3, "spatial_scale": 0.25}

    show(og.ops.scale, "five numbers times 3.2", np.float32([0.2, 1.2, 6, 7, 8]), [3.2])
    show(og.ops.temporal_shift, "the frames 1 2 4 8, one frame later", frames, [[1]])
    show(og.ops.interlace, "the same, half a frame later", frames, [[0.5]])
    show(og.ops.trilinear, "the middle of a cube whose corners hold 0 to 7", corners, [0, 0, 0.0])
    show(og.ops.potential, "the energy of three bodies, and minus their forces", bodies)
    show(og.ops.roi_align, "an image of 1 to 36, to 3 x 3", image, [[-2, -2, 22, 22.0]], [0], **box)

    square = np.float32([1, 2, 3, 4]).reshape(1, 1, 2, 2)
    level = [[2, 2]], [0], np.float32([0.5, 0.25]).reshape(1, 1, 1, 1, 1, 2), [[[[[10.0]]]]]
    line = og.hash_grid_levels(1, levels=1, base=4)
    points = np.float32([[[0], [5]]]), np.float32([[[1], [2], [7]]])
    blur = np.full((2, 2), 0.25, np.float32)

    show(og.ops.grid_sample_2d, "the middle of the image 1 2 / 3 4", square, [[[[0, 0.0]]]])
    cube = corners.reshape(1, 1, 2, 2, 2)
    show(og.ops.grid_sample_3d, "the middle of that cube", cube, [[[[[0, 0, 0.0]]]]])
    value = square.reshape(1, 4, 1, 1)
    show(og.ops.deform_attention, "ten times the middle of the first row", value, *level)
    show(og.ops.hash_grid, "a point on a line of four vertices", [[0.25]], corners, *line)
    show(og.ops.chamfer, "the points 0 5 against 1 2 7", *points)
    pair = square[:, :, :1]
    show(og.ops.correlation, "the pixels 1 2 against their neighbours", pair, pair, radius=1)
    show(og.ops.upfirdn2d, "the same, doubled in size and blurred", pair, blur, up=2, pad0=1)
    half_to_the_right = np.zeros((1, 2, 6, 6), np.float32)
    half_to_the_right[:, 1] = 0.5
    one_tap = np.ones((1, 1, 1, 1), np.float32)
    show(og.ops.deform_conv2d, "a tap between two pixels", image, half_to_the_right, one_tap)
    pixels = image.reshape(1, 6, 6, 1, 1)
    alike = np.zeros_like(pixels)
    show(og.ops.neighbourhood_attention, "equal scores average", alike, alike, pixels, window=3)

    pulse, ones = np.float32([[[1, 0, 0, 0]]]), np.ones((1, 1, 1, 4), np.float32)
    show(og.ops.causal_conv1d, "a pulse through the weights 3 2 1", pulse, [[3, 2, 1.0]])
    halving = ones[0], [[-np.log(2)]], ones, ones
    show(og.ops.selective_scan, "a pulse into a state that halves at each step", pulse, *halving)


def show_ordered_loops():
    impulse = np.float32([1, 0, 0, 0])
    show(og.ops.lfilter, "an echo that halves at each step", impulse, [1, -0.5], [1.0])
    coins = np.log(np.full((2, 1, 2), 0.5, np.float32))
    show(og.ops.ctc_loss, "3 of the 4 paths over two frames spell a label", coins, [[1]], [2], [1])
    even = np.zeros((1, 2, 2, 2), np.float32)
    show(og.ops.rnnt_loss, "2 paths, each of three even choices", even, [[1]], [2], [1])
    costs = np.float32([[1, 9, 9], [9, 2, 3]])
    show(og.ops.soft_dtw, "the cheapest path costs 1 + 2 + 3", costs, gamma=0.1)
    stripes, window = np.float32([[0, 1, 0]]), np.float32([0.25, 0.5, 0.25])
    show(og.ops.ssim, "an image against a darker copy", stripes, stripes / 2, window)

    red_and_blue = np.float32([[1, 0, 0], [0, 0, 1]])
    fog = np.log(np.float32([2, 2])), [1, 1.0], red_and_blue, [0, 2]
    show(og.ops.composite_rays, "red before blue, each absorbing half the light", *fog)
    blobs = np.full((2, 2), 0.5, np.float32), [[1, 0, 1.0]] * 2, red_and_blue, [0.5, 0.5]
    pixel = {"height": 1, "width": 1}
    show(og.ops.blend_gaussians, "the same, as two Gaussians", *blobs, [0, 1], [0, 2], **pixel)

    line = np.float32([[0], [1], [4], [9], [10]])
    show(og.ops.farthest_points, "three of the points 0 1 4 9 10", line, count=3)
    show(og.ops.ball_query, "those within 3 of 2", line, [[2.0]], radius=3, count=4)


def show_groups():
    x = np.float32([[1], [5], [2], [4]])
    for reduction in "sum", "mean", "max", "min", "softmax":
        scatter, segment = (getattr(og.ops, f"{by}_{reduction}") for by in ("scatter", "segment"))
        show(scatter, "1 5 2 4, in the groups 0 2 0 2", x, [0, 2, 0, 2], size=3)
        show(segment, "1 5 2 4, in segments of 3, 0 and 1", x, [0, 3, 3, 4])


def main():
    with og.options(device=choose_device()):
        print("Each d_ is the gradient of the real outputs' sum.")
        show_ops()
        show_ordered_loops()
        show_groups()
    print("\nNobody wrote those gradients. This is all that was written for one of the ops:\n")
    print(og.ops.potential.source)
    print("And this was derived from it, in the same language:\n")
    print(og.ops.potential.vjp().source)


if __name__ == "__main__":
    main()
