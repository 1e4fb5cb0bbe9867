"""What memory a caller's outputs share with a call's inputs and with each other."""

import functools
import itertools
from collections.abc import Sequence

from .._errors import ArgumentError
from .call import Call
from .definition import Definition
from .layout import Layout
from .library import ffi, lib
from .options import Options
from .runner import CACHE_SIZE


def _span(layout: Layout) -> tuple[int, int]:
    """The offsets, from element 0, of a tensor's first byte and of the one after its last."""
    dtype, shape, strides = layout
    size = lib.og_dtype_size(dtype)
    moves = [(length - 1) * stride * size for length, stride in zip(shape, strides, strict=True)]
    return sum(min(move, 0) for move in moves), sum(max(move, 0) for move in moves) + size


def _share_bytes(a: Layout, a_address: int, b: Layout, b_address: int) -> bool:
    first, second = ffi.cast("void*", a_address), ffi.cast("void*", b_address)
    return bool(lib.og_tensors_overlap(a.to_c(), first, b.to_c(), second))


def _are_alike(a: Layout, b: Layout) -> bool:
    """Whether, at one address, they would be one view."""
    axes = zip(a.shape, a.strides, b.strides, strict=False)
    return a[:2] == b[:2] and all(length == 1 or ours == theirs for length, ours, theirs in axes)


def _repeats_elements(layout: Layout) -> bool:
    """If two elements share an address, then along some axis the first slice meets the others."""
    dtype, shape, strides = layout
    return any(
        _share_bytes(
            Layout(dtype, shape[axis + 1 :], strides[axis + 1 :]),
            0,
            Layout(dtype, (shape[axis] - 1, *shape[axis + 1 :]), strides[axis:]),
            strides[axis] * lib.og_dtype_size(dtype) % 2**64,
        )
        for axis in range(len(shape))
    )


@functools.cache
def _probe() -> Definition:
    return Definition.from_source(b"op zeros(x[...]) -> y like x { }", None)


def _can_be_written(layout: Layout, what: str) -> bool:
    """Whether the library takes these strides for an output, as it does not a reversed array's."""
    real = layout._replace(dtype=lib.OG_F32)
    try:
        Call(_probe(), [real], (), Options(), [real]).infer()
    except ArgumentError:
        if _repeats_elements(layout):
            raise ArgumentError(
                f"{what} has elements that share memory, as a broadcast array does, so it cannot "
                "be written"
            ) from None
        return False
    return True


def shared_outputs(op: Definition, first: int, second: int) -> ArgumentError:
    return ArgumentError(
        f"{op.name}: the outputs {op.output_names[first]} and {op.output_names[second]} share "
        "memory, but each needs its own"
    )


class Overlaps:
    """For all calls with these layouts, which are those of the inputs and then of the outputs.

    That of an output is None if the caller gives no array for it.
    """

    def __init__(self, op: Definition, *layouts: Layout | None) -> None:
        count = len(op.inputs)
        self._op = op
        self._layouts = {at: x for at, x in enumerate(layouts) if x and 0 not in x.shape}
        read = [at for at in self._layouts if at < count and op.inputs[at].is_read]
        written = [at for at in self._layouts if at >= count]
        self.refused = [
            at - count
            for at in written
            if not _can_be_written(self._layouts[at], op.output_label(at - count))
        ]
        """The outputs that the library cannot write where they are."""

        self._among_outputs = list(
            itertools.starmap(self._pair, itertools.combinations(written, 2))
        )
        # If one array is given for several inputs, an output overwrites the one that it updates.
        self._with_inputs = [
            self._pair(output, at)
            for output in written
            if output - count not in self.refused
            for at in sorted(read, key=lambda at: at != op.outputs[output - count].updates)
        ]

    def _pair(self, a: int, b: int) -> tuple[int, int, int, int, bool]:
        """The two, the bounds on `b`'s address less `a`'s if they meet, and if they are alike."""
        first, second = self._layouts[a], self._layouts[b]
        (a_start, a_end), (b_start, b_end) = _span(first), _span(second)
        return a, b, a_start - b_end, a_end - b_start, _are_alike(first, second)

    def _meet(self, a: int, b: int, addresses: Sequence[int]) -> bool:
        return _share_bytes(self._layouts[a], addresses[a], self._layouts[b], addresses[b])

    def at(self, addresses: Sequence[int]) -> tuple[tuple[int, ...], set[int]]:
        """The call's `overwrites`, and the inputs that must be copied out of an output's way."""
        count = len(self._op.inputs)
        for a, b, low, high, _ in self._among_outputs:
            if low < addresses[b] - addresses[a] < high and self._meet(a, b, addresses):
                raise shared_outputs(self._op, a - count, b - count)
        overwrites, in_the_way = [-1] * len(self._op.outputs), set()
        for output, at, low, high, are_alike in self._with_inputs:
            if low < (distance := addresses[at] - addresses[output]) < high:
                if are_alike and distance == 0 and overwrites[output - count] < 0:
                    overwrites[output - count] = at
                elif self._meet(output, at, addresses):
                    in_the_way.add(at)
        return tuple(overwrites), in_the_way


overlaps_of = functools.lru_cache(CACHE_SIZE)(Overlaps)
