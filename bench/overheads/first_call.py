"""The first forward and backward of an op in a new process, with an empty cache and a warm one."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.results import Figure

_CACHES = ("OPGRAFT_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


def _start(side, folder, settings):
    command = [sys.executable, "-m", "bench.overheads.newcomer"]
    return subprocess.Popen(
        [*command, side, settings.device, str(settings.shrink)],
        env=os.environ | {name: str(Path(folder, side, name)) for name in _CACHES},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _line_from(process):
    line = process.stdout.readline()
    if not line:
        raise RuntimeError(f"{' '.join(process.args)} ended with status {process.wait()}")
    return line


def _in_order(sides, settings):
    """What a new process reports for each. Those of one side share a cache, which starts empty."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        processes = [stack.enter_context(_start(side, folder, settings)) for side in sides]
        for process in processes:
            _line_from(process)
        reports = []
        for process in processes:
            print(file=process.stdin, flush=True)
            reports.append(json.loads(_line_from(process)))
            process.wait()
        return reports


def first_call(settings):
    on_gpu, has_peer = settings.device == "cuda", "compile" in settings.peers
    sides = ["ours", "ours"] + ["numpy", "numpy"] * on_gpu + ["compile"] * has_peer
    cold, warm, *others = _in_order(sides, settings)
    if cold["compiles"] == 0:
        raise AssertionError("the cache was not empty")

    peer = ("`torch.compile`", others.pop()["seconds"], 0.1) if has_peer else ()
    figures = [
        Figure("first forward + backward of `interlace`, empty cache", cold["seconds"], "s", *peer),
        Figure("the same in a new process, warm disk cache", warm["seconds"], "ms"),
        Figure("compiles in that process", warm["compiles"], at_most=0),
    ]
    if on_gpu:
        without_cache, with_cache = (report["has_nvrtc"] for report in others)
        if not without_cache:
            raise AssertionError("NVRTC was not seen even in a process that compiled")
        figures.append(Figure("loads of NVRTC in such a process", int(with_cache), at_most=0))
    return figures
