"""Settings for the calls inside a `with` block."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal, NamedTuple

from ._errors import ArgumentError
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

    A backward pass runs under the options of its forward pass.

    Args:
        deterministic: Every run gives the same bits.
        backend: "reference" is a slow, plain interpreter.
        device: With "cuda", arrays in host memory are copied to the first GPU and back.
    """
    outer = _current.get()
    token = _current.set(
        Options(
            bool(_chosen("deterministic", deterministic, outer.deterministic)),
            _chosen("backend", backend, outer.backend),
            _chosen("device", device, outer.device),
        )
    )
    try:
        yield
    finally:
        _current.reset(token)
