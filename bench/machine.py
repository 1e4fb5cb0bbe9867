"""What a run is measured on."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

import torch
import torch._inductor.config
import torchvision

from bench import clocks


def share_fairly():
    # JAX would take most of the GPU's memory, and it always takes every processor.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    threads = len(os.sched_getaffinity(0))
    os.environ["OPGRAFT_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    # Kernels are compiled ahead on a busy device, but tuned anew when they have it to themselves.
    torch._inductor.config.autotune_local_cache = False
    # Its pool of compilers would be starting up while other sides are timed.
    torch._inductor.config.compile_threads = 1


def _processor():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"


def describe(device, peers, repeats):
    """With no device given, it takes the GPU if there is one."""
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    versions = {each.__name__: each.__version__.partition("+")[0] for each in (torch, torchvision)}
    return {
        "device": device,
        "model": torch.cuda.get_device_name() if device == "cuda" else _processor(),
        "versions": versions | ({"jax": metadata.version("jax")} if "jax" in peers else {}),
        "bandwidth": clocks.copy_bandwidth(device, repeats),
    }
