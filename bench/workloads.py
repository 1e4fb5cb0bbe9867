"""The rows of the benchmark: an op, random inputs for it, and what it must reach."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import torch

import opgraft as og
from bench import ops
from bench.bars import LevelWithPeer, OfRoof, OnCpu, OverOriginal, OverPeer


@dataclass(frozen=True)
class Workload:
    op: og.Op
    # Makes the inputs on PyTorch's default device, with the work divided by its argument. Some
    # also take `size`, a function that changes each extent that the op leaves free.
    inputs: Callable[..., tuple[torch.Tensor, ...]]
    gpu_bar: OfRoof | OverPeer | OverOriginal | LevelWithPeer | None
    cpu_bar: OnCpu | None = field(default_factory=OnCpu)
    attributes: dict = field(default_factory=dict)
    # The op is linear in its first input and no other gets a gradient, so that the backward
    # need not read the first.
    linear: bool = False
    constant: tuple[str, ...] = ()  # The real inputs that nobody trains, which get no gradient.
    outputs: int | None = None  # How many of the op's outputs the loss uses, if not all.
    peers: tuple[str, ...] = ("eager", "compile", "jax")
    oracle: str = "eager"  # The peer that gives the right answer.
    place_cotangent: Callable[[torch.Tensor], torch.Tensor] = torch.Tensor.contiguous
    # How far any side may be from the right answer, where that is more than its type explains.
    tolerance: float = 0
    peer_tolerance: float = 0  # The same, for the peers alone.
    xla_options: dict = field(default_factory=dict)
    sizes: dict = field(default_factory=dict)  # The int attributes that shrink with the work.
    # Makes the inputs of PyTorch's formula from those of the op, before anything is timed.
    peer_inputs: Callable[..., tuple[torch.Tensor, ...]] = lambda *inputs: inputs
    formula: Callable | None = None  # In PyTorch, if not the op's namesake in `torch_formulas`.
    flex: Callable | None = None  # Makes the same function from FlexAttention, for some inputs.
    precision: str | None = None

    def shrunk(self, factor):
        sizes = {name: size // factor for name, size in self.sizes.items()}
        return replace(self, attributes=self.attributes | sizes, sizes={})


def shrunk(factor, first, second):
    """Divides `first` by the factor, and `second` by what remains of it."""
    return max(first // factor, 1), max(second // max(factor // first, 1), 1)


def uniform(low, high, *shape):
    return torch.empty(shape).uniform_(low, high)


def _scale(shrink, size=int):
    return torch.randn(size(2**26 // shrink)), uniform(1, 2, 1)


def _clips(shrink, size, channels=64, pixels=3136, dtype=torch.float32):
    """Their channels make four groups."""
    clips, pixels = shrunk(shrink, 32, pixels)
    return torch.randn(size(clips), size(8), 4 * size(channels // 4), size(pixels), dtype=dtype)


def _shift(shrink, size=int):
    x = _clips(shrink, size)
    return x, torch.randint(-2, 3, (len(x), 4), dtype=torch.int32)


def _interlace(shrink, size=int, **kind):
    x = _clips(shrink, size, **kind)
    return x, uniform(-2, 2, len(x), 4)


def _trilinear(shrink, cells, features, size=int):
    count = size(cells // shrink)
    return torch.randn(count, 8, size(features)), uniform(-1, 1, count, 3)


def _bodies(shrink, dimensions):
    return (torch.rand(32768 // shrink, dimensions),)


def _rows(shrink, rows, width, size=int):
    return (torch.randn(size(rows // shrink), size(width)),)


def _weighted_rows(shrink, rows, width):
    return *_rows(shrink, rows, width), torch.randn(width)


def _rotary(shrink, size=int):
    batch, positions, heads, pairs = map(size, (*shrunk(shrink, 8, 2048), 32, 64))
    angle = torch.arange(positions)[:, None] * 10_000 ** (-torch.arange(pairs) / pairs)
    return torch.randn(batch, positions, heads, 2 * pairs), angle.cos(), angle.sin()


def _point_sets(shrink):
    count = 32768 // shrink
    return torch.rand(count, 3), torch.rand(count, 3), torch.rand(count)


def _table_and_index(shrink):
    rows = 2**16 // shrink
    return torch.randn(rows, 256), torch.randint(rows, (4 * rows,), dtype=torch.int32)


def _boxes(count, smallest, largest):
    """Log-uniform in side and aspect, centred anywhere in an 800 x 1216 image, clipped to it."""
    side = uniform(math.log(smallest), math.log(largest), count).exp()
    stretch = uniform(-math.log(2), math.log(2), count).exp().sqrt()
    half = torch.stack([side * stretch, side / stretch], 1) / 2
    image = torch.tensor([1216.0, 800.0])
    centre = torch.rand(count, 2) * image
    return torch.cat([(centre - half).clamp(min=0), (centre + half).minimum(image)], 1)


def _roi_align(
    bar,
    image=(256, 200, 304),
    stride=4,
    boxes=1024,
    sides=(16, 112),
    bins=7,
    ratio=2,
    dtype=torch.float32,
    layout=torch.contiguous_format,
):
    def inputs(shrink):
        channels, count = shrunk(shrink, image[0], boxes)
        x = torch.randn(2, channels, *image[1:], dtype=dtype).contiguous(memory_format=layout)
        # torchvision takes boxes only in the type of the image.
        return x, _boxes(count, *sides).to(dtype), torch.randint(2, (count,))

    return Workload(
        og.ops.roi_align,
        inputs,
        OverPeer(bar),
        attributes={
            "out_h": bins,
            "out_w": bins,
            "spatial_scale": 1 / stride,
            "sampling_ratio": ratio,
            "aligned": True,
        },
        linear=True,
        peers=("torchvision",),
        oracle="torchvision",
        # In f16 torchvision also computes its coordinates in f16, to a quarter of a pixel.
        peer_tolerance=0.3 if dtype == torch.float16 else 0,
    )


def _centres(*extents):
    """The (x, y, ...) of each pixel's centre, as a share of the image."""
    axes = [(torch.arange(extent) + 0.5) / extent for extent in extents]
    return torch.stack(torch.meshgrid(*axes, indexing="ij")[::-1], -1)


