"""PyTorch's ways to pass a batch to its CTC loss, brought to the one that the op takes."""

import torch
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError
from ._sequences import Lengths, checked_lengths, reduced

# The work grows with the width of the targets, but each new width may need new kernels.
_WIDTH_STEP = 32


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """`log_probs` is [T, N, C], or [T, C] for one sequence. `targets` is [N, S], or concatenated.

    The "mean" is taken after each loss is divided by the length of its target.
    """
    if log_probs.ndim not in (2, 3) or targets.ndim not in (1, 2):
        raise ArgumentError(
            "ctc_loss: log_probs must have 2 or 3 axes and targets 1 or 2, but got shapes "
            f"{list(log_probs.shape)} and {list(targets.shape)}"
        )
    batched = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    most_frames, batch, _ = batched.shape
    frames = checked_lengths("ctc_loss: input_lengths", input_lengths, batch, most_frames)
    labels = checked_lengths("ctc_loss: target_lengths", target_lengths, batch, targets.shape[-1])
    if targets.ndim == 1 and sum(labels) != len(targets):
        raise ArgumentError(
            f"ctc_loss: target_lengths add up to {sum(labels)}, but targets has {len(targets)}"
        )

    lengths = torch.tensor([frames, labels], dtype=torch.int64, device=log_probs.device)
    rows = _rows(targets.to(log_probs.device, torch.int64), lengths[1], max(labels, default=0))
    losses: Tensor = ops.ctc_loss(
        batched, rows, lengths[0], lengths[1], blank=blank, zero_infinity=bool(zero_infinity)
    )
    if reduction == "mean":
        losses = losses / lengths[1].clamp(min=1)
    return reduced("ctc_loss", losses if log_probs.ndim == 3 else losses[0], reduction)


def _rows(targets: Tensor, lengths: Tensor, longest: int) -> Tensor:
    """A padded row for each target, not much wider than the longest."""
    width = -(-longest // _WIDTH_STEP) * _WIDTH_STEP
    if targets.ndim == 2:
        return targets[:, :width]
    starts = lengths.cumsum(0) - lengths
    places = starts[:, None] + torch.arange(width, device=targets.device)
    return targets[places.clamp(max=len(targets) - 1)]
