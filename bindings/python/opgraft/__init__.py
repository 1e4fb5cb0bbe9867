"""Fast, differentiable tensor operators from a few lines of text."""

from . import compat
from ._bundle import load_bundle, record
from ._catalogue import ops
from ._core.options import options
from ._core.process import check, stats
from ._errors import ArgumentError, BackendError, Error, NanError, RangeError, SourceError
from ._gradcheck import gradcheck
from ._hash_grid import hash_grid_levels
from ._notebook import load_ipython_extension
from ._op import Op, load, op

__all__ = [
    "ArgumentError",
    "BackendError",
    "Error",
    "NanError",
    "Op",
    "RangeError",
    "SourceError",
    "check",
    "compat",
    "gradcheck",
    "hash_grid_levels",
    "load",
    "load_bundle",
    "load_ipython_extension",
    "op",
    "ops",
    "options",
    "record",
    "stats",
]

# Pickles and tracebacks name a class by its module, and only this one is promised to stay.
for _class in (ArgumentError, BackendError, Error, NanError, Op, RangeError, SourceError):
    _class.__module__ = __name__
