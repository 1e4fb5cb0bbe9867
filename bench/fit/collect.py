"""Times many placements of each kernel of the benchmark's rows, for `python -m bench.fit`.

Each row is added to the file as it ends. Rows that the file has are passed over, so a run that was
stopped can be continued.
"""

import argparse
import math
import os
import platform
import sys
import time
from collections import deque
from pathlib import Path

from bench.fit import library, times

# Before anything else imports it.
library.import_opgraft()

import torch  # noqa: E402

from bench.fit.compilers import Compilers  # noqa: E402
from bench.fit.rows import chosen_rows  # noqa: E402
from bench.fit.timing import RowTimer  # noqa: E402
from bench.settings import Settings  # noqa: E402

# On a GPU, so many later rows are being compiled while one is timed.
_ROWS_AHEAD = 2


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m bench.fit.collect", description=__doc__)
    add = parser.add_argument
    add("file", type=Path)
    add("names", nargs="*", help="sections or rows; by default, the sections meant for fitting")
    add("--device", choices=["cpu", "cuda"], help="by default, the GPU if there is one")
    add("--candidates", type=int, default=32, help="for each kernel (%(default)s)")
    add("--repeats", type=int, default=3, help="of each, of which the best counts (%(default)s)")
    add("--row-seconds", type=float, default=10, help="the limit on one row (%(default)s)")
    add("--minutes", type=float, default=math.inf, help="cut rows shorter, to end in this time")
    add("--shrink", type=int, default=1, help="divide each row's work by this")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="compilers at once")
    return parser.parse_intermixed_args()


def _started(rows, settings, compilers, candidates):
    """Each row with its target and its RowTimer, or with no timer if it cannot run."""
    ahead = deque()
    for row in rows:
        try:
            runs = row.runs(settings)
            target = runs[0].target if runs else None
            ahead.append((row, target, RowTimer(runs, compilers, candidates)))
            del runs
        except Exception as error:  # The other rows are still worth having.
            print(f"{row.name}: {type(error).__name__}: {error}", file=sys.stderr)
            ahead.append((row, None, None))
        if len(ahead) > (_ROWS_AHEAD if settings.device == "cuda" else 0):
            yield ahead.popleft()
    while ahead:
        yield ahead.popleft()


def _collect(rows, arguments, compilers):
    start = time.monotonic()
    device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    card = torch.cuda.get_device_name() if device == "cuda" else f"{platform.machine()} CPU"
    earlier = times.read(arguments.file) if arguments.file.exists() else []
    if others := {row.card for row in earlier} - {card}:
        sys.exit(f"{arguments.file} has the times of {others.pop()}, but this is {card}")
    rows = [row for row in rows if row.name not in {each.name for each in earlier}]
    settings = Settings(device, (), arguments.shrink, arguments.repeats, bandwidth=math.nan)
    failures = 0
    started = _started(rows, settings, compilers, arguments.candidates)
    for position, (row, target, timer) in enumerate(started):
        left = 60 * arguments.minutes - (time.monotonic() - start)
        if left <= 0:
            print(f"The time is up, with {len(rows) - position} rows left.")
            break
        if timer is None:
            failures += 1
            continue
        # Most rows need less than their share, so one may take twice that.
        seconds = min(arguments.row_seconds, left, 2 * left / (len(rows) - position))
        if calls := timer.measure(settings, seconds):
            op = row.workload.op.name
            times.append(
                arguments.file, times.TimedRow(row.name, row.section, op, card, target, calls)
            )
        kernels = [kernel for call in calls for kernel in call.microseconds.values()]
        print(
            f"{time.monotonic() - start:4.0f} s  {row.name}: {len(kernels)} kernels, "
            f"{sum(map(len, kernels))} of {timer.candidates} candidates",
            flush=True,
        )
    return failures


def main():
    arguments = _arguments()
    rows = chosen_rows(arguments.names)
    with Compilers(arguments.jobs) as compilers:
        if failures := _collect(rows, arguments, compilers):
            sys.exit(f"{failures} rows could not run")


if __name__ == "__main__":
    main()
