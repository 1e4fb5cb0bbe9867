"""The data file: a line of JSON for each row of the benchmark, so that it can grow as rows end."""

import json
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class TimedCall:
    recipe: str  # The op's source, and the steps that derive this one from it.
    call: str  # This, the target and the placements are as notation.h writes them.
    microseconds: dict[str, dict[str, float]]  # By the name of the kernel, then by placement.


@dataclass(frozen=True)
class TimedRow:
    name: str
    section: str
    op: str
    card: str
    target: str
    calls: list[TimedCall]  # The forward and the backward.


def append(path, row):
    with path.open("a") as file:
        file.write(json.dumps(asdict(row), separators=(",", ":")) + "\n")


def read(path):
    rows = map(json.loads, path.read_text().splitlines())
    return [
        TimedRow(**row | {"calls": [TimedCall(**each) for each in row["calls"]]}) for row in rows
    ]
