"""Finds the adapter for an array. None is imported before the user has imported its framework."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.lazy import importing, our_module
from .._core.options import followers, tell_frameworks
from .adapter import Adapter

# A row is a framework's module, a test for its arrays, and our module that holds its ADAPTER.
_FRAMEWORKS: tuple[tuple[str, Callable[[Any, object], bool], str], ...] = (
    ("numpy", lambda numpy, value: isinstance(value, numpy.ndarray), "._frameworks.numpy"),
    ("torch", lambda torch, value: isinstance(value, torch.Tensor), "._frameworks.torch.adapter"),
    ("jax", lambda jax, value: isinstance(value, jax.Array), "._frameworks.jax.adapter"),
    ("tensorflow", lambda tf, value: tf.is_tensor(value), "._frameworks.tensorflow"),
    ("cupy", lambda cupy, value: isinstance(value, cupy.ndarray), "._frameworks.cupy"),
    ("builtins", lambda _, value: hasattr(type(value), "__dlpack__"), "._frameworks.foreign"),
)

followers["jax"] = lambda options: our_module("._frameworks.jax.options").following(options)
followers["torch"] = lambda options: our_module("._frameworks.torch.options").following(options)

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
