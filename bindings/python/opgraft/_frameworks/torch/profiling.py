"""Shows each op under its own name to the profiler, to NVTX and to anomaly mode."""

from typing import Any

from ..._core.definition import Definition
from . import launch, private


def named_function(base: type, name: str) -> Any:
    """A subclass of the autograd Function `base`, whose node in a graph is `<name>Backward`."""
    function = type(name, (base,), {})
    # The profiler also shows each `apply`, which would count as a second call of the op.
    function.__name__ = "opgraft::autograd"
    return function


def run_in_named_range(op: Definition, *arguments: Any, **named: Any) -> Any:
    with private.profiler_range(op.name):
        return launch.run(op, *arguments, **named)
