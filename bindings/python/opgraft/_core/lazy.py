"""Imports our part for a framework, once the user has imported the framework."""

import importlib
import threading
from typing import Any

from .fork import held_across_forks

PACKAGE = __name__.rsplit(".", 2)[0]

# A child would wait for ever for a module that another thread was importing as it forked.
importing = held_across_forks(threading.RLock())


def our_module(name: str) -> Any:
    """`name` is relative to `opgraft`, as "._frameworks.cupy" is."""
    with importing:
        return importlib.import_module(name, PACKAGE)
