"""The regret of a row: the time of its kernels as the scheduler places them, over their best."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Regret:
    chosen: float = 0
    best: float = 0
    # The search chose a placement that was not timed, so the cheapest that was stands in for it.
    is_estimate: bool = False

    @property
    def ratio(self):
        return self.chosen / self.best


def regrets(kernels, numbers):
    """By the name of the row."""
    by_row = defaultdict(Regret)
    for kernel in kernels:
        regret = by_row[kernel.row]
        choice = kernel.price_list.choice(numbers)
        if choice in kernel.placements:
            chosen = kernel.placements.index(choice)
        else:
            chosen = kernel.price_list.prices(numbers).argmin()
            regret.is_estimate = True
        regret.chosen += kernel.microseconds[chosen]
        regret.best += kernel.microseconds.min()
    return dict(by_row)
