"""The drop-ins for the scan and the convolution that transformers writes out in PyTorch.

Each model has copies of those functions. A wrapper around each calls the function of Mamba's
extensions instead, if that could be imported when the model was.
"""

import inspect
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from . import _served, mamba
from ._redirect import DropIn, redirect


def mamba_selective_scan(
    hidden_states: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor,
    z: Tensor | None = None,
    delta_bias: Tensor | None = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
    use_mambapy: bool = False,
    use_associative_scan: bool = False,
    **kwargs: object,
) -> Tensor | tuple[Tensor, Tensor]:
    y, last = mamba.selective_scan_fn(
        hidden_states, dt, A, B, C, D, z, delta_bias, delta_softplus, return_last_state=True
    )
    # In the original, the term with D widens the result.
    y = y.to(torch.promote_types(y.dtype, D.dtype))
    return (y, last) if return_last_state else y


def causal_conv1d_fn(
    hidden_states: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | None = None,
    **kwargs: object,
) -> Tensor | tuple[Tensor, Tensor]:
    return mamba.causal_conv1d_fn(hidden_states, weight, bias, activation=activation)


_DROP_INS = (
    DropIn(_served.transformers_scan, mamba_selective_scan),
    DropIn(_served.transformers_convolution, causal_conv1d_fn),
)


def redirect_model(undo: ExitStack, _: str, model: ModuleType) -> None:
    """A function that takes other arguments, or that has an extension behind it, stays as it is."""
    for ours in mamba.causal_conv1d_fn, mamba.causal_conv1d_update:
        # The wrapper took the module that `patch` offers for the extension. It would keep it after
        # the patch has ended, and give it calls that only the original can serve.
        wrapper: Any = vars(model).get(ours.__name__)
        if ours in _behind(wrapper):
            setattr(model, ours.__name__, wrapper.__wrapped__)
    for drop_in in _DROP_INS:
        name = drop_in.function.__name__
        theirs = vars(model).get(name)
        if inspect.isfunction(theirs) and not _behind(theirs) and _fits(theirs, drop_in):
            redirect(undo, model, name, drop_in)


def _behind(wrapper: object) -> list[object]:
    """The functions that a wrapper may call, besides the one that it wraps."""
    if not inspect.isfunction(wrapper) or not hasattr(wrapper, "__wrapped__"):
        return []
    held = [cell.cell_contents for cell in wrapper.__closure__ or ()]
    return [each for each in held if callable(each) and each is not wrapper.__wrapped__]


def _fits(theirs: Any, drop_in: DropIn) -> bool:
    names = [list(inspect.signature(each).parameters) for each in (theirs, drop_in.function)]
    return names[0] == names[1]
