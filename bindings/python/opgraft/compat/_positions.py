"""Positions that are NaN, infinite or huge, at which each original goes its own way."""

from torch import Tensor

from ._tracing import host_values

# On an image of up to 2^16 pixels a side, a position within this is not clipped by our ops.
_LARGEST_FRACTION = 2.0**13


def are_known_wild(positions: Tensor, largest: float = _LARGEST_FRACTION) -> bool:
    """Whether any is NaN or beyond ±`largest`. On a GPU and in a trace, that is not known."""
    values = host_values(positions)
    if values is None or values.numel() == 0:
        return False
    try:
        lowest, highest = map(float, values.aminmax())
    except RuntimeError:  # A batch of `vmap`, in a PyTorch that cannot unwrap it.
        return False
    return not -largest <= lowest <= highest <= largest
