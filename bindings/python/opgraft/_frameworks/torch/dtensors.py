"""Notices DTensors without importing them, which would slow the start of every program."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..._core.lazy import our_module

_load = functools.cache(functools.partial(our_module, "._frameworks.torch.sharding"))


def sharding() -> Any:
    """Our module for DTensor, with its rules registered. None until DTensor has been imported."""
    return _load() if sys.modules.get("torch.distributed.tensor") else None


def mesh_among(tensors: Sequence[Any]) -> Any:
    """That of the first DTensor, or None."""
    if module := sharding():
        for tensor in tensors:
            if isinstance(tensor, module.DTensor):
                return tensor.device_mesh
    return None


def replicated_beside(tensor: Tensor, others: Sequence[Tensor]) -> Tensor:
    """For a number or a list in the user's code, which is the same in every process."""
    mesh = mesh_among(others)
    return tensor if mesh is None else sharding().replicated(tensor, mesh)
