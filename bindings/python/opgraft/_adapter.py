"""What the binding needs of an array library, and how it finds the adapter for an array."""

import abc
import sys
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._call import Attributes
from ._definition import Definition
from ._errors import ArgumentError
from ._layout import Layout
from ._lazy import importing, our_module
from ._options import Options, current_options, tell_frameworks

Array = TypeVar("Array")
Device = TypeVar("Device")

# A row is a framework's module, a test for its arrays, and our module that holds its ADAPTER.
_FRAMEWORKS: tuple[tuple[str, Callable[[Any, object], bool], str], ...] = (
    ("numpy", lambda numpy, value: isinstance(value, numpy.ndarray), "._numpy"),
    ("torch", lambda torch, value: isinstance(value, torch.Tensor), "._torch.adapter"),
    ("jax", lambda jax, value: isinstance(value, jax.Array), "._jax"),
    ("tensorflow", lambda tensorflow, value: tensorflow.is_tensor(value), "._tensorflow"),
    ("cupy", lambda cupy, value: isinstance(value, cupy.ndarray), "._cupy"),
    ("builtins", lambda _, value: hasattr(type(value), "__dlpack__"), "._foreign"),
)


class Adapter(abc.ABC, Generic[Array]):
    """Types are `og_dtype`s, and `what` names the array in an error."""

    default_real: int
    """The type for lists of reals when no array in the call is real."""

    adopts_numpy = False
    """Whether a NumPy array may stand beside its own, as a list may."""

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

    def is_traced(self, array: Array) -> bool:
        """Whether `array` has no value yet, and this adapter takes it as a real attribute."""
        return False

    def snapshot(self, array: Array) -> Array | None:
        """The present values of `array`, safe from later changes. None leaves the copy to an op."""
        return None

    @abc.abstractmethod
    def from_host(self, array: NDArray[Any], beside: Sequence[Array]) -> Array:
        """`array` on the device of the arrays `beside`."""

    @abc.abstractmethod
    def to_host(self, array: Array) -> NDArray[Any]:
        """The same values, in a type that may be wider. It may share their memory."""

    @abc.abstractmethod
    def convert(self, array: Array, dtype: int, shape: tuple[int, ...]) -> Array:
        """`array` as `dtype`, broadcast to `shape` without a copy."""


def one_device(
    op: Definition, devices: Sequence[Device], spell: Callable[[Device], str] = str
) -> Device:
    """The device that all the inputs are on."""
    for name, device in zip(op.input_names, devices, strict=True):
        if device != devices[0]:
            raise ArgumentError(
                f"{op.label(name)} is on {spell(device)}, but {op.input_names[0]} is on "
                f"{spell(devices[0])}; the arrays of a call must be on one device"
            )
    return devices[0]


known_classes: dict[type, Adapter[Any]] = {}
"""The array classes accepted so far."""


def adapter_of(value: object, what: str) -> Adapter[Any] | None:
    """None if `value` is no array. A framework that is not imported cannot have made it."""
    if type(value) in known_classes:
        return known_classes[type(value)]
    if isinstance(value, list | tuple | int | float | str | np.generic):
        return None
    # It has every attribute, and so passes TensorFlow's test.
    if isinstance(value, getattr(sys.modules.get("torch.fx"), "Proxy", ())):
        return None
    for name, is_array, module in _FRAMEWORKS:
        if (framework := sys.modules.get(name)) and is_array(framework, value):
            with importing:  # The check may import too, as NumPy does `ma`.
                adapter: Adapter[Any] = our_module(module).ADAPTER
                tell_frameworks()  # This one may have been imported inside a block.
                adapter.check_class(value, what)
            known_classes[type(value)] = adapter
            return adapter
    return None
