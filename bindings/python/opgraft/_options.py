"""Settings for the calls inside a `with` block."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal, NamedTuple

from ._errors import ArgumentError
from ._lazy import our_module
from ._library import lib


class Options(NamedTuple):
    deterministic: bool = False
    backend: int = lib.OG_BACKEND_DEFAULT
    device: int = lib.OG_DEVICE_CPU  # Where arrays in host memory are computed.


_DEFAULTS = Options()
_current = ContextVar("opgraft.options", default=_DEFAULTS)
current_options = _current.get

_CHOICES: dict[str, dict[object, int]] = {
    "deterministic": {False: False, True: True},
    "backend": {"compiled": lib.OG_BACKEND_COMPILED, "reference": lib.OG_BACKEND_REFERENCE},
    "device": {"cpu": lib.OG_DEVICE_CPU, "cuda": lib.OG_DEVICE_CUDA},
}


# A row is a framework's module, and ours whose `following(options)` tells it of a block.
_FOLLOWERS = (("jax", "._jax_options"), ("torch", "._torch.options"))


class _Followed(threading.local):
    """The frameworks' own contexts for this thread's blocks.

    Those must end in the reverse order of their starts, and the blocks of asyncio tasks need not.
    So a context outlasts its block until all later ones have ended.
    """

    def __init__(self) -> None:
        self._open: list[contextlib.ExitStack] = []
        self._ended: set[contextlib.ExitStack] = set()

    @contextlib.contextmanager
    def block(self, chosen: Options) -> Iterator[None]:
        opened, ended, contexts = self._open, self._ended, contextlib.ExitStack()
        opened.append(contexts)
        try:
            for framework, module in _FOLLOWERS:
                if sys.modules.get(framework):
                    contexts.enter_context(our_module(module).following(chosen))
            yield
        finally:
            ended.add(contexts)
            while opened and opened[-1] in ended:
                ended.remove(opened[-1])
                opened.pop().close()


_followed = _Followed()


@contextlib.contextmanager
def under(chosen: Options) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        with _followed.block(chosen):
            yield
    finally:
        _current.reset(token)


def _chosen(option: str, value: object, otherwise: int) -> int:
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
) -> Iterator[None]:
    """Sets options for this thread or task, until the block ends. Those left out stay as they are.

    A backward pass runs under the options of its forward pass, and so does what a checkpoint
    computes again.

    Args:
        deterministic: Every run gives the same bits.
        backend: "reference" is a slow, plain interpreter.
        device: With "cuda", arrays in host memory are copied to the first GPU and back.
    """
    outer = _current.get()
    chosen = Options(
        bool(_chosen("deterministic", deterministic, outer.deterministic)),
        _chosen("backend", backend, outer.backend),
        _chosen("device", device, outer.device),
    )
    with under(chosen):
        yield