def _scattered(points, extents, spread):
    """Moves points in [0, 1] by normal noise, of a `spread` in pixels.

    None ends on a kink of the interpolation, where rounding would decide each side's gradient.
    """
    pixels = points * extents - 0.5 + spread * torch.randn_like(points)
    return (pixels.floor() + (pixels % 1).clamp(0.001, 0.999) + 0.5) / extents


def _warp(shrink, batch, channels, extents):
    batch, outer = shrunk(shrink, batch, extents[0])
    extents = (outer, *extents[1:])
    identity = _centres(*extents).expand(batch, *extents, -1)
    grid = 2 * _scattered(identity, torch.tensor(extents[::-1]), spread=2) - 1
    return torch.randn(batch, channels, *extents), grid


def _pyramid(shrink):
    """The inputs of an encoder layer of Deformable DETR, for images of 800 x 1216."""
    batch, rows = shrunk(shrink, 2, 100)
    levels = [(math.ceil(rows / 2**level), 152 // 2**level) for level in range(4)]
    shapes = torch.tensor(levels, dtype=torch.int32)
    areas = shapes.prod(1)
    queries = torch.cat([_centres(*level).flatten(0, 1) for level in levels])
    centres = queries[:, None, None, None].expand(batch, -1, 8, 4, 4, -1)
    where = _scattered(centres, shapes.flip(1)[:, None], spread=3)
    weight = torch.randn(batch, len(queries), 8, 16).softmax(-1).unflatten(-1, (4, 4))
    value = torch.randn(batch, len(queries), 8, 32)
    return value, shapes, (areas.cumsum(0) - areas).int(), where, weight


def _hashed_points(shrink):
    log2_size = 20 - shrink.bit_length()
    scale, resolution, start = og.hash_grid_levels(3, growth=1.38, log2_size=log2_size)
    layout = [torch.tensor(ints, dtype=torch.int32) for ints in (resolution, start)]
    return torch.rand(2**18 // shrink, 3), torch.randn(start[-1], 2), torch.tensor(scale), *layout


def _clouds(shrink):
    return tuple(torch.rand(*shrunk(shrink, 8, 8192), 3) for _ in range(2))


def _frames(shrink):
    return tuple(torch.randn(*shrunk(shrink, 8, 128), 48, 64) for _ in range(2))


def _grid_sample(op, bar, **shape):
    return Workload(op, partial(_warp, **shape), OverPeer(bar), OnCpu(eager=1.4))


def _upfirdn(**factor):
    def inputs(shrink):
        taps = torch.tensor([1, 3, 3, 1]) / 8
        return torch.randn(*shrunk(shrink, 32, 128), 128, 128), taps.outer(taps)

    attributes = {"pad0": 2, "pad1": 1, **factor}
    return Workload(og.ops.upfirdn2d, inputs, OfRoof(0.7), attributes=attributes, linear=True)


def _nbody(dimensions, bar):
    inputs = partial(_bodies, dimensions=dimensions)
    return Workload(og.ops.potential, inputs, OverPeer(bar), OnCpu(compiled=3))


def _by_rows(op, inputs, rows, width):
    # Eager PyTorch has functions of its own for these, so level with it is enough on a CPU.
    sized = partial(inputs, rows=rows, width=width)
    return Workload(op, sized, LevelWithPeer(0.8), OnCpu(eager=0.95))


WORKLOADS = {
    "scale": Workload(og.ops.scale, _scale, OfRoof(0.9), OnCpu(eager=1.4)),
    "shift": Workload(og.ops.temporal_shift, _shift, OfRoof(0.9), OnCpu(eager=1.4), linear=True),
    "interlace": Workload(og.ops.interlace, _interlace, OfRoof(0.88)),
    "interlace-bf16": Workload(
        og.ops.interlace, partial(_interlace, dtype=torch.bfloat16), OfRoof(0.8)
    ),
    "interlace-7x7": Workload(
        og.ops.interlace, partial(_interlace, channels=512, pixels=49), OverPeer(2.5)
    ),
    "trilinear": Workload(
        og.ops.trilinear, partial(_trilinear, cells=65536, features=256), OfRoof(0.9)
    ),
    "trilinear-f3": Workload(
        og.ops.trilinear, partial(_trilinear, cells=2**22, features=3), OfRoof(0.8)
    ),
    "nbody-2d": _nbody(2, bar=5),
    "nbody-3d": _nbody(3, bar=4),
    "roi-box": _roi_align(bar=5),
    "roi-box-nhwc": _roi_align(bar=6, layout=torch.channels_last),
    "roi-box-f16": _roi_align(bar=6.5, dtype=torch.float16),
    "roi-mask": _roi_align(bar=4, boxes=256, bins=14, ratio=0),
    "roi-c4": _roi_align(bar=6, image=(1024, 50, 76), stride=16, sides=(32, 512), bins=14, ratio=0),
    "grid-2d": _grid_sample(og.ops.grid_sample_2d, 2, batch=8, channels=64, extents=(256, 256)),
    "grid-3d": _grid_sample(og.ops.grid_sample_3d, 1.5, batch=2, channels=16, extents=(96, 96, 96)),
    "deform-attn": Workload(
        og.ops.deform_attention,
        _pyramid,
        OverPeer(9),
        peers=("eager", "grid_sample", "compile", "jax"),
    ),
    "hash-grid": Workload(og.ops.hash_grid, _hashed_points, OverPeer(2), constant=("scale",)),
    "chamfer": Workload(
        og.ops.chamfer,
        _clouds,
        OverPeer(1.5),
        peers=("eager", "cdist", "compile", "jax"),
        peer_tolerance=0.05,  # At a near tie, cdist picks the other point.
    ),
    "correlation": Workload(og.ops.correlation, _frames, OverPeer(3)),
    "upfirdn-up": _upfirdn(up=2),
    "upfirdn-down": _upfirdn(down=2),
    "rmsnorm": _by_rows(ops.rmsnorm, _weighted_rows, 16384, 4096),
    "rmsnorm-128": _by_rows(ops.rmsnorm, _weighted_rows, 2**19, 128),
    "softmax": _by_rows(ops.softmax, _rows, 16384, 4096),
    "softmax-128": _by_rows(ops.softmax, _rows, 2**19, 128),
    "rotary": Workload(ops.rotary, _rotary, LevelWithPeer(0.8)),
    "stencil": Workload(
        ops.stencil, partial(_rows, rows=8192, width=8192), LevelWithPeer(0.8), linear=True
    ),
    # XLA's autotuner takes minutes over this one.
    "gaussian": Workload(
        ops.gaussian_sum, _point_sets, LevelWithPeer(), xla_options={"xla_gpu_autotune_level": 0}
    ),
    "gather": Workload(
        ops.gather_rows,
        _table_and_index,
        LevelWithPeer(),
        OnCpu(eager=0.95),
        linear=True,
        peers=("eager", "embedding", "compile", "jax"),
    ),
}
