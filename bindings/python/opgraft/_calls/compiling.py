"""Keeps Dynamo, the part of `torch.compile` that reads bytecode, out of the binding."""

import sys
from collections.abc import Callable
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])


def is_torch_compiling() -> bool:
    """Whether `torch.compile` is reading this code, rather than Python running it."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def outside_graph(function: _Function) -> _Function:
    """The function, for Python to run between two graphs.

    Left alone, Dynamo would break its graph at each call of the library and compile the pieces in
    between, which some of its versions get wrong.
    """
    return sys.modules["torch"].compiler.disable(function)  # type: ignore[no-any-return]
