"""Settings for the calls inside a `with` block."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Literal, NamedTuple, TypeVar

from .._errors import ArgumentError
from .library import lib


class Options(NamedTuple):
    deterministic: bool = False
    backend: int = lib.OG_BACKEND_DEFAULT
    device: int = lib.OG_DEVICE_CPU  # Where arrays in host memory are computed.
    check_nan: bool = False
    precision: int | None = None  # With None, it is what the framework's own products have.

    def with_framework_settings(self, deterministic: bool, is_fast: bool) -> "Options":
        if not (deterministic or is_fast):
            return self
        return self._replace(
            deterministic=self.deterministic or deterministic,
            precision=lib.OG_PRECISION_FAST
            if is_fast and self.precision is None
            else self.precision,
        )


_Default = TypeVar("_Default")
_DEFAULTS = Options()
_current = ContextVar("opgraft.options", default=_DEFAULTS)
current_options = _current.get

_CHOICES: dict[str, dict[object, int]] = {
    "deterministic": {False: False, True: True},
    "backend": {"compiled": lib.OG_BACKEND_COMPILED, "reference": lib.OG_BACKEND_REFERENCE},
    "device": {"cpu": lib.OG_DEVICE_CPU, "cuda": lib.OG_DEVICE_CUDA},
    "check_nan": {False: False, True: True},
    "precision": {"full": lib.OG_PRECISION_FULL, "fast": lib.OG_PRECISION_FAST},
}


followers: dict[str, Callable[[Options], contextlib.AbstractContextManager[object]]] = {}
"""By the name of a framework's module, a context that makes it follow the options of a block."""


class _Block(contextlib.ExitStack):
    """The frameworks' own contexts for one block."""

    def __init__(self, chosen: Options) -> None:
        super().__init__()
        self.has_ended = False
        self._chosen = chosen
        self._untold = dict(followers)

    def tell_frameworks(self) -> None:
        for framework in list(filter(sys.modules.get, self._untold)):
            self.enter_context(self._untold.pop(framework)(self._chosen))


class _Thread(threading.local):
    def __init__(self) -> None:
        self.blocks: list[_Block] = []


_thread = _Thread()


def tell_frameworks() -> None:
    """Tells the imported frameworks of this thread's blocks, if they have not heard of them yet."""
    for block in _thread.blocks:
        block.tell_frameworks()


@contextlib.contextmanager
def under(chosen: Options) -> Iterator[None]:
    token, block, blocks = _current.set(chosen), _Block(chosen), _thread.blocks
    blocks.append(block)
    try:
        tell_frameworks()
        yield
    finally:
        # The contexts must end in the reverse order of their starts, but the blocks of asyncio
        # tasks need not. So each waits for all later ones.
        block.has_ended = True
        while blocks and blocks[-1].has_ended:
            blocks.pop().close()
        _current.reset(token)


def _chosen(option: str, value: object, otherwise: _Default) -> int | _Default:
    if value is None:
        return otherwise
    choices = _CHOICES[option]
    if not isinstance(value, str | int) or value not in choices:
        expected = " or ".join(map(repr, choices))
        raise ArgumentError(f"the option {option} must be {expected}, but got {value!r}")
    return choices[value]


@contextlib.contextmanager
def options(
    *,
    deterministic: bool | None = None,
    backend: Literal["compiled", "reference"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    check_nan: bool | None = None,
    precision: Literal["full", "fast"] | None = None,
) -> Iterator[None]:
    """Sets options for this thread or task, until the block ends. Those left out stay as they are.

    A backward pass runs under the options of its forward pass, and so does what a checkpoint
    computes again.

    Args:
        deterministic: Every run gives the same bits.
        backend: "reference" is a slow, plain interpreter.
        device: With "cuda", arrays in host memory are copied to the first GPU and back.
        check_nan: The interpreter runs each op, and raises NanError where it first makes a NaN.
        precision: With "fast", a GPU's tensor cores take factors that are rounded to a half type or
            to TF32. It is "full" unless PyTorch or JAX has been told to round its own products.
    """
    outer = _current.get()
    chosen = Options(
        bool(_chosen("deterministic", deterministic, outer.deterministic)),
        _chosen("backend", backend, outer.backend),
        _chosen("device", device, outer.device),
        bool(_chosen("check_nan", check_nan, outer.check_nan)),
        _chosen("precision", precision, outer.precision),
    )
    with under(chosen):
        yield
