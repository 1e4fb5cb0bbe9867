"""Fits the cost model's numbers to the times that `python -m bench.fit.collect` has taken.

It prints the numbers for jit/cost/machine.cpp, and the regret: the time of a row's kernels as the
scheduler places them, over that of their best candidates. It needs no GPU.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from bench.fit import HELD_OUT, library, optimise, report, times
from bench.fit.regret import regrets
from bench.fit.samples import timed_kernels

_LEGEND = """\
The regret is under today's numbers (before), the new ones (after), and numbers that were fitted
without any row of that op (left out). With ~, the search chose a placement that was not timed, and
the cheapest that was stands in for it."""


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m bench.fit", description=__doc__)
    add = parser.add_argument
    add("file", type=Path)
    add("--regret", action="store_true", help="only print the regret of today's numbers")
    add("--folds", type=int, default=4, help="groups of ops to leave out in turn (%(default)s)")
    add("--caution", type=float, default=optimise.CAUTION, help="against change (%(default)s)")
    return parser.parse_args()


def _left_out(kernels, op_of, today, arguments):
    """Rows of one op are so alike that they must be left out together."""
    ops = sorted({op_of[kernel.row] for kernel in kernels})
    folds = min(arguments.folds, len(ops))
    found = {}
    for fold in range(folds if folds > 1 else 0):
        unseen = [kernel for kernel in kernels if op_of[kernel.row] in ops[fold::folds]]
        seen = [kernel for kernel in kernels if op_of[kernel.row] not in ops[fold::folds]]
        found |= regrets(unseen, optimise.fit(seen, today, arguments.caution))
    return found


def main():
    arguments = _arguments()
    if not arguments.file.exists():
        sys.exit(f"there is no {arguments.file}: `make collect` writes it")
    rows = times.read(arguments.file)
    if len({row.target for row in rows}) != 1:
        sys.exit(f"{arguments.file} must have the times of one card")
    kernels, skipped = timed_kernels(rows)
    samples = sum(len(kernel.placements) for kernel in kernels)
    print(f"{rows[0].card}: {samples} samples of {len(kernels)} kernels in {len(rows)} rows")
    for reason, count in skipped.items():
        print(f"Skipped {count} samples: {reason}.")

    held_out_rows = {row.name for row in rows if row.section == HELD_OUT}
    held_out = [kernel for kernel in kernels if kernel.row in held_out_rows]
    fitted = [kernel for kernel in kernels if kernel.row not in held_out_rows]
    named = library.fitted_numbers(rows[0].target)
    numbers = {"before": np.array(list(named.values()))}
    left_out = {}
    if not arguments.regret:
        if not fitted:
            sys.exit("there is no sample to fit to")
        numbers["after"] = optimise.fit(fitted, numbers["before"], arguments.caution)
        print(f"\n{report.numbers_as_source(named, numbers['after'])}", flush=True)
        op_of = {row.name: row.op for row in rows}
        left_out = _left_out(fitted, op_of, numbers["before"], arguments)

    print(f"\n{_LEGEND}")
    if fitted:
        columns = {heading: regrets(fitted, each) for heading, each in numbers.items()}
        print(f"\n{report.regret_table(columns | ({'left out': left_out} if left_out else {}))}")
    if held_out:
        columns = {heading: regrets(held_out, each) for heading, each in numbers.items()}
        print(f"\nThe rows of {HELD_OUT}, which no fit sees:\n{report.regret_table(columns)}")


if __name__ == "__main__":
    main()
