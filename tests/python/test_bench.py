"""The benchmark at a tiny size, where it shows that its peers compute what we do."""

import json
import subprocess
import sys

import pytest
import torch

import opgraft as og
from bench import report
from bench.bars import LevelWithPeer, OfRoof, OnCpu, OverPeer
from bench.measure import Result, measure
from bench.workloads import WORKLOADS, Workload


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_row_agrees_with_its_peers(device, tmp_path, pytestconfig):
    # torch.compile would take minutes, and is given the same formulas as eager mode.
    peers = {"eager", "jax", "torchvision", "embedding"}
    command = [sys.executable, "-m", "bench", "--device", device, "--peers", ",".join(peers)]
    command += ["--shrink", "2048", "--repeats", "1", "--json", tmp_path / "run.json"]
    table = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)

    rows = json.loads((tmp_path / "run.json").read_text())["rows"]
    for name, workload in WORKLOADS.items():
        assert f"\n| {name} | " in table
        assert set(rows[name]["peers"]) == peers & set(workload.peers)


def test_a_wrong_result_is_not_timed():
    wrong = og.op("op scale(x[...], a[...]) -> y[...] { y = stop_gradient(a) * x + 0 * a }")
    workload = Workload(wrong, lambda _: (torch.randn(9), torch.ones(1)), OfRoof(0.9))
    with pytest.raises(AssertionError, match="gradient 2 is off by 1 of its norm"):
        measure(workload, peers=[], device="cpu", shrink=1, repeats=1, bandwidth=1)


def result(ours, **peers):
    return Result(ours, peers, {}, roof=(90, 180), scratch=(0, 9e6), scratch_limit=(8e6, 8e6))


@pytest.mark.parametrize(
    ("bar", "measured", "met"),
    [
        (OfRoof(0.85), result((100, 200), eager=(95, 400)), True),
        (OfRoof(0.85), result((100, 220), eager=(95, 400)), False),
        (OfRoof(0.8), result((104, 200), eager=(95, 400)), False),
        (OfRoof(0.85), result((100, 200)), None),
        (OverPeer(3), result((100, 200), eager=(900, 700), jax=(200, 900)), True),
        (OverPeer(3), result((100, 200), eager=(900, 600), jax=(200, 900)), False),
        (OverPeer(3), result((160, 200), eager=(150, 5000)), False),
        (LevelWithPeer(0.8), result((110, 200), eager=(95, 201)), True),
        (LevelWithPeer(0.8), result((110, 200), eager=(95, 199)), False),
        (LevelWithPeer(0.8), result((115, 200), eager=(500, 500)), False),
        (LevelWithPeer(), result((500, 500), eager=(500, 500)), True),
        (OnCpu(), result((100, 200), eager=(300, 600), compile=(100, 190)), True),
        (OnCpu(), result((100, 200), eager=(300, 500), compile=(100, 190)), False),
    ],
)
def test_bars(bar, measured, met):
    assert bar.met(measured) is met


def test_a_row_takes_the_best_peer_of_each_direction():
    measured = result((100e-6, 200e-6), eager=(900e-6, 700e-6), jax=(200e-6, 900e-6))
    cells = report.row("name", measured, OverPeer(4)).strip("| ").split(" | ")
    row = dict(zip(report.COLUMNS, cells, strict=True))
    assert (row["best peer"], row["which"], row["x peer"]) == ("200 / 700", "jax / eager", "3.00")
    assert (row["met"], row["scratch MB"]) == ("**no**", "0.0 / 9.0 **over**")
