"""An op as the library holds it, with its signature and the ops derived from it."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .library import CData, create, ffi, from_c, lib, text_of, to_c

_T = TypeVar("_T")
# The library refuses this many bytes, so a file named by mistake need not be read to its end.
_TOO_LONG = 2**24


class Input(NamedTuple):
    name: str
    type: int  # An `og_type`.
    is_read: bool  # If not, only its layout matters.
    is_mapped: bool
    rank: int  # Without the `...`.


class Output(NamedTuple):
    """As `og_output_info`, with None for -1."""

    type: int
    like: int | None
    is_mapped: bool
    rank: int
    dtype: int | None
    order_of: int | None
    updates: int | None


def _input(info: CData) -> Input:
    return Input(from_c(info.name), info.type, bool(info.is_read), bool(info.is_mapped), info.rank)


def _output(info: CData) -> Output:
    like, *rest = (
        None if each < 0 else each for each in (info.like, info.dtype, info.order_of, info.updates)
    )
    return Output(info.type, like, bool(info.is_mapped), info.rank, *rest)


def _default(info: CData) -> Any:
    """That of an attribute, or None."""
    if not (value := info.default_value):
        return None
    if info.type == lib.OG_TYPE_CHOICE:
        return from_c(value.choice)
    if info.type == lib.OG_TYPE_REAL:
        return value.real
    return bool(value.integer) if info.type == lib.OG_TYPE_BOOL else value.integer


def _tuples(attributes: Sequence[CData]) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    for attribute in attributes:
        if attribute.tuple:
            members.setdefault(from_c(attribute.tuple), []).append(from_c(attribute.name))
    return members


def _respelt_keywords(names: tuple[str, ...]) -> dict[str, str]:
    """The names that Python changes when they are written as keywords, by what they become."""
    keywords = {unicodedata.normalize("NFKC", name): name for name in names}
    return {keyword: name for keyword, name in keywords.items() if keyword not in names}


class Definition:
    """Immutable but for its caches, and compared by identity, which makes it a cheap key."""

    def __init__(self, handle: CData) -> None:
        signature = lib.og_op_signature(handle)
        inputs = [signature.inputs[i] for i in range(signature.input_count)]
        outputs = [signature.outputs[i] for i in range(signature.output_count)]
        attributes = [signature.attributes[i] for i in range(signature.attribute_count)]

        self.handle = handle
        self.recipe = from_c(lib.og_op_recipe(handle))
        self.name = from_c(signature.name)
        self.comment = from_c(signature.comment)
        self.inputs = tuple(map(_input, inputs))
        self.outputs = tuple(map(_output, outputs))
        self.input_names = tuple(each.name for each in self.inputs)
        self.optional_names = frozenset(from_c(each.name) for each in inputs if each.is_optional)
        self.takes_kept_values = any(each.is_kept for each in inputs)
        self.input_labels = tuple(map(self.label, self.input_names))
        self.real_input_names = tuple(i.name for i in self.inputs if i.type == lib.OG_TYPE_REAL)
        self.output_names = tuple(from_c(output.name) for output in outputs)
        self.tensor_labels = (*self.input_labels, *map(self.output_label, range(len(outputs))))
        self.output_is_real = tuple(output.type == lib.OG_TYPE_REAL for output in outputs)
        # A call names a tuple such as `stride`, and the library its members, such as `stride[0]`.
        self.attribute_names = tuple(dict.fromkeys(from_c(a.tuple or a.name) for a in attributes))
        self.tuples = _tuples(attributes)
        self.respelt_keywords = _respelt_keywords(self.input_names + self.attribute_names)
        # By the library's names, in the op's order, and None where there is no default.
        self.defaults = {from_c(attribute.name): _default(attribute) for attribute in attributes}
        self.real_defaults: dict[str, float | None] = {
            from_c(each.name): _default(each)
            for each in attributes
            if each.type == lib.OG_TYPE_REAL
        }
        # What a call with no keyword has, and how many arguments it takes if there can be one.
        self.default_attributes: Any = (), tuple(self.real_defaults.values())
        self.plain_count = None if None in self.real_defaults.values() else len(inputs) or None
        self.choice_names = {from_c(a.name) for a in attributes if a.type == lib.OG_TYPE_CHOICE}
        self.tangent_of: tuple[Definition, tuple[str, ...]] | None = None  # If it is a jvp.
        self._derived: dict[tuple[str, tuple[str, ...]], Definition] = {}

    @staticmethod
    def from_source(source: bytes, name: str | None, path: bytes = b"") -> "Definition":
        """Imports start from the folder of `path`, or else from the working folder."""
        picked = ffi.NULL if name is None else to_c(name, "the name of an op")
        arguments = source, len(source), path, picked
        return Definition(create("og_op", lib.og_op_compile_from, *arguments))

    @staticmethod
    def from_file(path: str | os.PathLike[str], name: str | None) -> "Definition":
        with Path(path).open("rb") as file:
            return Definition.from_source(file.read(_TOO_LONG), name, os.fsencode(path))

    @staticmethod
    def from_catalogue(name: str) -> "Definition":
        return Definition(create("og_op", lib.og_op_builtin, to_c(name, "the name of an op")))

    @staticmethod
    def from_recipe(recipe: str) -> "Definition":
        return Definition(create("og_op", lib.og_op_restore, to_c(recipe, "a recipe")))

    def source(self) -> str:
        return text_of(lib.og_op_source, self.handle)

    def vjp(self, wrt: tuple[str, ...]) -> "Definition":
        return self._derive("og_op_vjp", wrt)

    def jvp(self, wrt: tuple[str, ...]) -> "Definition":
        derived = self._derive("og_op_jvp", wrt)
        derived.tangent_of = self, wrt
        return derived

    def value_and_grad(self) -> "Definition":
        """The op that gives the outputs, and then the gradient of their sum for each real input."""
        return self._derive("og_op_value_and_grad", self.real_input_names)

    def for_gradient(self, wrt: tuple[str, ...], deterministic: bool) -> "Definition":
        """The op to run for a call whose gradient in `wrt` will be taken.

        It is this op, or one that gives after the outputs the values that `resume` takes.
        """
        if not wrt or True not in self.output_is_real:
            return self
        keeping = self._derive("og_op_keeping", wrt)
        return (
            keeping if lib.og_op_should_keep(self.handle, keeping.handle, deterministic) else self
        )

    def resume(self, wrt: tuple[str, ...]) -> "Definition":
        """The vjp, which takes the kept values after its other inputs."""
        return self._derive("og_op_resume", wrt)

    def batch(self, which: tuple[str, ...]) -> "Definition":
        return self._derive("og_op_batch", which)

    def select(self, outputs: tuple[str, ...]) -> "Definition":
        """The op with only these outputs."""
        return self if outputs == self.output_names else self._derive("og_op_select", outputs)

    def without(self, absent: tuple[str, ...]) -> "Definition":
        """The op for calls that leave out these optional inputs."""
        return self._derive("og_op_without", absent) if absent else self

    def restricted(self, is_used: Sequence[bool]) -> "Definition":
        """The op without its unused real outputs. `is_used` has an item for each real output.

        This is what to differentiate when a cotangent is missing. Zeros in its place would meet the
        slopes of its output, and zero times an infinite slope is NaN.
        """
        if all(is_used):
            return self
        used = dict(zip(self.real_outputs(self.output_names), is_used, strict=True))
        return self.select(tuple(name for name in self.output_names if used.get(name, True)))

    def moved_by(self, wrt: tuple[str, ...]) -> list[bool]:
        """For each real output, whether it has a derivative in an input of `wrt`."""
        return [each.is_read for each in self.vjp(wrt).inputs[-sum(self.output_is_real) :]]

    def movers_among(self, wrt: tuple[str, ...]) -> tuple[str, ...]:
        """The inputs of `wrt` in which a real output has a derivative."""
        tangents = self.jvp(wrt).inputs[-len(wrt) :]
        return tuple(name for name, each in zip(wrt, tangents, strict=True) if each.is_read)

    def real_outputs(self, outputs: Sequence[_T]) -> list[_T]:
        """Of one item for each output, those that have a cotangent."""
        return [item for item, real in zip(outputs, self.output_is_real, strict=True) if real]

    def discrete_outputs(self, outputs: Sequence[_T]) -> list[_T]:
        """Of one item for each output, the ints and bools, which a derivative takes as inputs."""
        return [item for item, real in zip(outputs, self.output_is_real, strict=True) if not real]

    def label(self, name: str) -> str:
        """How an error message begins that is about the input or attribute `name`."""
        return f"{self.name}: {'input' if name in self.input_names else 'attribute'} {name}"

    def output_label(self, index: int) -> str:
        return f"{self.name}: output {self.output_names[index]}"

    def _derive(self, function: str, wrt: tuple[str, ...]) -> "Definition":
        derived = self._derived.get((function, wrt))
        if derived is None:
            names = [to_c(name, f"{self.name}: a name in wrt") for name in wrt]
            array = ffi.new("const char*[]", names)
            handle = create("og_op", getattr(lib, function), self.handle, array, len(names))
            derived = self._derived.setdefault((function, wrt), Definition(handle))
        return derived
