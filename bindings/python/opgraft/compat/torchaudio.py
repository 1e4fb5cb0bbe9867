"""Drop-ins for `torchaudio.functional`."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._catalogue import ops
from .._errors import ArgumentError
from ._sequences import checked_lengths, reduced

__all__ = ["lfilter", "rnnt_loss"]


def lfilter(
    waveform: Tensor,
    a_coeffs: Tensor,
    b_coeffs: Tensor,
    clamp: bool = True,
    batching: bool = True,
) -> Tensor:
    """Filters `waveform` [..., T] by one filter [K], or by several [F, K].

    With `batching`, each of several filters takes its own row of a waveform [..., F, T]. Without,
    each takes the whole waveform, and the result gains that axis. `clamp` limits it to [-1, 1].
    """
    if a_coeffs.shape != b_coeffs.shape or a_coeffs.ndim not in (1, 2):
        raise ArgumentError(
            "lfilter: a_coeffs and b_coeffs must have one shape, of 1 or 2 axes, but got "
            f"{list(a_coeffs.shape)} and {list(b_coeffs.shape)}"
        )
    if a_coeffs.ndim == 2 and not batching:
        waveform = waveform.unsqueeze(-2)
    elif a_coeffs.ndim == 2 and waveform.shape[-2:-1] != a_coeffs.shape[:1]:
        raise ArgumentError(
            f"lfilter: waveform must have a row for each of the {len(a_coeffs)} filters, but got "
            f"shape {list(waveform.shape)}"
        )
    filtered: Tensor = ops.lfilter(waveform, a_coeffs, b_coeffs)
    return filtered.clamp(-1, 1) if clamp else filtered


def rnnt_loss(
    logits: Tensor,
    targets: Tensor,
    logit_lengths: Tensor,
    target_lengths: Tensor,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
) -> Tensor:
    """`logits` is [B, T, U + 1, C] and `targets` [B, U]. A negative `blank` counts from the end.

    A positive `clamp` limits each element of the gradient of each sequence's loss.
    """
    if logits.ndim != 4:
        raise ArgumentError(
            f"rnnt_loss: logits must have 4 axes, but got shape {list(logits.shape)}"
        )
    batch, frames, nodes, classes = logits.shape
    checked_lengths("rnnt_loss: logit_lengths", logit_lengths, batch, frames)
    checked_lengths("rnnt_loss: target_lengths", target_lengths, batch, nodes - 1)

    inputs = logits, targets, logit_lengths, target_lengths
    attributes = {
        "blank": blank + classes if blank < 0 else blank,
        "log_softmax": bool(fused_log_softmax),
    }
    if clamp > 0:
        losses = _ClampedGradient.apply(clamp, attributes, *inputs)  # type: ignore[no-untyped-call]
    else:
        losses = ops.rnnt_loss(*inputs, **attributes)
    return reduced("rnnt_loss", losses, reduction).to(logits.dtype)


class _ClampedGradient(torch.autograd.Function):
    """The clamp comes before the product with the cotangent, so a hook on `logits` is too late."""

    @staticmethod
    def forward(ctx: Any, limit: float, attributes: dict[str, Any], *inputs: Tensor) -> Any:
        ctx.limit, ctx.attributes = limit, attributes
        ctx.save_for_backward(*inputs)
        return ops.rnnt_loss(*inputs, **attributes)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_losses: Tensor) -> tuple[Tensor | None, ...]:
        gradient = ops.rnnt_loss.grad(*ctx.saved_tensors, **ctx.attributes)["logits"]
        gradient.clamp_(-ctx.limit, ctx.limit).mul_(d_losses[:, None, None, None])
        return None, None, gradient, None, None, None
