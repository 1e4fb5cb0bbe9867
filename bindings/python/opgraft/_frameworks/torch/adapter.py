"""PyTorch's tensors, as the rest of the binding sees them."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from ..._core.call import Attributes
from ..._core.definition import Definition
from ..._core.layout import Layout
from ..._core.library import lib
from ..._core.options import Options
from ..adapter import Adapter
from . import dtensors, eager, into, private
from .descriptions import TO_TORCH, is_strided, layout_of, not_strided


class _Torch(Adapter[Tensor]):
    default_real = lib.OG_F32

    def layout(self, array: Tensor, what: str) -> Layout:
        if not is_strided(array):
            raise not_strided(what)
        return layout_of((array.dtype, array.shape, array.stride(), array.device), what)

    def run(
        self, op: Definition, inputs: Sequence[Tensor], attributes: Attributes, options: Options
    ) -> Sequence[Tensor]:
        return eager.call(op, [tensor.detach() for tensor in inputs], attributes, options)

    call = staticmethod(eager.call)
    into = staticmethod(into.call)

    def needs_gradient(self, array: Tensor) -> bool:
        return array.requires_grad or forward_ad.unpack_dual(array).tangent is not None

    def version_of(self, array: Tensor) -> int | None:
        return private.version_of(array)

    def from_host(self, array: NDArray[Any], beside: Sequence[Tensor]) -> Tensor:
        device = beside[0].device
        if array.ndim == 0:
            # Unlike a copy, this does not wait for the stream, and a CUDA graph can capture it.
            dtype = getattr(torch, array.dtype.name)
            tensor = torch.full((), array.item(), dtype=dtype, device=device)
        else:
            tensor = torch.from_numpy(array)
            tensor = tensor if tensor.device == device else tensor.to(device)
        return dtensors.replicated_beside(tensor, beside)

    def to_host(self, array: Tensor) -> NDArray[Any]:
        return (array.float() if array.dtype == torch.bfloat16 else array).numpy(force=True)

    def convert(self, array: Tensor, dtype: int, shape: tuple[int, ...]) -> Tensor:
        return array.to(TO_TORCH[dtype]).expand(shape)


ADAPTER = _Torch()
