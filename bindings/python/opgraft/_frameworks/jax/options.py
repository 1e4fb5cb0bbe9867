"""Makes the options part of the key of JAX's caches.

A traced function holds the options that it was traced under, so other options need another trace.
"""

from contextlib import AbstractContextManager
from typing import Any

import jax

from ..._core.options import Options

_key: Any = getattr(jax, "make_user_context", lambda _: None)(Options())


def following(options: Options) -> AbstractContextManager[Any]:
    if _key is not None:
        return _key(options)  # type: ignore[no-any-return]
    # Before there were user contexts, this was the one part of the key that could hold any value.
    from jax.experimental.xla_metadata import set_xla_metadata

    return set_xla_metadata(opgraft_options=repr(options))  # type: ignore[no-any-return, no-untyped-call]
