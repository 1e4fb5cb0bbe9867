"""The ops in plain JAX, under the names that they have in torch_formulas."""

import jax
import jax.numpy as jnp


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
