"""What the losses over padded sequences share: their lengths, and their reductions."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._errors import ArgumentError

Lengths = Tensor | Sequence[int]


def checked_lengths(what: str, lengths: Lengths, batch: int, most: int) -> list[int]:
    """The ops clamp a length, where the originals refuse it. Like them, this waits for a GPU."""
    values: list[int] = torch.as_tensor(lengths).reshape(-1).tolist()
    if len(values) != batch:
        raise ArgumentError(f"{what} must hold {batch} lengths, but holds {len(values)}")
    for value in values:
        if not isinstance(value, int) or not 0 <= value <= most:
            raise ArgumentError(f"{what} must be ints from 0 to {most}, but one is {value}")
    return values


def reduced(function: str, losses: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    if reduction == "mean":
        return losses.mean()
    raise ArgumentError(
        f"{function}: reduction must be 'none', 'mean' or 'sum', but got {reduction!r}"
    )
