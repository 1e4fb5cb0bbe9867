"""A new process that calls `interlace` forward and backward, and prints what that took as JSON.

Its arguments are a side, a device and the shrink factor. It says when it has started up, and then
waits for a line, so that several can start together and each be timed alone.
"""

import json
import sys
import time
from pathlib import Path

import opgraft as og


def _with_pytorch(side, device, shrink):
    import torch

    x = torch.randn(max(32 // shrink, 1), 8, 64, 3136, device=device, requires_grad=True)
    offset = (4 * torch.rand(len(x), 4, device=device) - 2).requires_grad_()
    cotangent = torch.randn_like(x)
    # Starts autograd's threads and its lazy imports, which are neither side's cost.
    torch.autograd.grad(x * 2, x, cotangent)[0].sum().item()
    if side == "compile":
        from bench.torch_formulas import interlace

    def call():
        if side == "compile":
            op = torch.compile(interlace, fullgraph=True, dynamic=False)
        else:
            op = og.ops.interlace
        torch.autograd.grad(op(x, offset), [x, offset], cotangent)[1].sum().item()

    return call


def _with_numpy(device):
    """PyTorch loads NVRTC for itself, which would hide whether we do."""
    import numpy as np

    def call():
        with og.options(device=device):
            og.ops.interlace.grad(np.ones((2, 8, 64, 49), "f"), np.ones((2, 4), "f"))

    return call


def main(side, device, shrink):
    call = _with_numpy(device) if side == "numpy" else _with_pytorch(side, device, int(shrink))
    print("ready", flush=True)
    input()
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    has_nvrtc = "libnvrtc" in Path("/proc/self/maps").read_text()
    print(json.dumps({"seconds": seconds, "has_nvrtc": has_nvrtc, **og.stats()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
