"""An op, as users see it."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ._calls.arguments import bind
from ._calls.arrays import describe, unify
from ._calls.compiling import is_torch_compiling, outside_graph
from ._calls.into import bind_outputs, unify_with_outputs
from ._calls.pullback import (
    Pullback,
    call_with_pullback,
    gradient_of_sum,
    value_and_gradients,
    wrt_names,
)
from ._calls.signature import docstring_of, signature_of
from ._core.call import Call, Plan
from ._core.definition import Definition
from ._core.lazy import our_module
from ._core.options import current_options
from ._core.tuning import tuning
from ._errors import ArgumentError, SourceError, type_name
from ._frameworks.registry import known_classes


def _one_or_tuple(outputs: Sequence[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _compiled(op: "Op", method: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    from ._tracers import dynamo

    return dynamo.call(op, op._definition, method, args, kwargs)


def _traced_by_fx(op: "Op", method: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """None unless an argument is a proxy. Only a refused call asks, so that no other pays."""
    if "torch.fx" not in sys.modules:
        return None
    return our_module("._tracers.fx").record(call_op, op._definition, method, args, kwargs)


def call_op(*arguments: Any) -> Any:
    """What a node of a `torch.fx` graph calls. A pickled graph names it, so it keeps its place."""
    from ._tracers import fx

    return fx.replay(Op, *arguments)


class _OfEachOp:
    """As a property, except that the class itself has the value `of_class`."""

    def __init__(self, of_op: Callable[[Definition], object], of_class: object) -> None:
        self._of_op = of_op
        self._of_class = of_class

    def __get__(self, op: "Op | None", _: object = None) -> Any:
        return self._of_class if op is None else self._of_op(op._definition)


class Op:
    """A differentiable operator. Get one from `op`, `load` or `ops`.

    It is immutable, and any number of threads may call it at once. Where a method takes the op's
    arguments, inputs go by position or name, attributes go by name, and every name is the op's.
    An optional input may be left out, or be None.
    """

    __slots__ = ("__weakref__", "_definition")
    __doc__ = _OfEachOp(docstring_of, __doc__)
    __signature__ = _OfEachOp(signature_of, None)

    def __init__(self, definition: Definition, /) -> None:
        if not isinstance(definition, Definition):
            raise ArgumentError("get an Op from opgraft.op, opgraft.load or opgraft.ops")
        self._definition = definition

    @property
    def name(self) -> str:
        return self._definition.name

    @property
    def source(self) -> str:
        """The text that the op came from or, for a derived op, text that compiles to it."""
        return self._definition.source()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._definition.input_names

    @property
    def optional_inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.inputs if name in self._definition.optional_names)

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._definition.output_names

    @property
    def attributes(self) -> tuple[str, ...]:
        return self._definition.attribute_names

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """The output, or a tuple of several, of the inputs' kind and on their device."""
        definition = self._definition
        # This is `is_torch_compiling`, whose frame every call would pay for.
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            return _compiled(self, "__call__", args, kwargs)
        # Arrays of one class with no keyword need no binding, a twentieth of the call's time.
        if not kwargs and len(args) == definition.plain_count:
            first = type(args[0])
            for value in args:
                if type(value) is not first:
                    break
            else:
                if known := known_classes.get(first):
                    outputs = known.call(definition, args, definition.default_attributes)
                    return outputs[0] if len(outputs) == 1 else tuple(outputs)
        try:
            definition, inputs, attributes = bind(definition, args, kwargs)
            adapter, inputs = unify(definition, inputs)
        except ArgumentError:
            if (traced := _traced_by_fx(self, "__call__", args, kwargs)) is None:
                raise
            return traced
        return _one_or_tuple(adapter.call(definition, inputs, attributes))

    def into(self, outputs: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Writes the result into `outputs` and returns it, unseen by autograd.

        `outputs` is an array, or a tuple of several with None for any that is to be allocated. An
        output may be an input too: the result is as if every input had been read first.
        """
        definition = self._definition
        if is_torch_compiling():
            from ._tracers import dynamo

            return dynamo.call_into(self, definition, outputs, args, kwargs)
        outputs = bind_outputs(definition, outputs)
        definition, inputs, attributes = bind(definition, args, kwargs)
        adapter, inputs = unify_with_outputs(definition, outputs, inputs)
        return _one_or_tuple(adapter.into(definition, outputs, inputs, attributes))

    def grad(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The gradient of the real outputs' sum, for each real input, unseen by autograd."""
        definition = self._definition
        if is_torch_compiling():
            return _compiled(self, "grad", args, kwargs)  # type: ignore[no-any-return]
        try:
            definition, inputs, attributes = bind(definition, args, kwargs)
            adapter, inputs = unify(definition, inputs)
        except ArgumentError:
            if (traced := _traced_by_fx(self, "grad", args, kwargs)) is None:
                raise
            return traced  # type: ignore[no-any-return]
        return gradient_of_sum(adapter, definition, inputs, attributes, current_options())

    def value_and_grad(self, /, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """What the call and `grad` give, for little more than `grad` costs. Unseen by autograd."""
        definition = self._definition
        if is_torch_compiling():
            return _compiled(self, "value_and_grad", args, kwargs)  # type: ignore[no-any-return]
        try:
            definition, inputs, attributes = bind(definition, args, kwargs)
            adapter, inputs = unify(definition, inputs)
        except ArgumentError:
            if (traced := _traced_by_fx(self, "value_and_grad", args, kwargs)) is None:
                raise
            return traced  # type: ignore[no-any-return]
        results = adapter.run(definition.value_and_grad(), inputs, attributes, current_options())
        return value_and_gradients(definition, results)

    def pullback(self, /, *args: Any, **kwargs: Any) -> tuple[Any, Pullback]:
        """The op's result, and a function from cotangents to gradients, unseen by autograd.

        The gradients are those at the inputs' present values. If a PyTorch tensor that they need
        is changed in place, the function raises.
        """
        if is_torch_compiling():
            return outside_graph(Op.pullback)(self, *args, **kwargs)
        definition, inputs, attributes = bind(self._definition, args, kwargs)
        adapter, inputs = unify(definition, inputs)
        outputs, pull = call_with_pullback(
            adapter, definition, inputs, attributes, current_options(), definition.real_input_names
        )
        return _one_or_tuple(outputs), pull

    def tune(self, /, *args: Any, **kwargs: Any) -> None:
        """Times other schedules on these arrays, forward and backward, and keeps the fastest.

        Later processes use it too. The backward is that of the inputs which require a gradient or,
        if none says so, of every real input.
        """
        op, inputs, attributes = bind(self._definition, args, kwargs)
        named = zip(op.input_names, inputs, strict=True)
        trained = tuple(name for name, x in named if getattr(x, "requires_grad", False))
        wrt = trained or op.real_input_names
        adapter, inputs = unify(op, inputs)
        options = current_options()
        with tuning(op):
            outputs, pull = call_with_pullback(adapter, op, inputs, attributes, options, wrt)
            if op.for_gradient(wrt, options.deterministic) is not op:
                outputs = adapter.run(op, inputs, attributes, options)
            # Any values will do for the cotangents, and these have the usual layouts.
            seeds = op.real_outputs(outputs)
            if seeds and wrt:
                _gradients = pull(*seeds, wrt=wrt)  # Kept until JAX has made them.

    def plan(self, /, *args: Any, **kwargs: Any) -> Plan:
        """How a call would run. An input may be described, as "f32[1024,3]" or "f32[?,3]"."""
        definition, inputs, (fixed, _) = bind(self._definition, args, kwargs)
        return Plan(Call(definition, describe(definition, inputs), fixed, current_options()))

    def vjp(self, wrt: Iterable[str] | None = None) -> "Op":
        """The op that gives the gradient of each input in `wrt`, or of every real input.

        It takes the inputs, the int and bool outputs, and a cotangent for each real output.
        """
        return Op(self._definition.vjp(wrt_names(self._definition, wrt)))

    def jvp(self, wrt: Iterable[str] | None = None) -> "Op":
        """The op that gives a tangent for each real output.

        It takes the inputs, the int and bool outputs, and a tangent for each input in `wrt`, or
        for every real input.
        """
        return Op(self._definition.jvp(wrt_names(self._definition, wrt)))

    def __repr__(self) -> str:
        inputs = [name + "?" * (name in self.optional_inputs) for name in self.inputs]
        parameters = "; ".join(", ".join(part) for part in (inputs, self.attributes) if part)
        return f"<opgraft.Op {self.name}({parameters}) -> {', '.join(self.outputs)}>"

    # A pickle holds this class's public name and the recipe, both of which every later version
    # understands.
    def __getstate__(self) -> str:
        return self._definition.recipe

    def __setstate__(self, recipe: str) -> None:
        self._definition = Definition.from_recipe(recipe)

    def __deepcopy__(self, memo: object) -> "Op":
        return self


def op(source: str, name: str | None = None) -> Op:
    """Reads an op from its text. `name` picks one of several."""
    if not isinstance(source, str):
        raise ArgumentError(f"the source of an op must be a str, but got {type_name(source)}")
    return Op(Definition.from_source(source.encode(errors="surrogatepass"), name))


def load(path: str | os.PathLike[str], name: str | None = None) -> Op:
    """Reads an op from a UTF-8 file, whose imports start from its folder. `name` picks one op."""
    try:
        return Op(Definition.from_file(path, name))
    except SourceError as error:
        raise SourceError(f"{os.fspath(path)}: {error}", error.line, error.column) from None


# Without this mark, TensorFlow would rewrite the whole binding whenever a tf.function calls an op.
for _entry in (Op, Op.into, Op.grad, Op.value_and_grad, Op.pullback, Pullback, op, load):
    _entry.autograph_info__ = None  # type: ignore[union-attr]
