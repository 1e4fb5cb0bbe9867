"""Matches the times in a data file with the kernels that the compiler makes today."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bench.fit import library


@dataclass(frozen=True)
class TimedKernel:
    row: str
    placements: list[str]
    microseconds: np.ndarray
    price_list: library.PriceList  # Of those placements.


def _legal(scheduled, kernel, times, numbers):
    prices = library.PriceList(scheduled, kernel, list(times)).prices(numbers)
    return [each for each, price in zip(times, prices, strict=True) if np.isfinite(price)]


def timed_kernels(rows):
    """Also gives how many samples were skipped, for each reason."""
    kernels = []
    skipped = Counter()
    for row in rows:
        numbers = list(library.fitted_numbers(row.target).values())
        for call in row.calls:
            try:
                scheduled = library.ScheduledCall(call.recipe, call.call, row.target)
            except library.LibraryError as error:
                reason = f"the call no longer compiles ({str(error).splitlines()[0]})"
                skipped[reason] += sum(map(len, call.microseconds.values()))
                continue
            for kernel, times in call.microseconds.items():
                if kernel not in scheduled.cycles_by_kernel:
                    skipped["the compiler no longer makes their kernel"] += len(times)
                    continue
                legal = _legal(scheduled, kernel, times, numbers)
                skipped["their placement is no longer legal"] += len(times) - len(legal)
                if legal:
                    measured = np.array([times[each] for each in legal])
                    price_list = library.PriceList(scheduled, kernel, legal)
                    kernels.append(TimedKernel(row.name, legal, measured, price_list))
    return kernels, +skipped
