"""Imports our part for a framework, once the user has imported the framework."""

import importlib
import threading
from typing import Any

from .fork import held_across_forks
from .library import PACKAGE

# A child would wait for ever for a module that another thread was importing as it forked.
# An import may use cffi, so this must be made after `library` has registered cffi's lock.
importing = held_across_forks(threading.RLock())


def our_module(name: str) -> Any:
    """`name` is relative to `opgraft`, as "._frameworks.cupy" is."""
    with importing:
        return importlib.import_module(name, PACKAGE)
