"""The commands that look at this machine. Each docstring is the command's help."""

import textwrap
from argparse import Namespace
from functools import partial

import numpy as np

from .._core.library import lib, raise_for, text_of
from .._core.options import options
from .._errors import BackendError, Error
from .._op import op

_PARTS = {
    "driver": lib.OG_PART_DRIVER,
    "GPU": lib.OG_PART_GPUS,
    "NVRTC": lib.OG_PART_NVRTC,
    "C compiler": lib.OG_PART_HOST_COMPILER,
    "cache": lib.OG_PART_CACHE,
}
_INDENT = 14


def _try_a_kernel(device: str) -> str:
    # These functions come from a library, which the compiler may fail to find.
    wave = op("op wave(x[N]) -> y[N] { y[n] = sin(x[n]) + log(x[n]) }")
    x = np.linspace(1, 9, 1024, dtype=np.float32)
    with options(backend="compiled", device="cuda" if device == "GPU" else "cpu"):
        results = wave(x), wave.grad(x)["x"]
    if not np.allclose(results, (np.sin(x) + np.log(x), np.cos(x) + 1 / x), atol=1e-5):
        raise BackendError("a kernel gave a wrong result, which is a bug in opgraft")
    return "a kernel and its gradient ran"


def doctor(_: Namespace) -> int:
    """Shows the driver, GPUs, compilers and cache that are found, and runs a kernel.

    It fails unless a compiled kernel runs on the CPU, and on the GPU if there is one.
    """
    devices = ["CPU", "GPU"] if lib.og_device_count(lib.OG_DEVICE_CUDA) else ["CPU"]
    parts = {name: partial(text_of, lib.og_describe, part) for name, part in _PARTS.items()}
    trials = {f"on the {device}": partial(_try_a_kernel, device) for device in devices}
    status = 0
    for name, ask in (parts | trials).items():
        try:
            answer = ask()
        except Error as error:
            answer = f"{'FAILED' if name in trials else 'MISSING'}: {error}"
            status |= name in trials
        print(f"{name:{_INDENT}}{textwrap.indent(answer, ' ' * _INDENT).lstrip()}")
    return status


def cache(arguments: Namespace) -> None:
    """Shows where compiled kernels are kept and how much room they take, or removes them."""
    if arguments.action == "clear":
        raise_for(lib.og_cache_clear())
    print(text_of(lib.og_describe, lib.OG_PART_CACHE))
