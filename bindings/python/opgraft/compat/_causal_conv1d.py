"""What mamba_ssm takes from the inner modules of `causal_conv1d`, which `patch` offers."""

import torch
from torch import Tensor

from .._catalogue import ops
from .mamba import causal_conv1d_fn, causal_conv1d_update


@torch.no_grad()
def causal_conv1d_fwd_function(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    seq_idx: Tensor | None,
    initial_states: Tensor | None,
    final_states_out: Tensor | None,
    silu_activation: bool,
) -> Tensor:
    final = final_states_out is not None, final_states_out
    activation = "silu" if silu_activation else None
    result = causal_conv1d_fn(x, weight, bias, seq_idx, initial_states, *final, activation)
    return result if isinstance(result, Tensor) else result[0]


@torch.no_grad()
def causal_conv1d_bwd_function(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    dout: Tensor,
    seq_idx: Tensor | None,
    initial_states: Tensor | None,
    dfinal_states: Tensor | None,
    dx: Tensor | None,
    return_dinitial_states: bool,
    silu_activation: bool,
) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
    """The gradients of x (in `dx`, if that is given), weight, bias and the initial states."""
    if return_dinitial_states and initial_states is None:
        initial_states = x.new_zeros(*x.shape[:2], weight.shape[1] - 1)
    wrt = ["x", "weight", *["bias"] * (bias is not None), *["first"] * return_dinitial_states]
    arguments = x, weight, bias, initial_states, seq_idx, dout
    given = ops.causal_conv1d.vjp(wrt)(*arguments, silu=bool(silu_activation))
    gradients = dict(zip(wrt, given, strict=True))
    d_x, d_first = gradients["x"], gradients.get("first")
    if dfinal_states is not None:
        # The final states are copies: of the end of x and, if x is short, of the initial states.
        from_first = max(dfinal_states.shape[2] - x.shape[2], 0)
        from_x = dfinal_states.shape[2] - from_first
        d_x[:, :, x.shape[2] - from_x :] += dfinal_states[:, :, from_first:]
        if d_first is not None:
            d_first[:, :, from_x:] += dfinal_states[:, :, :from_first]
    return d_x if dx is None else dx.copy_(d_x), gradients["weight"], gradients.get("bias"), d_first


def causal_conv1d_update_function(
    x: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    silu_activation: bool,
    cache_seqlens: Tensor | None,
    conv_state_indices: Tensor | None,
) -> Tensor:
    activation = "silu" if silu_activation else None
    return causal_conv1d_update(
        x, conv_state, weight, bias, activation, cache_seqlens, conv_state_indices
    )


def causal_conv1d_varlen_states(x: Tensor, cu_seqlens: Tensor, state_len: int) -> Tensor:
    """The last steps of each sequence in `x` [steps, channels], with zeros before a short one."""
    steps = cu_seqlens[1:, None] + torch.arange(-state_len, 0, device=x.device)
    is_before = steps < cu_seqlens[:-1, None]
    return x[steps.clamp(min=0)].masked_fill_(is_before[:, :, None], 0).transpose(1, 2)
