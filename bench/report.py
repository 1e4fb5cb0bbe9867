"""The Markdown table, and what it was measured on."""

import platform
import re
from importlib import metadata
from pathlib import Path

import torch

COLUMNS = ("workload", "ours", "best peer", "which", "roof", "share of roof", "x peer", "bar")
COLUMNS += ("met", "scratch MB", "limit MB")
_ABSENT = "-"


def _processor():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"


def machine(device, peers):
    packages = ["torch", "torchvision", *(["jax"] if "jax" in peers else [])]
    return {
        "device": torch.cuda.get_device_name() if device == "cuda" else _processor(),
        "versions": {name: metadata.version(name) for name in packages},
    }


def _line(cells):
    return f"| {' | '.join(cells)} |"


def heading(run):
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    size = f"; 1/{run['shrink']} of the full size" if run["shrink"] > 1 else ""
    return "\n".join(
        [
            f"{run['device']}; copy {run['bandwidth'] / 1e9:.0f} GB/s; {versions}{size}.",
            "Times are in µs. Each pair is forward / backward.",
            "",
            _line(COLUMNS),
            _line(["---"] * len(COLUMNS)),
        ]
    )


def _pair(values, unit=1, spec=".0f"):
    return " / ".join(format(value / unit, spec) for value in values)


def _scratch(result):
    if result.scratch is None:
        return _ABSENT
    over = any(a > b for a, b in zip(result.scratch, result.scratch_limit, strict=True))
    return _pair(result.scratch, 1e6, ".1f") + (" **over**" if over else "")


def row(name, result, bar):
    return _line(
        [
            name,
            _pair(result.ours, 1e-6),
            _pair(result.best, 1e-6) if result.peers else _ABSENT,
            " / ".join(result.best_names) if result.peers else _ABSENT,
            _pair(result.roof, 1e-6),
            _pair(result.share_of_roof, spec=".0%"),
            f"{result.speedup:.2f}" if result.peers else _ABSENT,
            str(bar),
            {True: "yes", False: "**no**", None: _ABSENT}[bar.met(result)],
            _scratch(result),
            _pair(result.scratch_limit, 1e6),
        ]
    )


def failed_row(name):
    return _line([name, "**failed**", *[_ABSENT] * (len(COLUMNS) - 2)])
