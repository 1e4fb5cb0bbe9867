"""Finds the numbers whose prices order the placements of each kernel as their times do.

The unknowns are the logarithms of the factors by which the numbers change. The loss has four parts:

- the error of each log price, less its kernel's mean error, which does not affect a choice;
- a smooth regret, since only the cheapest placement is ever run;
- with a small weight, how those means differ, since fusion compares the prices of kernels;
- the size of the change, which holds the numbers that the data says little about.

That loss knows only the placements that were timed, and the search may prefer others. So a last
stage moves one number at a time, and judges each move by what the search then chooses.
"""

import itertools
from collections import Counter

import numpy as np
from scipy import optimize, special

from bench.fit.regret import regrets

CAUTION = 3e-4  # The weight of the change.
_REGRET_WEIGHT = 0.25
_MEAN_WEIGHT = 0.03
# Prices that differ by about this share are both taken as chosen, in the smooth regret.
_SOFTNESS = 0.03
# A larger error is from something that the model leaves out, and should not drag the numbers along.
_OUTLYING_ERROR = 0.2
_LARGEST_FACTOR = 16
# Prices have steps, as where one more block fits a processor, which a finer difference would miss.
_DIFFERENCE = 0.02
_MOST_STEPS = 25
_MOVES = (2, 1.3, 1.1)  # The factors of the last stage, with a sweep over the numbers for each.
# A placement that was not timed is taken to be this much slower than the one that stands in for it.
_DOUBT = 0.08
# A row this far from its best is a cliff, which counts for more.
_CLIFF = 0.05


def _tempered(errors):
    return _OUTLYING_ERROR * np.arcsinh(errors / _OUTLYING_ERROR)


def _errors_of(kernel, numbers):
    """The residuals within the kernel, and its mean error."""
    prices = np.log(kernel.price_list.prices(numbers))
    times = np.log(kernel.microseconds)
    excess = times - times.min()
    weights = special.softmax(-excess)  # One that takes twice as long counts half.
    mean = weights @ (prices - times)
    regret = special.softmax(-prices / _SOFTNESS) @ excess
    ranking = np.sqrt(weights) * _tempered(prices - times - mean)
    return np.append(ranking, np.sqrt(_REGRET_WEIGHT * regret)), mean


def _rounded(numbers):
    """As machine.cpp will have them, so that the regret is that of the printed numbers."""
    return np.array([float(f"{number:.3g}") for number in numbers])


def _loss_of_choices(kernels, numbers):
    rows = regrets(kernels, numbers).values()
    excess = np.array([np.log(row.ratio) + _DOUBT * row.is_estimate for row in rows])
    return np.mean(excess + 2 * np.maximum(excess - _CLIFF, 0))


def _by_choices(kernels, numbers, start, caution):
    def loss(trial):
        return _loss_of_choices(kernels, trial) + caution * np.sum(np.log(trial / start) ** 2)

    least, numbers = min(((loss(each), each) for each in (numbers, start)), key=lambda x: x[0])
    for move, which in itertools.product(_MOVES, range(len(numbers))):
        for factor in (move, 1 / move):
            trial = _rounded(numbers * factor ** (np.arange(len(numbers)) == which))
            if (found := loss(trial)) < least:
                least, numbers = found, trial
                break
    return numbers


def fit(kernels, start, caution=CAUTION):
    """The new numbers, in the order of `start`."""
    return _by_choices(kernels, _by_prices(kernels, start, caution), start, caution)


def _by_prices(kernels, start, caution):
    kernels_in_row = Counter(kernel.row for kernel in kernels)
    # Each row counts the same.
    shares = np.array([1 / kernels_in_row[each.row] for each in kernels]) / len(kernels_in_row)

    def residuals(changes):
        numbers = start * np.exp(changes)
        within, means = zip(*(_errors_of(kernel, numbers) for kernel in kernels), strict=True)
        # What all the means have in common is the clock's rate.
        between = _tempered(np.array(means) - shares @ means)
        return np.concatenate(
            [
                *(np.sqrt(share) * each for share, each in zip(shares, within, strict=True)),
                np.sqrt(_MEAN_WEIGHT * shares) * between,
                np.sqrt(caution) * changes,
            ]
        )

    found = optimize.least_squares(
        residuals,
        np.zeros(len(start)),
        lambda changes: optimize.approx_fprime(changes, residuals, _DIFFERENCE),
        bounds=(-np.log(_LARGEST_FACTOR), np.log(_LARGEST_FACTOR)),
        ftol=1e-4,
        max_nfev=_MOST_STEPS,
    )
    return _rounded(start * np.exp(found.x))
