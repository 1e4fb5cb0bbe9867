"""The ways to cut a call into calls of the same op on pieces of its tensors."""

import itertools
from typing import NamedTuple

from .call import Call
from .layout import DTYPES
from .library import create, lib

WHOLE: int = lib.OG_CUT_WHOLE
"""In place of an axis: each piece takes all of the input, or gives all of the output."""
SUM: int = lib.OG_CUT_SUM
"""The same: the output is the sum of what the pieces give."""

# A sum that does not fit a narrower int must be a range error, and a collective would wrap it.
_SAFE_TO_ADD = {DTYPES[name] for name in ("f16", "bf16", "f32", "f64", "i64")}


class Cut(NamedTuple):
    """The axis along which each tensor is cut."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def cuts_of(call: Call) -> list[Cut]:
    """The pieces may have any lengths, and each may be cut again in another of these ways."""
    op, outputs = call.definition, call.infer()
    found = create("og_cuts", lib.og_cuts_create, op.handle, call.pointer)
    infos = itertools.takewhile(bool, (lib.og_cuts_get(found, at) for at in itertools.count()))
    cuts = [
        Cut(tuple(info.input_axes[0 : len(op.inputs)]), tuple(info.output_axes[0 : len(outputs)]))
        for info in infos
    ]
    narrow = [at for at, each in enumerate(outputs) if each.dtype not in _SAFE_TO_ADD]
    return [cut for cut in cuts if all(cut.outputs[at] != SUM for at in narrow)]
