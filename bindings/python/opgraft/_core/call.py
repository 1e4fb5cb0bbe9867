"""A call without its data, and what the library can say of one with no device."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

from .._errors import ArgumentError
from .definition import Definition
from .layout import Layout
from .library import CData, ffi, forward_warnings, lib, owned, raise_for, text_of, to_c
from .options import Options
from .process import context

Fixed: TypeAlias = tuple[tuple[str, type, object], ...]
"""The attributes that a plan depends on, each as a name, a type and a value.

The type tells 1 from 1.0 and True, which are equal as keys."""

Attributes: TypeAlias = tuple[Fixed, Sequence[float]]
"""All the attributes of a call: the fixed ones, and a value for each real one in the op's order."""

_CALL_SIZE = ffi.sizeof("og_call")

_FIELDS: dict[type, tuple[int, str]] = {
    bool: (lib.OG_TYPE_BOOL, "integer"),
    int: (lib.OG_TYPE_INT, "integer"),
    float: (lib.OG_TYPE_REAL, "real"),
    str: (lib.OG_TYPE_CHOICE, "choice"),
}


@functools.lru_cache(256)
def _attributes(definition: Definition, fixed: Fixed) -> list[CData]:
    """An array of `og_attribute`, and then the text that it points to."""
    texts: list[CData] = []
    items = []
    for name, kind, given in fixed:
        code, field = _FIELDS[kind]
        label = definition.label(name)
        c_name, value = to_c(name, label), to_c(given, label) if kind is str else given
        texts += c_name, value
        items.append({"name": c_name, "value": {"type": code, field: value}})
    return [ffi.new("og_attribute[]", items), *texts]


class Call:
    """An `og_call`, with all that it points to."""

    def __init__(
        self,
        definition: Definition,
        inputs: Sequence[Layout],
        fixed: Fixed,
        options: Options,
        outputs: Sequence[Layout | None] = (),
        overwrites: Sequence[int] = (),
    ) -> None:
        """`outputs` are inferred if they are None or left out. `overwrites` is as in `og_call`."""
        self.definition = definition
        self.inputs = inputs
        self.options = options

        tensors = [layout.to_c() for layout in inputs]
        chosen = [layout.to_c() if layout else ffi.NULL for layout in outputs]
        pointers = ffi.new("og_tensor*[]", tensors + chosen)
        attributes = _attributes(definition, fixed)
        overwritten = ffi.new("int32_t[]", overwrites) if overwrites else ffi.NULL
        self._kept = tensors, chosen, pointers, attributes, overwritten
        self.pointer = ffi.new(
            "og_call*",
            {
                "struct_size": _CALL_SIZE,
                "input_count": len(tensors),
                "inputs": pointers,
                "output_count": len(chosen),
                "outputs": pointers + len(tensors),
                "attribute_count": len(fixed),
                "attributes": attributes[0],
                "backend": options.backend,
                "deterministic": options.deterministic,
                "overwrites": overwritten,
                "check_nan": options.check_nan,
                "precision": options.precision or lib.OG_PRECISION_FULL,
            },
        )

    def infer(self) -> list[Layout]:
        """Checks the call, and describes its outputs."""
        outputs = ffi.new("og_tensor*[]", len(self.definition.output_names))
        raise_for(lib.og_op_infer(self.definition.handle, self.pointer, outputs, len(outputs)))
        return [Layout.from_c(owned("og_tensor", output)) for output in outputs]


class Plan:
    """How an op would run a call. A target is "cpu" or a GPU architecture such as "sm_90"."""

    def __init__(self, call: Call) -> None:
        call.infer()
        self._call = call

    def explain(self, target: str, *, passes: bool = False) -> str:
        """A report for people: the kernels, how each write is done, bytes moved, registers.

        With `passes`, it shows instead what each pass of the compiler makes of the op.
        """
        return self._text(lib.og_op_explain_passes if passes else lib.og_op_explain, target)

    def emit(self, target: str) -> str:
        """The generated source."""
        return self._text(lib.og_op_emit, target)

    def prepare(self, /, **ranges: tuple[int, int]) -> None:
        """Compiles now, for every length of the axes that are `?`, so that no later call has to.

        `ranges` gives the smallest and the largest value of other sizes, as in `N=(0, 4096)`. The
        device is that of the options under which the plan was made.
        """
        names = [to_c(name, "the name of a size") for name in ranges]
        try:
            items = [(name, *ends) for name, ends in zip(names, ranges.values(), strict=True)]
            array = ffi.new("og_range[]", [(name, low, high) for name, low, high in items])
        except (TypeError, ValueError, OverflowError):
            raise ArgumentError(f"each range must be two ints, but got {ranges}") from None
        call, device = self._call, context(self._call.options.device, 0)
        op = call.definition.handle
        raise_for(lib.og_op_prepare(device, op, call.pointer, array, len(names)))
        forward_warnings()

    def _text(self, function: CData, target: str) -> str:
        op = self._call.definition.handle
        return text_of(function, op, self._call.pointer, to_c(target, "the target"))
