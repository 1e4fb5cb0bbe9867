"""A run as Markdown."""

from statistics import geometric_mean

from bench.bars import CLOSE_TO_PEER
from bench.results import Row

_ABSENT = "-"
# The project's own targets, which a reader of the results does not need.
_GOAL_COLUMNS = ("bar", "at most", "met")
_SECONDS_IN = {"µs": 1e-6, "ms": 1e-3, "s": 1}
# Their rows are a sample of the ops that users write, so a mean over them says something.
_SAMPLES = ("tuned-on", "held-out")


def _pair(values, unit=1, spec=".0f"):
    return " / ".join(format(value / unit, spec) for value in values)


def _verdict(met):
    return {True: "yes", False: "**no**", None: None}[met]


def _scratch(row):
    over = any(a > b for a, b in zip(row.scratch, row.scratch_limit, strict=True))
    return _pair(row.scratch, 1e6, ".1f") + (" **over**" if over else "")


def _row_cells(name, row):
    return {
        "workload": name,
        "ours": _pair(row.ours, 1e-6),
        "best peer": row.peers and _pair(row.best, 1e-6),
        "which": row.peers and " / ".join(row.best_names),
        "roof": _pair(row.roof, 1e-6),
        "share of roof": _pair(row.share_of_roof, spec=".0%"),
        "x peer": row.peers and f"{row.speedup:.2f}",
        "bar": row.bar,
        "met": _verdict(row.met),
        "scratch MB": row.scratch and _scratch(row),
        "limit MB": row.scratch and _pair(row.scratch_limit, 1e6),
    }


def _quantity(value, unit):
    scaled = value / _SECONDS_IN.get(unit, 1)
    return f"{scaled:{'.0f' if scaled >= 100 else '.3g' if unit else '.2g'}} {unit}".strip()


def _figure_cells(figure):
    has_peer = figure.peer is not None
    if figure.at_most is None:
        bar = None
    else:
        bar = f"{figure.at_most:g}x" if has_peer else _quantity(figure.at_most, figure.unit)
    return {
        "what": figure.what,
        "ours": _quantity(figure.ours, figure.unit),
        "against": has_peer and f"{figure.peer_name}: {_quantity(figure.peer, figure.unit)}",
        "ratio": has_peer and f"{figure.ours / figure.peer:.2f}",
        "at most": bar,
        "met": _verdict(figure.met),
    }


def cells(name, result, goals=False):
    """The lines of a result, each as its columns' texts. An empty cell is false."""
    lines = [_row_cells(name, result)] if isinstance(result, Row) else map(_figure_cells, result)
    hidden = () if goals else _GOAL_COLUMNS
    return [{column: each[column] for column in each if column not in hidden} for each in lines]


def line(texts):
    return f"| {' | '.join(text or _ABSENT for text in texts)} |"


def _table(lines):
    columns = [column for column in lines[0] if any(each[column] for each in lines)]
    body = [line(each[column] for column in columns) for each in lines]
    return "\n".join([line(columns), line("---" for _ in columns), *body])


def _summary(rows):
    speedups = [row.speedup for row in rows if row.peers]
    if not speedups:
        return []
    behind = sum(speedup < CLOSE_TO_PEER for speedup in speedups)
    return [
        f"Geometric mean of x peer: {geometric_mean(speedups):.2f}. "
        f"Under {CLOSE_TO_PEER:g}: {behind} of {len(speedups)}."
    ]


def _heading(run):
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    size = f"; 1/{run.shrink} of the full size" if run.shrink > 1 else ""
    return (
        f"{run.model}; copy {run.bandwidth / 1e9:.0f} GB/s; {versions}{size}.\n"
        "Times are in µs unless marked. Each pair is forward / backward."
    )


def markdown(run, goals=False):
    parts = [_heading(run)]
    for title, section in run.sections.items():
        done = {name: result for name, result in section.items() if result is not None}
        if lines := [each for name, result in done.items() for each in cells(name, result, goals)]:
            parts += [f"### {title.capitalize()}", _table(lines)]
        if title in _SAMPLES:
            parts += _summary(done.values())
        if missing := [name for name in section if name not in done]:
            parts.append(f"No result: {', '.join(missing)}.")
    parts += [f"Failed: {what}: {why}" for what, why in run.failures.items()]
    return "\n\n".join(parts)
