"""The reductions by our ops. Each gives None for a call that it leaves to plain PyTorch.

An index has the shape of `src`, offsets have its leading axes, and `dim` counts from 0. The ops
reduce the rows of `x[..., E, F]`, so the work here is to view `src` in that shape.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from torch import Tensor

from ..._catalogue import ops
from ..._errors import BackendError, warn
from ..._op import op
from .._served import reduction

_P = ParamSpec("_P")
_R = TypeVar("_R")

# torch_scatter's extremes differ from the catalogue's: they say where each was found, and they pass
# over NaN and over the infinity that a search starts from. A `sign` of -1 finds minima.
_EXTREMES = """
op scatter_argmax(x[..., E, F], index[..., E]: index; size: int, sign = 1.0)
    -> arg[..., size, F]: int {
  acc top[size, F]
  acc from_end[size, F]: int
  for e < E, f < F {
    if sign * x[e, f] > -inf { top[index[e], f] max= sign * x[e, f] }
  }
  for e < E, f < F {
    if sign * x[e, f] == top[index[e], f] { from_end[index[e], f] max= E - e }
  }
  arg[n, f] = E - from_end[n, f]
}

op segment_argmax(x[..., E, F], start[..., S + 1]: offsets of E; sign = 1.0)
    -> arg[..., S, F]: int {
  for s < S, f < F {
    let best = argmax(sign * x[e, f] for start[s] <= e < start[s + 1] if sign * x[e, f] > -inf)
    arg[s, f] = best if best >= 0 else E
  }
}

op pick(x[..., E, F], arg[..., N, F]: int) -> y[..., N, F] { y[n, f] = x[arg[n, f], f] ?? 0 }
"""
_SCATTER_ARGMAX = op(_EXTREMES, "scatter_argmax")
_SEGMENT_ARGMAX = op(_EXTREMES, "segment_argmax")
_PICK = op(_EXTREMES, "pick")

_GATHER = op("""
op gather_csr(x[..., S, F], start[..., S + 1]: offsets of size; size: int) -> y[..., size, F] {
  for s < S, start[s] <= e < start[s + 1], f < F { y[e, f] = x[s, f] }
}
""")


def unless_compiler_fails(function: Callable[_P, _R | None]) -> Callable[_P, _R | None]:
    @functools.wraps(function)
    def attempt(*args: _P.args, **kwargs: _P.kwargs) -> _R | None:
        try:
            return function(*args, **kwargs)
        except BackendError as error:
            warn(f"torch_scatter leaves this call to plain PyTorch: {error}")
            return None

    return attempt


def as_rows(src: Tensor, dim: int) -> Tensor:
    """The axes after `dim` become one."""
    return src if src.ndim == dim + 2 else src.reshape(*src.shape[: dim + 1], -1)


def from_rows(y: Tensor, src: Tensor, dim: int) -> Tensor:
    return y if src.ndim == dim + 2 else y.reshape(y.shape[:-1] + src.shape[dim + 1 :])


def _scattered(
    src: Tensor, index: Tensor, dim: int
) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
    """The inputs of a scatter, and a function that gives its outputs the axes of `src`."""
    later = range(dim + 1, src.ndim)
    if all(index.stride(axis) == 0 or index.shape[axis] == 1 for axis in later):
        for _ in later:
            index = index.select(-1, 0)
        return as_rows(src, dim), index, lambda y: from_rows(y, src, dim)
    # Each column has indices of its own, so it is a member of the batch.
    x, index = src.movedim(dim, -1).unsqueeze(-1), index.movedim(dim, -1)
    return x, index, lambda y: y.squeeze(-1).movedim(-1, dim).contiguous()


@unless_compiler_fails
def scatter(name: str, src: Tensor, index: Tensor, dim: int, size: int) -> Tensor | None:
    """By the op of the catalogue that has this name."""
    if not reduction(src, index):
        return None
    x, index, restore = _scattered(src, index, dim)
    return restore(getattr(ops, name)(x, index, size=size))


@unless_compiler_fails
def scatter_extremes(
    src: Tensor, index: Tensor, dim: int, size: int, largest: bool
) -> tuple[Tensor, Tensor] | None:
    if not reduction(src, index):
        return None
    x, index, restore = _scattered(src, index, dim)
    arg = _SCATTER_ARGMAX(x.detach(), index, size=size, sign=1.0 if largest else -1.0)
    return restore(_PICK(x, arg)), restore(arg)


@unless_compiler_fails
def segment(name: str, src: Tensor, offsets: Tensor) -> Tensor | None:
    """By the op of the catalogue that has this name."""
    if not reduction(src, offsets):
        return None
    dim = offsets.ndim - 1
    return from_rows(getattr(ops, name)(as_rows(src, dim), offsets), src, dim)


@unless_compiler_fails
def segment_extremes(src: Tensor, offsets: Tensor, largest: bool) -> tuple[Tensor, Tensor] | None:
    if not reduction(src, offsets):
        return None
    dim = offsets.ndim - 1
    x = as_rows(src, dim)
    arg = _SEGMENT_ARGMAX(x.detach(), offsets, sign=1.0 if largest else -1.0)
    return from_rows(_PICK(x, arg), src, dim), from_rows(arg, src, dim)


@unless_compiler_fails
def gather(src: Tensor, offsets: Tensor, length: int) -> Tensor | None:
    if not reduction(src, offsets):
        return None
    dim = offsets.ndim - 1
    return from_rows(_GATHER(as_rows(src, dim), offsets, size=length), src, dim)
