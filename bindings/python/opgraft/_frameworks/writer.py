"""Runs an op into arrays that the caller gives, for the libraries whose arrays can change."""

import abc
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from .._core.call import Attributes
from .._core.definition import Definition
from .._core.layout import Layout
from .._core.library import lib
from .._core.options import Options
from .._core.overlap import overlaps_of, shared_outputs
from .._core.runner import runner_into

Array = TypeVar("Array")


class Writer(abc.ABC, Generic[Array]):
    """A library's memory. `what` names the array in an error."""

    @abc.abstractmethod
    def locate(self, array: Array, what: str) -> tuple[Layout, int] | None:
        """Its layout and address, or None if those would not describe its values."""

    @abc.abstractmethod
    def copy(self, array: Array) -> Array:
        """One that `locate` can describe, and that the library can write."""

    @abc.abstractmethod
    def assign(self, target: Array, source: Array) -> None: ...

    @abc.abstractmethod
    def share_memory(self, a: Array, b: Array) -> bool:
        """Asked only about an array that `locate` cannot describe."""

    @abc.abstractmethod
    def allocate(self, layout: Layout, gpu: int | None, what: str) -> tuple[Array, int]:
        """A new array, and its address."""

    @abc.abstractmethod
    def stream_and_threads(self, gpu: int | None) -> tuple[int, int]:
        """As `Runner.run` takes them."""

    def write(
        self,
        op: Definition,
        outputs: Sequence[Array | None],
        inputs: Sequence[Array],
        attributes: Attributes,
        options: Options,
        gpu: int | None,
    ) -> list[Array]:
        """Gives the outputs, with a new array for each that is None."""
        count = len(inputs)
        given: list[Any] = [*inputs, *outputs]
        layouts: list[Layout | None] = []
        addresses: list[int] = []
        to_copy: set[int] = set()
        for array, what in zip(given, op.tensor_labels, strict=True):
            place = (None, 0) if array is None else self.locate(array, what)
            if place is None:
                to_copy.add(len(layouts))
                self._check_apart(op, outputs, len(layouts) - count)
            layout, address = place or (None, 0)
            layouts.append(layout)
            addresses.append(address)

        if not to_copy:
            overlaps = overlaps_of(op, *layouts)
            overwrites, to_copy = overlaps.at(addresses)
            to_copy.update([count + output for output in overlaps.refused])
        if to_copy:
            arrays = [self.copy(x) if at in to_copy else x for at, x in enumerate(given)]
            results = self.write(op, arrays[count:], arrays[:count], attributes, options, gpu)
            for at in to_copy - set(range(count)):
                self.assign(given[at], arrays[at])
                results[at - count] = given[at]
            return results

        fixed, reals = attributes
        runner = runner_into(op, fixed, options, gpu, overwrites, *layouts)
        for at, made in enumerate(runner.outputs if None in layouts else (), count):
            if given[at] is None:
                given[at], addresses[at] = self.allocate(made, gpu, op.tensor_labels[at])
        # It may be freed while a kernel is queued, since a framework keeps memory to its stream.
        workspace: tuple[Array | None, int] = None, 0
        if size := runner.workspace_size:
            workspace = self.allocate(Layout(lib.OG_U8, (size,), (1,)), gpu, op.name)
        runner.run(addresses, reals, workspace[1], *self.stream_and_threads(gpu))
        return given[count:]

    def _check_apart(self, op: Definition, outputs: Sequence[Any], which: int) -> None:
        """`which` is negative for an input."""
        for at, other in enumerate(outputs if which >= 0 else ()):
            if at != which and other is not None and self.share_memory(outputs[which], other):
                raise shared_outputs(op, *sorted((at, which)))
