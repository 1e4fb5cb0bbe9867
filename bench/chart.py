"""The speed rows of a run as a picture: against the best peer, and against the roof."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator, PercentFormatter

# There is no background, so each of these stands out from a white page and from a black one.
_INK, _SPEED, _FORWARD, _BACKWARD = "#747d88", "#2a9d6f", "#3b82d9", "#d9772b"

_NOTE = {"va": "center", "fontsize": 9}
_STYLE = {
    "font.size": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": "opgraft",  # The same figures give the same file.
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "ytick.left": False,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **dict.fromkeys(("text.color", "axes.edgecolor", "xtick.color", "ytick.color"), _INK),
}


def _mark_parity(axes):
    axes.axvline(1, color=_INK, linewidth=0.8, linestyle=(0, (3, 3)))


def _against_peers(axes, rows):
    axes.set_title("Speed over the best peer, forward + backward")
    speedups = {at: row.speedup for at, row in enumerate(rows) if row.peers}
    axes.barh(list(speedups), list(speedups.values()), height=0.64, color=_SPEED)
    for at, speedup in speedups.items():
        label = f"{speedup:.{2 if speedup < 2 else 1}f}x"
        axes.annotate(label, (max(speedup, 1), at), (3, 0), textcoords="offset points", **_NOTE)
    axes.set_xlim(0, 1.15 * max([2, *speedups.values()]))
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda factor, _: f"{factor:g}x"))
    _mark_parity(axes)


def _against_the_roof(axes, rows):
    axes.set_title("Share of the memory roof")
    for way, (label, color) in enumerate([("forward", _FORWARD), ("backward", _BACKWARD)]):
        places = [at + 0.34 * (way - 0.5) for at in range(len(rows))]
        shares = [row.share_of_roof[way] for row in rows]
        axes.barh(places, shares, height=0.3, color=color, label=label)
    for at, row in enumerate(rows):
        if max(row.share_of_roof) < 0.02:
            axes.text(0.03, at, "bound by arithmetic", style="italic", **_NOTE)
    axes.set_xlim(0, max(axes.get_xlim()[1], 1.05))
    axes.xaxis.set_major_locator(MultipleLocator(0.25))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _mark_parity(axes)


def draw(run, path):
    rows = {name: row for name, row in run.sections.get("speed", {}).items() if row}
    if not rows:
        return
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8.4, 1 + 0.23 * len(rows)), layout="constrained")
        peers, roof = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        _against_peers(peers, list(rows.values()))
        _against_the_roof(roof, list(rows.values()))
        peers.set_yticks(range(len(rows)), list(rows))
        peers.set_ylim(len(rows) - 0.4, -0.6)
        peers.set_xlabel(run.model, color=_INK, loc="left", fontsize=9)
        legend = {"ncols": 2, "frameon": False, "fontsize": 9, "borderaxespad": 1.6}
        roof.legend(loc="upper center", bbox_to_anchor=(0.5, 0), **legend)
        figure.savefig(path, transparent=True, metadata={"Date": None})
