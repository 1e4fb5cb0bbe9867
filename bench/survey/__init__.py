"""Ops of the kinds for which projects write kernels by hand, each written in the plain way.

They ask how fast an op is that the compiler was not made for. So the rows of each family go in
turn to two halves: the compiler may be tuned on the first, and is judged on the second. Tuning on
a held-out row, or reordering a family, would spoil that estimate. docs/performance.md names the
rows that no longer give one.
"""

from bench.survey import (
    activations,
    filters,
    geometry,
    losses,
    norms,
    pairs,
    pooling,
    quantisation,
    splats,
    stencils,
)

FAMILIES = [
    family.ROWS
    for family in (
        norms,
        losses,
        pooling,
        stencils,
        pairs,
        splats,
        geometry,
        quantisation,
        filters,
        activations,
    )
]


def _every_other(first):
    return {row.op.name.replace("_", "-"): row for rows in FAMILIES for row in rows[first::2]}


TUNED_ON = _every_other(0)
HELD_OUT = _every_other(1)
