"""Drop-ins for `mamba_ssm` and `causal_conv1d`, the two extensions that Mamba needs."""

import torch
from torch import Tensor

from .._catalogue import ops
from .._errors import ArgumentError
from ._state_space import scan_inputs

__all__ = ["causal_conv1d_fn", "causal_conv1d_update", "selective_scan_fn"]


def selective_scan_fn(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    delta_bias: Tensor | None = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """Scans `u` [batch, channels, time] with the rates `A` [channels, states].

    `B` and `C` are each [batch, states, time], [batch, groups, states, time] or, if they do not
    change with time, [channels, states].
    """
    inputs = scan_inputs(u, delta, A, B, C, D, z, delta_bias)
    y: Tensor
    y, last = ops.selective_scan(**inputs, delta_softplus=bool(delta_softplus))
    return (y, last) if return_last_state else y


def causal_conv1d_fn(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    seq_idx: Tensor | None = None,
    initial_states: Tensor | None = None,
    return_final_states: bool = False,
    final_states_out: Tensor | None = None,
    activation: str | None = None,
) -> Tensor | tuple[Tensor, Tensor]:
    """Filters `x` [batch, channels, time] with `weight` [channels, width].

    The states are the `width - 1` steps before `x`, and its last ones.
    """
    if activation not in (None, "silu", "swish"):
        raise ArgumentError(
            f"causal_conv1d: activation must be None, 'silu' or 'swish', but got {activation!r}"
        )
    y: Tensor = ops.causal_conv1d(
        x, weight, bias, initial_states, seq_idx, silu=activation is not None
    )
    if not return_final_states:
        return y
    if initial_states is None:
        initial_states = x.new_zeros(*x.shape[:2], weight.shape[1] - 1)
    final = _shifted_in(initial_states.to(x.dtype), x)
    return y, final if final_states_out is None else final_states_out.copy_(final)


@torch.no_grad()
def causal_conv1d_update(
    x: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | None = None,
    cache_seqlens: Tensor | None = None,
    conv_state_indices: Tensor | None = None,
) -> Tensor:
    """Filters the next steps `x` [batch, channels(, time)], and writes them into `conv_state`.

    With `cache_seqlens`, the state is a ring that has taken that many steps so far. With
    `conv_state_indices`, each row of `x` has that row of the state; a negative one is padding.
    """
    steps = x.unsqueeze(2) if x.ndim == 2 else x
    rows, needed = conv_state_indices, weight.shape[-1] - 1
    if steps.ndim != 3 or conv_state.ndim != 3 or conv_state.shape[2] < needed:
        raise ArgumentError(
            "causal_conv1d_update: x must be [batch, channels] or [batch, channels, time], and "
            f"conv_state [batch, channels, {needed} or more], but got shapes {list(x.shape)} and "
            f"{list(conv_state.shape)}"
        )
    old = conv_state if rows is None else conv_state[rows.clamp(min=0)]
    history = old if cache_seqlens is None else _rolled(old, cache_seqlens)
    first = history[:, :, history.shape[2] - needed :]
    y = causal_conv1d_fn(steps, weight, bias, initial_states=first, activation=activation)
    assert isinstance(y, Tensor)
    new = _shifted_in(history, steps.to(old.dtype))
    if cache_seqlens is not None:
        new = _rolled(new, -(cache_seqlens + steps.shape[2]))
    if rows is None:
        conv_state.copy_(new)
    else:
        is_padding = (rows < 0)[:, None, None]
        _store_rows(conv_state, rows, torch.where(is_padding, old, new))
        y.masked_fill_(is_padding, 0)
    return y.squeeze(2) if x.ndim == 2 else y


def _shifted_in(history: Tensor, steps: Tensor) -> Tensor:
    """The end of `history` followed by `steps`, as long as `history` is."""
    kept = min(history.shape[2], steps.shape[2])
    return torch.cat([history[:, :, kept:], steps[:, :, steps.shape[2] - kept :]], 2)


def _rolled(ring: Tensor, start: Tensor) -> Tensor:
    """Each row of `ring`, read from its own `start` onwards."""
    length = ring.shape[2]
    places = (start[:, None, None] + torch.arange(length, device=ring.device)) % max(length, 1)
    return ring.gather(2, places.expand_as(ring))


def _store_rows(states: Tensor, rows: Tensor, values: Tensor) -> None:
    """Padding repeats another row's write, since leaving it out would wait for the GPU."""
    is_used = rows >= 0
    source = torch.where(
        is_used, torch.arange(len(rows), device=rows.device), is_used.int().argmax()
    )
    states[rows[source].clamp(min=0)] = values[source]
