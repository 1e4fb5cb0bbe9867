"""What the binding needs of an array library."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from .._core.call import Attributes
from .._core.definition import Definition
from .._core.layout import Layout
from .._core.options import Options, current_options
from .._errors import ArgumentError, UnsupportedError, type_name

Array = TypeVar("Array")
Device = TypeVar("Device")


class Adapter(abc.ABC, Generic[Array]):
    """Types are `og_dtype`s, and `what` names the array in an error."""

    default_real: int
    """The type for lists of reals when no array in the call is real."""

    adopts_numpy = False
    """Whether a NumPy array may stand beside its own, as a list may."""

    instead_of_into = "convert the arrays with NumPy's, CuPy's or PyTorch's from_dlpack"
    """Advice, if it does not offer `into`."""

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

    def into(
        self,
        op: Definition,
        outputs: Sequence[Array | None],
        inputs: Sequence[Array],
        attributes: Attributes,
    ) -> Sequence[Array]:
        """Runs `op` under the current options, into `outputs`, or a new array for each None."""
        array = next(each for each in (*outputs, *inputs) if each is not None)
        raise UnsupportedError(
            f"{op.name}: into cannot write to a {type_name(array)}; {self.instead_of_into}"
        )

    @abc.abstractmethod
    def needs_gradient(self, array: Array) -> bool: ...

    def is_traced(self, array: Array) -> bool:
        """Whether `array` has no value yet, and this adapter takes it as a real attribute."""
        return False

    def version_of(self, array: Array) -> int | None:
        """A number that each change of `array` in place raises, if the framework keeps one."""
        return None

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


def one_device_with_outputs(
    op: Definition, devices: Sequence[Device | None], spell: Callable[[Device], str] = str
) -> Device:
    """`devices` are those of the inputs and then the outputs, with None for one to allocate."""
    (first, common), *others = [(at, x) for at, x in enumerate(devices) if x is not None]
    for at, device in others:
        if device != common:
            raise ArgumentError(
                f"{op.tensor_labels[at]} is on {spell(device)}, but "
                f"{(op.input_names + op.output_names)[first]} is on {spell(common)}; the arrays of "
                "a call must be on one device"
            )
    return common
