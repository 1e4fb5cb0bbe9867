"""The kinds of failure, and warnings that point at the caller's line.

Pickles of the classes that `opgraft` does not export name this module, so it keeps its place.
"""

import inspect
import warnings


class Error(Exception):
    """Every error that opgraft raises derives from this."""


class SourceError(Error):
    """The text of an op is wrong. `line` and `column` count from 1."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class ArgumentError(Error, ValueError):
    """An argument is wrong, or a call does not fit the op's signature."""


class RangeError(Error, IndexError):
    """An op touched an element that does not exist."""


class NanError(Error, FloatingPointError):
    """An op made a NaN under the option `check_nan`."""


class BackendError(Error):
    """A driver or a compiler failed or is missing."""


class OutOfMemoryError(BackendError, MemoryError):
    """The host or the device has too little memory."""


class UnsupportedError(Error, NotImplementedError):
    """A framework asked for something that its adapter cannot do correctly."""


class GradientError(Error, AssertionError):
    """A gradient differs from finite differences."""


def type_name(value: object) -> str:
    """The type of `value`, as a message shows it."""
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"


def warn(message: str) -> None:
    """Gives a RuntimeWarning at the nearest line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
