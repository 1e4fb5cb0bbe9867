"""The rows of the benchmark that can be collected, and the runs that each makes."""

from dataclasses import dataclass

from bench import measure, sides
from bench.fit import HELD_OUT, library
from bench.sections import WORKLOADS_BY_SECTION
from bench.workloads import Workload

# The cost model does not price ordered loops.
_NOT_BY_DEFAULT = (HELD_OUT, "ordered-loops")


@dataclass(frozen=True)
class Row:
    name: str
    section: str
    workload: Workload

    def runs(self, settings):
        """Those of its forward and its backward, on the benchmark's inputs."""
        workload = self.workload.shrunk(settings.shrink)
        inputs = measure.random_inputs(workload, settings)
        side = sides.ours(workload, inputs)

        def forward_and_backward():
            outputs = side.forward()
            side.backward(outputs, measure.random_cotangents(workload, inputs, outputs))

        return library.capture(workload.op, forward_and_backward)


def chosen_rows(names):
    """Each name is that of a section or a row. With none, the sections meant for fitting."""
    rows = [
        Row(name, section, workload)
        for section, workloads in WORKLOADS_BY_SECTION.items()
        for name, workload in workloads.items()
    ]
    if not names:
        return [row for row in rows if row.section not in _NOT_BY_DEFAULT]
    chosen = {}
    for name in names:
        named = {row.name: row for row in rows if name in (row.name, row.section)}
        if not named:
            raise SystemExit(f"there is no section or row '{name}' that times one op")
        chosen |= named
    return list(chosen.values())
