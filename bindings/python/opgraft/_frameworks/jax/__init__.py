"""The adapter for JAX, over one primitive that serves every op."""

from . import derivatives, lowering, vmap

# Importing each registers its rules for the primitive.
__all__ = ["derivatives", "lowering", "vmap"]
