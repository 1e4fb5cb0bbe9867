"""`og_plan_run` against a bare `cuLaunchKernel`. The loops are in launch.c."""

import ctypes
import importlib.util
import os
import subprocess
import tempfile
from pathlib import Path

import torch

from bench import clocks
from bench.overheads.c_api import Planner
from bench.results import Figure
from opgraft._core.library import _shipped, ffi


def _cuda_headers():
    """The folders that may hold cuda.h: those of the wheels beside PyTorch, and a toolkit's."""
    nvidia = importlib.util.find_spec("nvidia")
    for root in nvidia.submodule_search_locations if nvidia else ():
        yield from Path(root).glob("*/include")
    yield Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")


def _load_loops():
    for needed in ("libcuda.so.1", _shipped("libopgraft.so")):
        ctypes.CDLL(str(needed), ctypes.RTLD_GLOBAL)
    includes = [f"-I{folder}" for folder in (_shipped("opgraft.h").parent, *_cuda_headers())]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), Path(folder, "launch.so")
        command = ["cc", "-O2", "-shared", "-fPIC", *includes, source, "-o", library]
        subprocess.run(command, check=True)
        function = ctypes.CDLL(str(library)).time_launches
    function.restype = ctypes.c_char_p
    return function


def _addresses(*tensors):
    return (ctypes.c_void_p * len(tensors))(*(x.data_ptr() for x in tensors))


def launch(settings):
    if settings.device != "cuda":
        return []
    x, a, y = (torch.rand(n, device="cuda") for n in (1024, 1, 1024))
    torch.cuda.synchronize()
    _, plan = Planner("scale", "cuda", {}).plan([x, a])
    handle = ctypes.c_void_p(int(ffi.cast("uintptr_t", plan)))
    time_launches = _load_loops()

    def both():
        times = ctypes.c_double(), ctypes.c_double()
        failed = time_launches(handle, _addresses(x, a), _addresses(y), *map(ctypes.byref, times))
        if failed:
            raise RuntimeError(failed.decode())
        return tuple(seconds.value for seconds in times)

    ours, bare = clocks.in_turns({"both": both}, settings.repeats)["both"]
    torch.testing.assert_close(y, a * x)
    return [Figure("`og_plan_run`, one kernel", ours, "µs", "`cuLaunchKernel`", bare, 1.2)]
