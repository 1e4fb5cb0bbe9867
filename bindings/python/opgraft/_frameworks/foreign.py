"""The adapter for any other library's arrays, through DLPack and the array API standard."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.call import Attributes
from .._core.definition import Definition
from .._core.layout import SPELLINGS, Layout
from .._core.library import lib
from .._core.options import Options
from .._core.process import data_loader_threads
from .._errors import UnsupportedError, type_name
from . import dlpack
from .adapter import Adapter
from .numpy import ADAPTER as NUMPY

_DEFAULT_STREAM = 1


def _is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in dlpack.ON_GPU


def _view(array: Any, what: str, **requests: object) -> dlpack.View:
    if isinstance(array, np.ndarray):  # Older ones do not export what is read-only.
        return dlpack.View(NUMPY.layout(array, what), array.ctypes.data, None, array)
    # Naming our stream makes it wait for the producer's work.
    stream = {"stream": _DEFAULT_STREAM} if _is_on_gpu(array) else {}
    try:
        capsule = array.__dlpack__(**stream, max_version=(1, 0), **requests)
    except TypeError:  # The producer is older than that version.
        capsule = array.__dlpack__(**stream)
    return dlpack.view_of(capsule, what)


def _view_to_write(array: Any, what: str) -> dlpack.View:
    try:
        first, second = (_view(array, what, copy=False) for _ in range(2))
    except BufferError:  # It can only be copied.
        return _view(array, what)._replace(is_writable=False)
    # An older producer does not say that it has copied, but two copies cannot have one address.
    return first if first.address == second.address else first._replace(is_writable=False)


def _library_of(array: Any) -> Any:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    return sys.modules.get(type(array).__module__.partition(".")[0])


def _maker_beside(array: Any, dtype: int) -> tuple[Any, Any, dict[str, Any]]:
    """A library that can make arrays of this type on the device of `array`, and what to tell it."""
    spelling = SPELLINGS[dtype]
    if dtype != lib.OG_BF16 and not _is_on_gpu(array):
        return np, spelling, {}
    if not hasattr(array, "__array_namespace__"):
        raise UnsupportedError(
            f"opgraft cannot make {spelling} arrays beside a {type_name(array)}, whose library "
            "does not follow the array API standard; convert it with CuPy's or PyTorch's "
            "from_dlpack"
        )
    library = array.__array_namespace__()
    return library, getattr(library, spelling), {"device": array.device}


class _Foreign(Adapter[Any]):
    """On the host its arrays may also be NumPy's, until they go back to the caller."""

    adopts_numpy = True
    default_real = lib.OG_F64

    def layout(self, array: Any, what: str) -> Layout:
        return _view(array, what).layout

    def run(
        self, op: Definition, inputs: Sequence[Any], attributes: Attributes, options: Options
    ) -> Sequence[Any]:
        model = next((each for each in inputs if not isinstance(each, np.ndarray)), inputs[0])

        def allocate(layout: Layout, what: str) -> tuple[Any, dlpack.View]:
            library, dtype, where = _maker_beside(model, layout.dtype)
            array = library.empty(layout.shape, dtype=dtype, **where)
            return array, _view_to_write(array, what)

        producer = dlpack.Producer(_view, allocate, data_loader_threads())
        outputs = dlpack.run(op, inputs, attributes, options, producer)
        adopt = getattr(_library_of(model), "from_dlpack", np.asarray)
        return [adopt(each) if isinstance(each, np.ndarray) else each for each in outputs]

    def needs_gradient(self, array: Any) -> bool:
        return False

    def from_host(self, array: NDArray[Any], beside: Sequence[Any]) -> Any:
        library, _, where = _maker_beside(beside[0], lib.OG_F32)
        return library.asarray(array, **where)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.from_dlpack(array, device="cpu") if _is_on_gpu(array) else np.from_dlpack(array)

    def convert(self, array: Any, dtype: int, shape: tuple[int, ...]) -> Any:
        library, spelt, _ = _maker_beside(array, dtype)
        source = np.from_dlpack(array) if library is np else array
        return library.broadcast_to(library.asarray(source, dtype=spelt), shape)


ADAPTER = _Foreign()
