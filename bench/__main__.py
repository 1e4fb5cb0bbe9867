"""Measures opgraft against its peers and the memory roof, and prints Markdown tables.

Each result is logged as it comes. Exits with 1 if a measurement or a peer failed or gave other
results. `python -m bench.show --goals` holds a saved run against the project's goals.
"""

import argparse
import fnmatch
import os
import sys
from functools import partial
from pathlib import Path

from bench import machine, processes, tables
from bench.processes import Job, JobError
from bench.results import Row
from bench.run import Run
from bench.sections import SECTIONS
from bench.settings import Settings
from bench.show import show
from bench.sides import PEERS, installed_peers

_MOST_COMPILING_PROCESSES = 16  # Each holds a row's tensors on the device.


def _add_choice(parser, option, names, default=None):
    """An option that takes a list such as `scale,roi-*`."""

    def read(text):
        patterns = [] if text == "none" else text.split(",")
        for pattern in patterns:
            if not fnmatch.filter(names, pattern):
                raise argparse.ArgumentTypeError(f"'{pattern}' is none of {', '.join(names)}")
        return [name for name in names if any(fnmatch.fnmatch(name, p) for p in patterns)]

    described = f"'none', or names and patterns with commas between, of: {', '.join(names)}"
    parser.add_argument(option, type=read, default=default or names, help=described)


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    _add_choice(parser, "--sections", list(SECTIONS))
    _add_choice(parser, "--rows", [name for section in SECTIONS.values() for name in section])
    _add_choice(parser, "--peers", list(PEERS), installed_peers())
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: a GPU if there is one")
    parser.add_argument(
        "--shrink", type=int, help="divides the work (default: 1 on a GPU, 8 on a CPU)"
    )
    parser.add_argument("--repeats", type=int, default=25)
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(len(os.sched_getaffinity(0)), _MOST_COMPILING_PROCESSES),
        help="processes that compile before anything is timed; with 0, each row compiles its own",
    )
    parser.add_argument(
        "--json", type=Path, help="keeps every side's figures, for `python -m bench.show`"
    )
    parser.add_argument("--chart", type=Path, help="draws the speed rows, as .svg or .png")
    return parser.parse_args()


def _log(text):
    print(text, file=sys.stderr, flush=True)


def _outcomes(chosen, settings, compiling_processes):
    def bound(function):
        return function and partial(function, settings)

    jobs = [Job(name, bound(m.run), m.op, bound(m.start_up)) for name, m in chosen.items()]
    if not compiling_processes:
        return processes.one_by_one(jobs)
    ahead = [
        Job(name, bound(m.compile_ahead), m.op) for name, m in chosen.items() if m.compile_ahead
    ]
    return processes.one_by_one(jobs, ahead, compiling_processes)


def _record(run, name, outcome, seconds):
    run.seconds[name] = seconds
    if isinstance(outcome, JobError):
        run.failures[name] = str(outcome)
        _log(f"{seconds:5.1f} s  {name} failed: {outcome}")
        return
    (section,) = (section for section in run.sections.values() if name in section)
    section[name] = outcome
    if isinstance(outcome, Row):
        run.failures |= {f"{name}, {peer}": why for peer, why in outcome.failed_peers.items()}
    for cells in tables.cells(name, outcome):
        _log(f"{seconds:5.1f} s  {tables.line(cells.values())}")


def main():
    arguments = _arguments()
    peers, repeats = tuple(arguments.peers), arguments.repeats
    machine.share_fairly()
    describe = partial(machine.describe, arguments.device, peers, repeats)
    found = processes.in_a_new_process("the machine", describe)
    shrink = arguments.shrink or (1 if found["device"] == "cuda" else 8)
    settings = Settings(found["device"], peers, shrink, repeats, found["bandwidth"])

    names = {
        title: [name for name in SECTIONS[title] if name in arguments.rows]
        for title in arguments.sections
    }
    chosen = {name: SECTIONS[title][name] for title in names for name in names[title]}
    run = Run(**found, shrink=shrink, sections={t: dict.fromkeys(names[t]) for t in names})

    _log("Starting up and compiling.")
    for job, outcome, seconds in _outcomes(chosen, settings, arguments.jobs):
        _record(run, job.name, outcome, seconds)
        if arguments.json:
            run.save(arguments.json)
    show(run, arguments.chart)
    return 1 if run.failures else 0


if __name__ == "__main__":
    sys.exit(main())
