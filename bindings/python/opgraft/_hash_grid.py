"""The level table that the catalogue's `hash_grid` takes."""

import itertools
import math
import numbers

import numpy as np

from ._errors import ArgumentError

_ROWS_IN_A_GROUP = 8


def hash_grid_levels(
    dimensions: int,
    *,
    levels: int = 16,
    base: float = 16,
    growth: float = 2.0,
    log2_size: int = 19,
) -> tuple[list[float], list[int], list[int]]:
    """`scale`, `resolution` and `start` for `ops.hash_grid`, whose table has `start[-1]` rows.

    The coarsest level has `base` vertices along each of the `dimensions` axes, and each of the
    others `growth` times as many as the one before. None has more than `2 ** log2_size` rows.
    """
    counts = {"dimensions": dimensions, "levels": levels, "log2_size": log2_size}
    for name, value in (counts | {"base": base, "growth": growth}).items():
        if not isinstance(value, numbers.Integral if name in counts else numbers.Real):
            wanted = "an int" if name in counts else "a number"
            raise ArgumentError(f"hash_grid_levels: {name} must be {wanted}, but got {value!r}")
    for fits, rule in [
        (dimensions in range(1, 5), f"dimensions must be from 1 to 4, but got {dimensions}"),
        (levels >= 1, f"levels must be at least 1, but got {levels}"),
        (base >= 1, f"base must be at least 1, but got {base}"),
        (growth >= 1, f"growth must be at least 1, but got {growth}"),
        (log2_size in range(33), f"log2_size must be from 0 to 32, but got {log2_size}"),
    ]:
        if not fits:
            raise ArgumentError(f"hash_grid_levels: {rule}")
    if not math.log2(base) + (levels - 1) * math.log2(growth) <= 30:
        raise ArgumentError("hash_grid_levels: the finest resolution must be at most 2^30")

    scale = [_scale(level, base, growth) for level in range(levels)]
    resolution = [math.ceil(each) + 1 for each in scale]
    groups = [-(-(side**dimensions) // _ROWS_IN_A_GROUP) for side in resolution]
    sizes = [min(count * _ROWS_IN_A_GROUP, 2**log2_size) for count in groups]
    return scale, resolution, list(itertools.accumulate(sizes, initial=0))


def _scale(level: int, base: float, growth: float) -> float:
    """Each step is rounded to f32, as in tiny-cuda-nn, since a last bit can change the layout."""
    f32 = np.float32
    exponent = f32(level) * f32(math.log2(f32(growth)))
    return float(f32(2.0 ** float(exponent)) * f32(base) - f32(1))
