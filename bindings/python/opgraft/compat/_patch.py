"""How long other libraries use the drop-ins."""

import contextlib
import threading
from typing import ClassVar

from .._core.fork import held_across_forks


class _Patch:
    """One user of the process's one set of redirections, which end when the last has left."""

    _lock = held_across_forks(threading.RLock())
    _users: ClassVar[set["_Patch"]] = set()
    _undo = contextlib.ExitStack()

    def __init__(self) -> None:
        # Not imported with this module, since it imports PyTorch.
        from ._libraries import redirect_all

        with self._lock:
            if not self._users:
                redirect_all(self._undo)
            self._users.add(self)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users.discard(self)
            if not self._users:
                self._undo.close()


def patch() -> contextlib.AbstractContextManager[None]:
    """Makes other libraries use the drop-ins, in every thread, whether or not they are loaded yet.

    That lasts for good or, if the result is used in a `with`, until the block ends. A call that a
    drop-in would not answer as the original does still goes to the original.
    """
    return _Patch()
