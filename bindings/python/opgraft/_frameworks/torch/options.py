"""Carries the options into the Python code that a backward pass runs.

An op's own gradient has them on its tape. But a checkpoint calls the user's function again, perhaps
after the block has ended, and on a GPU autograd runs all such code on a thread of its own.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch

from ..._core.options import Options, current_options, under
from . import private


def following(options: Options) -> AbstractContextManager[Any]:
    """Keeps a backward pass on this thread, for hooks and for other libraries' checkpoints."""
    return torch.autograd.set_multithreading_enabled(False)


def _with_present_options(function: Callable[..., Any]) -> Callable[..., Any]:
    options = current_options()

    def call(*arguments: Any, **named: Any) -> Any:
        with under(options):
            return function(*arguments, **named)

    return call


def _remembering_options(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def begin(checkpoint: Any, function: Callable[..., Any], *rest: Any, **named: Any) -> Any:
        return method(checkpoint, _with_present_options(function), *rest, **named)

    return begin


# A checkpoint restores autocast and the random state, but has no hook for a library's own state.
for _owner, _name in private.checkpoint_beginnings():
    setattr(_owner, _name, _remembering_options(getattr(_owner, _name)))
