"""Drop-ins for other libraries' PyTorch ops: a module for each library, and `patch`."""

from ._patch import patch

__all__ = ["patch"]
