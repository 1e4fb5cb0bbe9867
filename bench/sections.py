"""All that the benchmark can measure, by section and name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench import accuracy
from bench.attention import ATTENTION
from bench.cliffs import CLIFFS
from bench.column_major import COLUMN_MAJOR, column_major
from bench.dense import DENSE
from bench.graphs import GRAPHS
from bench.measure import compile_ahead, measure, start_up
from bench.ordered_loops import ORDERED_LOOPS
from bench.overheads.changing_sizes import changing_sizes
from bench.overheads.determinism import SCATTERS, determinism
from bench.overheads.first_call import first_call, start_newcomers
from bench.overheads.host_time import host_time
from bench.overheads.launch import launch
from bench.products import PRODUCTS
from bench.results import Figure, Row
from bench.settings import Settings
from bench.survey import HELD_OUT, TUNED_ON
from bench.workloads import WORKLOADS


@dataclass(frozen=True)
class Measurement:
    run: Callable[[Settings], Row | list[Figure]]
    op: str | None = None  # This and the next are those of a Job.
    start_up: Callable[[Settings], object] | None = None
    compile_ahead: Callable[[Settings], None] | None = None


def _rows(workloads):
    return {
        name: Measurement(
            partial(measure, each),
            each.op.name,
            partial(start_up, each),
            partial(compile_ahead, each),
        )
        for name, each in workloads.items()
    }


WORKLOADS_BY_SECTION = {
    "speed": WORKLOADS,
    "ordered-loops": ORDERED_LOOPS,
    "graphs": GRAPHS,
    "dense": DENSE,
    "products": PRODUCTS,
    "attention": ATTENTION,
    "tuned-on": TUNED_ON,
    "held-out": HELD_OUT,
    "cliffs": CLIFFS,
}

SECTIONS = {
    **{title: _rows(workloads) for title, workloads in WORKLOADS_BY_SECTION.items()},
    "column-major": {
        f"{name}/column-major": Measurement(partial(column_major, name), workload.op.name)
        for name, workload in COLUMN_MAJOR.items()
    },
    "overheads": {
        "host-time": Measurement(host_time),
        "launch": Measurement(launch, "scale"),
        "first-call": Measurement(first_call, start_up=start_newcomers),
        "changing-sizes": Measurement(changing_sizes),
        **{
            f"{name}/deterministic": Measurement(partial(determinism, name), workload.op.name)
            for name, workload in SCATTERS.items()
        },
    },
    "accuracy": {
        "energy": Measurement(accuracy.energy, "potential"),
        "gradient-of-a": Measurement(accuracy.gradient_of_a, "scale"),
        **{
            f"{name}/error": Measurement(partial(accuracy.products, name))
            for name in ("matmul", "matmul-f32", "attention")
        },
    },
}
