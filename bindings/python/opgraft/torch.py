"""Importing this registers our operator with PyTorch, as the first call with a tensor does.

`torch.export.load` needs that, to open a program that calls an op.
"""

from ._frameworks.torch import eager as _eager  # noqa: F401
