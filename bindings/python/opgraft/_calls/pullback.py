"""Gradients without a framework's autograd."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._core.call import Attributes, Call
from .._core.definition import Definition
from .._core.library import lib
from .._core.options import Options
from .._errors import ArgumentError, type_name
from .._frameworks.adapter import Adapter
from .._frameworks.registry import adapter_of
from .arrays import describe, literal_array
from .compiling import is_torch_compiling, outside_graph
from .kept import Kept


def wrt_names(op: Definition, wrt: Iterable[str] | None) -> tuple[str, ...]:
    if wrt is None:
        return op.real_input_names
    if isinstance(wrt, Iterable):
        names = (wrt,) if isinstance(wrt, str) else tuple(wrt)
        if all(isinstance(name, str) for name in names):
            return names
    raise ArgumentError(f"{op.name}: wrt must be a list of names of inputs, but got {wrt!r}")


def gradient_of_sum(
    adapter: Adapter[Any],
    op: Definition,
    inputs: Sequence[Any],
    attributes: Attributes,
    options: Options,
) -> dict[str, Any]:
    vjp = op.vjp(op.real_input_names)
    one = adapter.from_host(np.ones((), np.float32), inputs)
    layouts = Call(op, describe(op, inputs), attributes[0], options).infer()
    ones = [adapter.convert(one, layout.dtype, layout.shape) for layout in layouts]

    # The op itself need not run unless its gradient reads an int or a bool that it gives.
    discrete = op.discrete_outputs(ones)
    if any(taken.is_read for taken in vjp.inputs[len(inputs) :][: len(discrete)]):
        discrete = op.discrete_outputs(adapter.run(op, inputs, attributes, options))
    gradients = adapter.run(vjp, [*inputs, *discrete, *op.real_outputs(ones)], attributes, options)
    return dict(zip(op.real_input_names, gradients, strict=True))


def value_and_gradients(op: Definition, results: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
    """Splits the outputs of `op.value_and_grad()`."""
    count = len(op.outputs)
    value = results[0] if count == 1 else tuple(results[:count])
    return value, dict(zip(op.real_input_names, results[count:], strict=True))


@functools.cache
def _zeros_like() -> Definition:
    return Definition.from_source(b"op zeros(x[...]) -> y like x { }", None)


def call_with_pullback(
    adapter: Adapter[Any],
    op: Definition,
    inputs: Sequence[Any],
    attributes: Attributes,
    options: Options,
    wrt: tuple[str, ...],
) -> tuple[Sequence[Any], "Pullback"]:
    """The pullback is fastest for the gradient in `wrt`."""
    results = adapter.run(op.for_gradient(wrt, options.deterministic), inputs, attributes, options)
    pull = Pullback(adapter, op, inputs, attributes, options, results, wrt)
    return results[: len(op.outputs)], pull


class Pullback:
    """Maps the cotangents of one call's real outputs to the gradients of its inputs."""

    def __init__(
        self,
        adapter: Adapter[Any],
        op: Definition,
        inputs: Sequence[Any],
        attributes: Attributes,
        options: Options,
        results: Sequence[Any],
        wrt: tuple[str, ...],
    ) -> None:
        """`results` are the outputs, and then what is kept for the gradient in `wrt`."""
        self._adapter = adapter
        self._op = op
        self._wrt = wrt
        outputs, self._residuals = results[: len(op.outputs)], results[len(op.outputs) :]
        arrays = [*inputs, *op.discrete_outputs(outputs)]
        has_gradient = op.real_input_names and True in op.output_is_real
        taken = op.vjp(op.real_input_names).inputs if has_gradient else ()
        self._kept = [Kept(adapter, *pair, options) for pair in zip(arrays, taken, strict=False)]
        self._arguments = [each.array for each in self._kept]
        self._attributes = attributes
        self._options = options
        self._layouts = {
            name: adapter.layout(output, name)
            for name, output in op.real_outputs(list(zip(op.output_names, outputs, strict=True)))
        }

    def __call__(self, *cotangents: Any, wrt: Iterable[str] | None = None) -> dict[str, Any]:
        """The gradient of each input in `wrt`, or of every real input, by name.

        A cotangent of None leaves its output out.
        """
        if is_torch_compiling():
            return outside_graph(Pullback.__call__)(self, *cotangents, wrt=wrt)
        if len(cotangents) != len(self._layouts):
            raise ArgumentError(
                f"{self._op.name}: the pullback takes a cotangent for each real output "
                f"({', '.join(self._layouts)}), but got {len(cotangents)}"
            )
        names = wrt_names(self._op, wrt)
        if not self._kept or all(value is None for value in cotangents):
            return self._zeros(names)
        pairs = zip(self._layouts, cotangents, strict=True)
        given = [self._cotangent(output, value) for output, value in pairs if value is not None]
        vjp = self._op.restricted([value is not None for value in cotangents]).vjp(names)
        for kept, taken in zip(self._kept, vjp.inputs, strict=False):
            if taken.is_read:
                kept.check_unchanged(self._op, taken.name)
        arguments = [*self._arguments, *given]
        if self._residuals and names == self._wrt and len(given) == len(cotangents):
            vjp, arguments = self._op.resume(names), [*arguments, *self._residuals]
        gradients = self._adapter.run(vjp, arguments, self._attributes, self._options)
        return dict(zip(names, gradients, strict=True))

    def _zeros(self, names: tuple[str, ...]) -> dict[str, Any]:
        self._op.vjp(names)  # It refuses a wrong name, and an op with no gradient.
        inputs = dict(zip(self._op.input_names, self._arguments, strict=False))
        return {
            name: self._adapter.run(_zeros_like(), [inputs[name]], ((), ()), self._options)[0]
            for name in names
        }

    def _cotangent(self, output: str, value: object) -> Any:
        what = f"{self._op.name}: the cotangent of {output}"
        dtype, shape, _ = self._layouts[output]
        adapter = adapter_of(value, what)
        if adapter is None or (self._adapter.adopts_numpy and isinstance(value, np.ndarray)):
            literal = literal_array(value, lib.OG_F64, what)
            value = self._adapter.from_host(literal, self._arguments)
        elif adapter is not self._adapter:
            expected = type_name(self._arguments[0])
            raise ArgumentError(f"{what} must be a {expected}, but got a {type_name(value)}")
        given = self._adapter.layout(value, what).shape
        if given != shape:
            raise ArgumentError(f"{what} must have shape {list(shape)}, but got {list(given)}")
        return self._adapter.convert(value, dtype, shape)
