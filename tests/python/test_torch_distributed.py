"""Several processes, on PyTorch's own engine."""

import os
import subprocess
import sys

import torch

import train_in_parallel
from train_in_parallel import Model, train


def test_two_processes_get_the_gradients_of_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    # Port 0 is any free one.
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # Both processes find the cache empty, and fill it at once.
    environment = {"GLOO_SOCKET_IFNAME": "lo", "OPGRAFT_CACHE_DIR": str(tmp_path / "cache")}
    command = [*torchrun, *loopback, train_in_parallel.__file__, tmp_path]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=300)

    expected = train(Model(lambda x, alpha: x + torch.sin(alpha * x) ** 2 / alpha))
    for rank in 0, 1:
        histories, launches = torch.load(tmp_path / f"{rank}.pt", weights_only=True)
        torch.testing.assert_close(histories, [expected, expected])
        assert launches >= 2 * 2 * len(expected)
