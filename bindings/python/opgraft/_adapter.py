"""What the binding needs of an array library, and how it finds the adapter for an array."""

import abc
import importlib
import sys
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from ._call import Attributes
from ._definition import Definition
from ._layout import Layout
from ._options import Options, current_options

Array = TypeVar("Array")

# A row is a framework's module, its array class, and our module that holds its ADAPTER.
_FRAMEWORKS = (
    ("numpy", "ndarray", "._numpy"),
    ("torch", "Tensor", "._torch"),
)


class Adapter(abc.ABC, Generic[Array]):
    """Types are `og_dtype`s, and `what` names the array in an error."""

    default_real: int
    """The type for lists of reals when no array in the call is real."""

    @abc.abstractmethod
    def check_class(self, array: Array, what: str) -> None:
        """Refuses a subclass of the framework's array whose meaning an op would lose."""

    @abc.abstractmethod
    def layout(self, array: Array, what: str) -> Layout: ...

    @abc.abstractmethod
    def run(
        self, op: Definition, inputs: Sequence[Array], attributes: Attributes, options: Options
    ) -> Sequence[Array]:
        """Runs `op`, unseen by the framework's autograd."""

    def call(
        self, op: Definition, inputs: Sequence[Array], attributes: Attributes
    ) -> Sequence[Array]:
        """Runs `op` under the current options, for the framework's autograd if it has one."""
        return self.run(op, inputs, attributes, current_options())

    @abc.abstractmethod
    def needs_gradient(self, array: Array) -> bool: ...

    @abc.abstractmethod
    def from_host(self, array: NDArray[Any], beside: Sequence[Array]) -> Array:
        """`array` on the device of the arrays `beside`."""

    @abc.abstractmethod
    def to_host(self, array: Array) -> NDArray[Any]:
        """The same values, in a type that may be wider. It may share their memory."""

    @abc.abstractmethod
    def convert(self, array: Array, dtype: int, shape: tuple[int, ...]) -> Array:
        """`array` as `dtype`, broadcast to `shape` without a copy."""


known_classes: dict[type, Adapter[Any]] = {}
"""The array classes accepted so far."""


def adapter_of(value: object, what: str) -> Adapter[Any] | None:
    """None if `value` is no array. A framework that is not imported cannot have made it."""
    if type(value) in known_classes:
        return known_classes[type(value)]
    for framework, array_class, module in _FRAMEWORKS:
        if isinstance(value, getattr(sys.modules.get(framework), array_class, ())):
            adapter: Adapter[Any] = importlib.import_module(module, __package__).ADAPTER
            adapter.check_class(value, what)
            known_classes[type(value)] = adapter
            return adapter
    return None
