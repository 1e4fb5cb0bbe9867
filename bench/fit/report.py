"""The text that a fit prints."""

import statistics


def numbers_as_source(old, new):
    """`old` is by name."""
    return "\n".join(
        f"          .{name} = {value:g},  // Was {was:g}."
        for (name, was), value in zip(old.items(), new, strict=True)
    )


def regret_table(columns):
    """`columns` has the regrets of the same rows, under each heading."""
    rows = list(next(iter(columns.values())))
    width = max(map(len, [*rows, "geometric mean"]))

    def line(name, cells):
        return (f"{name:<{width}}" + "".join(f"{cell:>12}" for cell in cells)).rstrip()

    def cell(regret):
        return f"{regret.ratio:.3f}{'~' if regret.is_estimate else ' '}"

    def summary(name, function):
        ratios = ([regret.ratio for regret in column.values()] for column in columns.values())
        return line(name, (f"{function(each):.3f} " for each in ratios))

    return "\n".join(
        [
            line("", (f"{heading} " for heading in columns)),
            *(line(row, (cell(column[row]) for column in columns.values())) for row in rows),
            summary("geometric mean", statistics.geometric_mean),
            summary("worst", max),
        ]
    )
