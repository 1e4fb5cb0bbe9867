"""Has the library time other schedules for the calls inside a block."""

import contextlib
import sys
from collections.abc import Iterator

from .definition import Definition
from .library import CData, create, ffi, from_c, lib
from .process import wait_for_jax


@contextlib.contextmanager
def tuning(op: Definition) -> Iterator[None]:
    """Shows the progress on the standard error."""
    raised: list[BaseException] = []

    def show(_: CData, line: CData) -> int:
        print(from_c(line), file=sys.stderr, flush=True)
        return 0

    # Ctrl-C is raised inside the callback, and cannot pass through the library.
    progress = ffi.callback("og_progress", show, 1, lambda _, error, __: raised.append(error))
    handle = create("og_tuning", lib.og_tuning_start, op.handle, progress, ffi.NULL)
    try:
        yield
        wait_for_jax()
    finally:
        ffi.release(handle)
        if raised:
            raise raised[0] from None
