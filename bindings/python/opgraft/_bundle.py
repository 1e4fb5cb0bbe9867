"""Bundles: compiled kernels for machines that have no compiler."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from ._core.library import CData, create, ffi, forward_warnings, lib, raise_for, to_c
from ._core.process import wait_for_jax
from ._errors import ArgumentError, type_name


def _c_path(path: str | os.PathLike[str]) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"a bundle's path must be a str or a Path, but got {type_name(path)}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ArgumentError(f"a bundle's path may not hold a zero character, but got {path!r}")
    return encoded


class Recording:
    """The calls that `record` has seen."""

    def __init__(self, handle: CData) -> None:
        self._handle = handle

    def save(self, path: str | os.PathLike[str], targets: Iterable[str] = ()) -> None:
        """Compiles them, gradients included, and writes a bundle.

        Args:
            path: The file, such as "model.ogb".
            targets: GPU architectures such as "sm_90", and levels of processor such as "x86-64-v3".
                With none, each call is compiled for the kind of device that it ran on.
        """
        listed = [targets] if isinstance(targets, str) else targets
        names = [to_c(name, "a target") for name in listed]
        array = ffi.new("const char*[]", names)
        raise_for(lib.og_recording_save(self._handle, _c_path(path), array, len(names)))
        forward_warnings()


@contextlib.contextmanager
def record() -> Iterator[Recording]:
    """Notes the kernels that any thread uses until the block ends."""
    handle = create("og_recording", lib.og_recording_start)
    try:
        yield Recording(handle)
        wait_for_jax()
    finally:
        lib.og_recording_stop(handle)


def load_bundle(path: str | os.PathLike[str]) -> None:
    """Lets the calls in a bundle run with no NVRTC and no C compiler. Load it before making them.

    A bundle is code that will run. Load only one that you would trust as a shared library.
    """
    raise_for(lib.og_bundle_load(_c_path(path)))
