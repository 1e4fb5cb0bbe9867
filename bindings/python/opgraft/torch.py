"""Importing this registers our operators with PyTorch, as the first call with a tensor does.

`torch.export.load` needs that, to open a program that calls an op.
"""

from ._frameworks.torch import adapter as _adapter  # noqa: F401
