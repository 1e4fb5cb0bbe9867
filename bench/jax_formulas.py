"""The ops in plain JAX, under the names that they have in torch_formulas."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates


def scale(x, a):
    return a * x


def _shifted(groups, shift):
    """Moves groups[N, T, G, M] along T by shift[N, G], with zeros coming in."""
    source = jnp.arange(groups.shape[1])[:, None, None] - shift[:, None, :, None]
    # A negative index would count from the end.
    source = jnp.where(source < 0, groups.shape[1], source)
    return jnp.take_along_axis(groups, source, axis=1, mode="fill", fill_value=0)


def temporal_shift(x, shift):
    groups = x.reshape(*x.shape[:2], shift.shape[1], -1)
    return _shifted(groups, shift).reshape(x.shape)


def interlace(x, offset):
    groups = x.reshape(*x.shape[:2], offset.shape[1], -1)
    whole = jnp.floor(offset).astype(jnp.int32)
    fraction = (offset - whole)[:, None, :, None]
    y = (1 - fraction) * _shifted(groups, whole) + fraction * _shifted(groups, whole + 1)
    return y.reshape(x.shape).astype(x.dtype)


def trilinear(feats, points):
    far = (points + 1) / 2
    u, v, w = jnp.unstack(jnp.stack([1 - far, far], -1), axis=-2)
    weights = u[..., :, None, None] * v[..., None, :, None] * w[..., None, None, :]
    return (weights.reshape(*feats.shape[:-1], 1) * feats).sum(-2)


def potential(x, eps=1e-3):
    squared = sum((axis[:, None] - axis[None, :]) ** 2 for axis in jnp.unstack(x, axis=1))
    return -jax.lax.rsqrt(squared + eps).sum()


def grid_sample_2d(x, grid):
    axes = zip(jnp.unstack(grid, axis=-1)[::-1], x.shape[2:], strict=True)
    positions = [((t + 1) * size - 1) / 2 for t, size in axes]
    channels = jax.vmap(partial(map_coordinates, order=1), in_axes=(0, None))
    return jax.vmap(channels)(x, positions)


grid_sample_3d = grid_sample_2d


def _ends(position, side):
    """The lower (0) or upper (1) end of the cell around each position, and its weight."""
    lower = jnp.floor(position)
    weight = jnp.where(side == 1, position - lower, 1 - (position - lower))
    return lower.astype(jnp.int32) + side, weight


def deform_attention(value, shapes, start, where, weight):
    batch, pixels, heads, channels = value.shape
    corner = jnp.arange(4)
    height, width = shapes[:, 0, None, None], shapes[:, 1, None, None]
    col, across = _ends(where[..., 0, None] * width - 0.5, corner % 2)
    row, down = _ends(where[..., 1, None] * height - 0.5, corner // 2)
    inside = (row >= 0) & (row < height) & (col >= 0) & (col < width)
    pixel = jnp.where(inside, start[:, None, None] + row * width + col, 0)
    share = jnp.where(inside, weight[..., None] * down * across, 0)

    image = jnp.arange(batch)[:, None, None, None, None, None]
    head = jnp.arange(heads)[:, None, None, None]
    taps = gather_rows(value.reshape(-1, channels), (image * pixels + pixel) * heads + head)
    return (share[..., None] * taps).sum((3, 4, 5)).reshape(batch, -1, heads * channels)


def hash_grid(x, table, scale, resolution, start):
    dimensions = x.shape[1]
    corner = jnp.arange(2**dimensions)
    side, size = (each[:, None].astype(jnp.uint32) for each in (resolution, jnp.diff(start)))
    dense, hashed, share = 0, 0, 1
    for axis, prime in enumerate([1, 2654435761, 805459861, 3674653429][:dimensions]):
        position = scale[:, None] * x[:, axis, None, None] + 0.5
        vertex, weight = _ends(position, corner >> axis & 1)
        vertex, share = vertex.astype(jnp.uint32), share * weight
        dense, hashed = dense + vertex * side**axis, vertex * jnp.uint32(prime) ^ hashed
    fits = side.astype(jnp.float32) ** dimensions <= size
    row = start[:-1, None] + (jnp.where(fits, dense, hashed) % size).astype(jnp.int32)
    return (share[..., None] * gather_rows(table, row)).sum(2).reshape(len(x), -1)


def _nearest(points, others):
    axes = zip(jnp.unstack(points, axis=2), jnp.unstack(others, axis=2), strict=True)
    return sum((u[:, :, None] - v[:, None, :]) ** 2 for u, v in axes).argmin(2)


def chamfer(a, b, *found):
    """The backward is given what the forward `found`, and does not search again."""
    index_a, index_b = found or (_nearest(a, b), _nearest(b, a))
    dist_a = jnp.square(a - jax.vmap(gather_rows)(b, index_a)).sum(-1)
    dist_b = jnp.square(b - jax.vmap(gather_rows)(a, index_b)).sum(-1)
    return dist_a, dist_b, index_a, index_b


def correlation(a, b, radius=4, step=1):
    (height, width), reach = a.shape[2:], radius * step
    padded = jnp.pad(b, [(0, 0), (0, 0), (reach, reach), (reach, reach)])
    shifts = range(0, 2 * reach + 1, step)
    windows = jnp.stack([padded[..., j : j + width] for j in shifts], 2)
    return jnp.stack([(a[:, :, None] * windows[..., i : i + height, :]).sum(1) for i in shifts], 1)


def upfirdn2d(x, kernel, up=1, down=1, pad0=0, pad1=0):
    """As a sum of slices, which XLA fuses with the padding. A convolution it would not."""
    spacing = (pad0, pad1 + up - 1, up - 1)
    padded = jax.lax.pad(x, 0.0, [(0, 0, 0), (0, 0, 0), spacing, spacing])
    rows, columns = kernel.shape
    height, width = padded.shape[2] - rows + 1, padded.shape[3] - columns + 1
    return sum(
        kernel[-1 - i, -1 - j] * padded[..., i : i + height : down, j : j + width : down]
        for i in range(rows)
        for j in range(columns)
    )


def rmsnorm(x, w, eps=1e-6):
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + eps) * w


def softmax(x):
    return jax.nn.softmax(x, -1)


def rotary(x, cos, sin):
    first, second = jnp.split(x, 2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def stencil(x):
    padded = jnp.pad(x, 1)
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * x


def gaussian_sum(x, y, weight, sigma=0.25):
    squared = sum((a[:, None] - b) ** 2 for a, b in zip(x.T, y.T, strict=True))
    return (jnp.exp(squared * (-0.5 / sigma**2)) * weight).sum(1)


def gather_rows(table, index):
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
