"""Holds an op's gradients against finite differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._calls.arguments import bind
from ._calls.arrays import unify
from ._core.definition import Definition
from ._core.layout import SPELLINGS
from ._core.library import lib
from ._core.options import current_options
from ._errors import ArgumentError, GradientError, type_name
from ._frameworks.numpy import ADAPTER as NUMPY
from ._op import Op

_Array: TypeAlias = NDArray[Any]
_Run: TypeAlias = Callable[[Definition, Sequence[_Array]], list[_Array]]

_STEP = 1e-6
_RELATIVE_TOLERANCE = 1e-4
_ABSOLUTE_TOLERANCE = 1e-6
_OUTPUT_ROUNDING = 1e-14  # Relative: an output has been rounded many times.


def gradcheck(
    op: Op,
    inputs: Sequence[Any],
    attributes: Mapping[str, Any] | None = None,
    order: int = 1,
) -> Literal[True]:
    """Checks the derivatives up to `order` against central differences, on f64 NumPy arrays.

    The op runs twice for each element of each real input, so keep them small, and away from kinks.

    Raises:
        Error: A derivative differs. The message shows the worst element.
    """
    if not isinstance(op, Op):
        raise ArgumentError(f"gradcheck: op must be an Op, but got {type_name(op)}")
    if not isinstance(inputs, tuple | list):
        raise ArgumentError(f"gradcheck: inputs must be a tuple, but got {type_name(inputs)}")
    if not isinstance(attributes, Mapping | None):
        raise ArgumentError(
            f"gradcheck: attributes must be a dict, but got {type_name(attributes)}"
        )
    if not isinstance(order, int) or order < 1:
        raise ArgumentError(f"gradcheck: order must be an int of 1 or more, but got {order!r}")
    definition, inputs, bound = bind(op._definition, inputs, attributes or {})
    adapter, arrays = unify(definition, inputs)
    for at, output in enumerate(definition.outputs):
        if output.type == lib.OG_TYPE_REAL and output.dtype not in (None, lib.OG_F64):
            raise ArgumentError(
                f"{definition.output_label(at)} is always {SPELLINGS[output.dtype]}, which is too "
                "coarse for finite differences; check the op without that format"
            )

    def run(what: Definition, values: Sequence[_Array]) -> list[_Array]:
        # Not every framework has f64.
        return list(NUMPY.run(what, values, bound, current_options()))

    values = [adapter.to_host(array) for array in arrays]
    values = [value.astype(np.float64) if value.dtype.kind == "f" else value for value in values]
    random = np.random.default_rng(0)
    for level in range(1, order + 1):
        outputs = run(definition, values)
        cotangents = [random.normal(size=each.shape) for each in definition.real_outputs(outputs)]
        vjp = definition.vjp(definition.real_input_names)
        arguments = [*values, *definition.discrete_outputs(outputs), *cotangents]
        for name, gradient in zip(definition.real_input_names, run(vjp, arguments), strict=True):
            expected, noise = _differences(run, definition, values, name, cotangents)
            _compare(gradient, expected, noise, f"{op.name}: at order {level}", name)
        definition, values = vjp, arguments
    return True


def _differences(
    run: _Run, op: Definition, values: Sequence[_Array], name: str, cotangents: Sequence[_Array]
) -> tuple[_Array, _Array]:
    """The slope of the weighted outputs along each element of an input, and its rounding error."""
    varied = values[op.input_names.index(name)]
    slope, noise = np.zeros(varied.shape), np.zeros(varied.shape)
    for index in np.ndindex(varied.shape):
        middle = float(varied[index])
        step = _STEP * max(1.0, abs(middle))
        varied[index] = middle + step
        above = op.real_outputs(run(op, values))
        varied[index] = middle - step
        below = op.real_outputs(run(op, values))
        varied[index] = middle
        for weight, high, low in zip(cotangents, above, below, strict=True):
            moved = high != low  # Which leaves out an output that is always infinite.
            slope[index] += np.sum(weight[moved] * (high[moved] - low[moved])) / (2 * step)
            noise[index] += np.sum(np.abs(weight[moved] * high[moved])) * _OUTPUT_ROUNDING / step
    return slope, noise


def _compare(gradient: _Array, expected: _Array, noise: _Array, where: str, name: str) -> None:
    allowed = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.abs(expected) + noise
    with np.errstate(invalid="ignore"):
        excess = np.abs(gradient - expected) / allowed
    wrong = np.count_nonzero(~(excess <= 1))
    if wrong:
        worst = np.unravel_index(np.argmax(excess), excess.shape)  # A NaN wins.
        raise GradientError(
            f"{where}, the gradient of {name}[{', '.join(map(str, worst))}] is "
            f"{gradient[worst]:.8g}, but finite differences give {expected[worst]:.8g} "
            f"({wrong} of {excess.size} elements differ)"
        )
