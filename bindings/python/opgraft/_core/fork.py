"""Keeps a forked child from waiting for a lock that another thread of its parent held."""

# A fork takes the latest lock first. That of `logging` must come last, since an import may need it.
import logging  # noqa: F401
import os
from typing import Protocol, TypeVar


class _Lock(Protocol):
    def acquire(self) -> object: ...
    def release(self) -> None: ...


_AnyLock = TypeVar("_AnyLock", bound=_Lock)


def held_across_forks(lock: _AnyLock) -> _AnyLock:
    """A thread that holds `lock` may take those that were given earlier, but no later one."""
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
    return lock
