"""Holds an op, and its gradients, against a PyTorch formula evaluated in f64 on the CPU."""

import math

import torch

from bench import torch_formulas


def _taps(low, high, bins, size, spatial_scale, sampling_ratio, aligned):
    """Along one axis of a box: the pixel and the weight of each [bin, sample, tap]."""
    start = low * spatial_scale - 0.5 * aligned
    extent = high * spatial_scale - 0.5 * aligned - start
    step = (extent if aligned else extent.clamp(min=1)) / bins
    samples = sampling_ratio or max(math.ceil(step.item()), 0)
    in_bin = (torch.arange(samples, dtype=step.dtype) + 0.5) / samples
    position = start + (torch.arange(bins)[:, None] + in_bin) * step
    counts = (position >= -1) & (position <= size)
    position = position.clamp(0, size - 1)
    first = position.floor().long()
    pixels = torch.stack([first, (first + 1).clamp(max=size - 1)], -1)
    weights = torch.stack([1 - (position - first), position - first], -1)
    return pixels, weights * counts[..., None]


def roi_align(
    x,
    boxes,
    batch,
    out_h=1,
    out_w=1,
    spatial_scale=1.0,
    sampling_ratio=0,
    aligned=False,
    mode="avg",
):
    """Every mode, with a gradient for the boxes too, neither of which torchvision has."""
    sampling = (spatial_scale, sampling_ratio, aligned)
    pooled = []
    for image, (x1, y1, x2, y2) in zip(x[batch], boxes, strict=True):
        rows, row_weights = _taps(y1, y2, out_h, x.shape[2], *sampling)
        columns, column_weights = _taps(x1, x2, out_w, x.shape[3], *sampling)
        pixels = image[:, rows][..., columns]
        terms = torch.einsum("cpiaqjb,pia,qjb->cpqijab", pixels, row_weights, column_weights)
        samples = terms.sum((-2, -1)).flatten(3)
        if samples.shape[-1] == 0:
            pooled.append(samples.sum(-1))
        elif mode == "avg":
            pooled.append(samples.mean(-1))
        else:
            pooled.append((samples if mode == "max" else terms.flatten(3)).amax(-1))
    return torch.stack(pooled)


def grid_sample(x, grid):
    """The default modes, as a tent over every pixel. PyTorch's own has no second derivative."""
    points = grid.flatten(1, -2)
    y = x[:, :, None]
    for t in points.unbind(-1):
        size = y.shape[-1]
        position = ((t + 1) * size - 1) / 2
        tent = (1 - (position[..., None] - torch.arange(size)).abs()).clamp(min=0)
        y = torch.einsum("ncp...i,npi->ncp...", y, tent)
    return y.unflatten(2, grid.shape[1:-1])


def formula_of(op):
    here = {"roi_align": roi_align, "grid_sample_2d": grid_sample, "grid_sample_3d": grid_sample}
    return here.get(op.name) or getattr(torch_formulas, op.name)


def assert_close(actual, expected, arithmetic=torch.float32):
    """Allows one rounding to the type of `actual`, after sums in the type of the arithmetic."""
    expected = torch.as_tensor(expected, dtype=torch.float64).detach()
    largest = expected.abs().max().item() if expected.numel() else 0
    torch.testing.assert_close(
        actual.detach().cpu().double(),
        expected,
        rtol=torch.finfo(actual.dtype).eps,
        atol=max(largest, 1) * (1e-11 if arithmetic == torch.float64 else 2e-5),
    )


def _derivatives(function, inputs, order, random_like):
    """The outputs; their gradients under random cotangents; theirs under random cotangents; ..."""
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    leaves = [x for x in inputs if x.requires_grad]
    outputs = function(*inputs)
    results = list(outputs) if isinstance(outputs, tuple) else [outputs]
    newest = [y for y in results if y.is_floating_point()]
    for remaining in reversed(range(order)):
        cotangents = [random_like(y).requires_grad_() for y in newest]
        newest = torch.autograd.grad(
            newest, leaves, cotangents, create_graph=remaining > 0, materialize_grads=True
        )
        results += newest
        leaves += cotangents
    return results


def assert_matches_formula(
    op, inputs, device, attributes=None, order=1, layout=lambda x: x, formula=None
):
    """Compares results up to `order`, with `layout` applied to inputs and cotangents alike."""
    attributes, formula = attributes or {}, formula or formula_of(op)
    cotangents = []

    def draw(y):
        cotangents.append(torch.randn(y.shape, dtype=y.dtype))
        return layout(cotangents[-1].to(device)).detach()

    ours = _derivatives(
        lambda *xs: op(*xs, **attributes), [layout(x.to(device)) for x in inputs], order, draw
    )
    expected = _derivatives(
        lambda *xs: formula(*xs, **attributes),
        [x.double() if x.is_floating_point() else x for x in inputs],
        order,
        lambda _: cotangents.pop(0).double(),
    )
    for result, right in zip(ours, expected, strict=True):
        assert result.device.type == device
        if right.is_floating_point():
            assert_close(result, right, arithmetic=inputs[0].dtype)
        else:
            assert torch.equal(result.cpu(), right)
    return ours


def random_points(shape, extents):
    """Points [*shape, axes], as shares of `extents`, and up to a quarter beyond either end.

    Each stays clear of the pixels' centres and edges, where rounding would decide the result.
    """
    extents = torch.as_tensor(extents)
    size = (*shape, extents.shape[-1])
    half_pixels = ((1.5 * torch.rand(size) - 0.25) * 2 * extents).floor()
    return (half_pixels + 0.1 + 0.8 * torch.rand(size)) / (2 * extents)


def random_boxes(count, images, height, width):
    """Boxes of many sizes, some partly or wholly off the image, and their batch indices."""
    image = torch.tensor([width, height])
    corner = (torch.rand(count, 2) * 1.4 - 0.3) * image
    size = torch.rand(count, 2) ** 2 * image
    return torch.cat([corner, corner + size], 1), torch.randint(images, (count,))
