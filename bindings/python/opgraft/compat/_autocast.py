"""Our ops ignore autocast, but the originals do not, and a drop-in's result has their type."""

import torch
from torch import Tensor


def is_under_autocast(tensor: Tensor) -> bool:
    if tensor.is_cuda:
        return torch.is_autocast_enabled("cuda")
    return tensor.is_cpu and torch.is_autocast_enabled("cpu")
