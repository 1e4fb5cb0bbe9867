"""Opens libopgraft.so, with the declarations of the header that ships beside it."""

import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import cffi

from .._errors import (
    ArgumentError,
    BackendError,
    Error,
    NanError,
    OutOfMemoryError,
    RangeError,
    SourceError,
    type_name,
    warn,
)
from .fork import held_across_forks

PACKAGE = __name__.rsplit(".", 2)[0]

CData: TypeAlias = Any
"""A pointer or a struct, whose members a type checker cannot know."""


def _shipped(name: str) -> Path:
    # An editable install spreads the package over two folders.
    for folder in sys.modules[PACKAGE].__path__:
        if Path(folder, name).exists():
            return Path(folder, name)
    raise ImportError(
        f"opgraft has no {name}: install it with pip, "
        "or build it with CMake and put <build folder>/python on PYTHONPATH"
    )


def _declarations(header: str) -> str:
    """`header` without what cffi cannot read: its C++ parts and its preprocessor lines."""
    return re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif$|^#[^\n]*", "", header)


ffi: Any = cffi.FFI()
# cffi takes a lock at the first use of each type and function, and has no public name for it.
if hasattr(ffi, "_lock"):
    held_across_forks(ffi._lock)
ffi.cdef(_declarations(_shipped("opgraft.h").read_text(encoding="utf-8")))
lib: Any = ffi.dlopen(str(_shipped("libopgraft.so")))

_ERRORS: dict[int, type[Error]] = {
    lib.OG_ERROR_NULL_POINTER: ArgumentError,
    lib.OG_ERROR_INVALID_ARGUMENT: ArgumentError,
    lib.OG_ERROR_RANGE: RangeError,
    lib.OG_ERROR_BACKEND: BackendError,
    lib.OG_ERROR_OUT_OF_MEMORY: OutOfMemoryError,
    lib.OG_ERROR_NAN: NanError,
}


def to_c(text: object, what: str) -> CData:
    """`text` as a C string, which lasts as long as the result. `what` names it in an error."""
    if not isinstance(text, str):
        raise ArgumentError(f"{what} must be a str, but got {type_name(text)}")
    if "\0" in text:
        raise ArgumentError(f"{what} may not hold a zero character, but got {text!r}")
    return ffi.new("char[]", text.encode(errors="backslashreplace"))


def from_c(text: CData) -> str:
    return str(ffi.string(text), errors="replace")


def raise_for(status: int) -> None:
    """Raises this thread's latest failure, unless `status` is success."""
    if status == lib.OG_OK:
        return
    message = from_c(lib.og_last_error())
    if status == lib.OG_ERROR_SOURCE:
        raise SourceError(message, lib.og_last_error_line(), lib.og_last_error_column())
    raise _ERRORS.get(status, Error)(message)


def owned(kind: str, pointer: CData) -> CData:
    """A handle such as an `og_op`, released when the result is collected."""
    return ffi.gc(pointer, getattr(lib, f"{kind}_release"))


def create(kind: str, function: Callable[..., int], *arguments: object) -> CData:
    """Calls a function that gives a handle through its last parameter."""
    result = ffi.new(f"{kind}**")
    raise_for(function(*arguments, result))
    return owned(kind, result[0])


def text_of(function: Callable[..., int], *arguments: object) -> str:
    """Calls a function that gives text through its last parameter."""
    result = ffi.new("char**")
    raise_for(function(*arguments, result))
    return from_c(owned("og_text", result[0]))


def forward_warnings() -> None:
    while message := lib.og_take_warning():
        warn(from_c(message))


def _announce_nvrtc_wheels() -> None:
    # NVIDIA's wheels share one namespace package, which can be found without being imported.
    nvidia = importlib.util.find_spec("nvidia")
    for root in (nvidia and nvidia.submodule_search_locations) or ():
        for folder in sorted({path.parent for path in Path(root).glob("*/lib/libnvrtc.so*")}):
            raise_for(lib.og_nvrtc_add_folder(os.fsencode(folder)))


_announce_nvrtc_wheels()
