"""Imports our part for a framework, once the user has imported the framework."""

import importlib
import threading
from typing import Any

from ._fork import held_across_forks

# A child would wait for ever for a module that another thread was importing as it forked.
importing = held_across_forks(threading.RLock())


def our_module(name: str) -> Any:
    """`name` is relative to this package, as "._jax" is."""
    with importing:
        return importlib.import_module(name, __package__)
