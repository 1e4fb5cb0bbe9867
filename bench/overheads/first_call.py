"""The first forward and backward of an op in a new process, with an empty cache and a warm one."""

import functools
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


@functools.cache
def start_newcomers(settings):
    """Processes that wait to make their first call. Those of one side share an empty cache."""
    sides = ["ours", "ours"]
    sides += ["numpy", "numpy"] if settings.device == "cuda" else []
    sides += ["compile"] if "compile" in settings.peers else []
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    processes = [_start(side, folder.name, settings) for side in sides]
    for process in processes:
        _line_from(process)
    return folder, processes


def _report_of(process):
    with process:
        print(file=process.stdin, flush=True)
        return json.loads(_line_from(process))


def first_call(settings):
    on_gpu, has_peer = settings.device == "cuda", "compile" in settings.peers
    folder, processes = start_newcomers(settings)
    with folder:
        cold, warm, *others = map(_report_of, processes)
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
