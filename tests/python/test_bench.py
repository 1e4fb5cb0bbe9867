"""The benchmark at a tiny size, where it shows that its peers compute what we do."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch

import opgraft as og
from bench import processes, splatting, survey, tables
from bench.bars import LevelWithPeer, NoCliff, OfRoof, OnCpu, OverBest, OverOriginal, OverPeer
from bench.cliffs import CLIFFS
from bench.dense import DENSE
from bench.graphs import GRAPHS
from bench.measure import measure
from bench.ordered_loops import ORDERED_LOOPS
from bench.processes import Job
from bench.products import PRODUCTS
from bench.results import Figure, Row
from bench.run import Run
from bench.sections import SECTIONS
from bench.settings import Settings
from bench.show import show
from bench.workloads import WORKLOADS, Workload


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_row_agrees_with_its_peers(device, tmp_path, pytestconfig):
    # torch.compile would take minutes, and is given the same formulas as eager mode.
    peers = {"eager", "jax", "torchvision", "embedding", "cdist", "grid_sample", "ctc_loss"}
    peers |= {"sparse"}
    others = ["stencil/*", "host-time", "launch", "gather/deterministic", "energy", "gradient-of-a"]
    others += ["shift/column-major"]
    command = [sys.executable, "-m", "bench", "--device", device, "--peers", ",".join(peers)]
    rows = [*WORKLOADS, *ORDERED_LOOPS, *GRAPHS, *DENSE, *PRODUCTS, *others]
    command += ["--rows", ",".join(rows), "--jobs", "0"]
    command += ["--shrink", "2048", "--repeats", "1", "--json", tmp_path / "run.json"]
    printed = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)

    run = Run.load(tmp_path / "run.json")
    assert printed == tables.markdown(run) + "\n"
    assert "\n| stencil/transposed | " in printed
    assert "\n| shift backward, column-major, axes reversed | " in printed
    sections = {
        "speed": WORKLOADS,
        "ordered-loops": ORDERED_LOOPS,
        "graphs": GRAPHS,
        "dense": DENSE,
        "products": PRODUCTS,
    }
    for section, workloads in sections.items():
        for name, workload in workloads.items():
            assert set(run.sections[section][name].peers) == peers & set(workload.peers)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", [*survey.TUNED_ON, *survey.HELD_OUT])
def test_a_row_of_the_survey_agrees_with_its_peer(name, device):
    workload = (survey.TUNED_ON | survey.HELD_OUT)[name]
    settings = Settings(device, peers=("eager",), shrink=2048, repeats=1, bandwidth=1)
    assert set(measure(workload, settings).peers) == {"eager"}


def test_each_half_of_the_survey_has_half_of_every_family():
    for half in (survey.TUNED_ON, survey.HELD_OUT):
        ops = {workload.op.name for workload in half.values()}
        for family in survey.FAMILIES:
            assert 2 * sum(workload.op.name in ops for workload in family) == len(family)


def test_no_two_sections_share_a_name():
    names = [name for section in SECTIONS.values() for name in section]
    assert len(names) == len(set(names))


def test_the_splatting_scene_lists_every_gaussian_that_shows(capsys):
    *reals, order, start = splatting.scene(30, height=40, width=50)
    view = {"height": 40, "width": 50}
    everyone = torch.arange(30).repeat(12), 30 * torch.arange(13)
    listed, _ = og.ops.blend_gaussians(*reals, order, start, **view)
    # Past three deviations a Gaussian still has a hundredth of its weight.
    assert (listed - og.ops.blend_gaussians(*reals, *everyone, **view)[0]).abs().max() < 0.03
    splatting.main(["--device=cpu", "--gaussians=30", "--height=40", "--width=50", "--repeats=1"])
    assert "| opgraft | " in capsys.readouterr().out


def test_a_wrong_result_is_not_timed():
    wrong = og.op("op scale(x[...], a[...]) -> y[...] { y = stop_gradient(a) * x + 0 * a }")
    workload = Workload(wrong, lambda _: (torch.randn(9), torch.ones(1)), OfRoof(0.9))
    with pytest.raises(
        AssertionError, match="result 3 of the outputs and gradients is off by 1 of its norm"
    ):
        measure(workload, Settings("cpu", peers=(), shrink=1, repeats=1, bandwidth=1))


@pytest.mark.parametrize("name", CLIFFS)
def test_a_cliff_is_as_awkward_as_its_name_says(name):
    x, *_ = CLIFFS[name].inputs(2048)
    is_so = {
        "odd": x.shape[0] % 2 == 1 and x.shape[-1] % 4 != 0,
        "misaligned": x.data_ptr() % 16 != 0,
        "transposed": x.stride(-1) > 1 and x.stride(-2) == 1,
    }
    assert is_so[name.partition("/")[2]]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_failure_loses_no_other_result():
    runs = {
        "raises": lambda: 1 / 0,
        "one": lambda: 1,
        "dies": lambda: os._exit(3),
        "two": lambda: 2,
    }
    jobs = [Job(name, run, op=name) for name, run in runs.items()]
    assert [str(outcome) for _, outcome, _ in processes.one_by_one(jobs)] == [
        "ZeroDivisionError: division by zero",
        "1",
        "its process ended with status 3",
        "2",
    ]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_nothing_is_timed_until_every_process_has_started_up(tmp_path):
    def slowly(name):
        return lambda: time.sleep(0.1) or (tmp_path / name).touch()

    def files():
        return {path.name for path in tmp_path.iterdir()}

    jobs = [Job("first", files), Job("second", files, start_up=slowly("imports"))]
    ahead = [Job("fails", lambda: 1 / 0, "a"), Job("compiles", slowly("kernels"), "b")]
    outcomes = [outcome for _, outcome, _ in processes.one_by_one(jobs, ahead)]
    assert outcomes == [{"imports", "kernels"}] * 2


def test_no_process_calls_an_op_twice():
    ops = {"a1": "a", "a2": "a", "alone": None, "b1": "b", "c1": "c", "b2": "b"}
    batches = processes.batches([Job(name, print, op) for name, op in ops.items()])
    names = [[job.name for job in batch] for batch in batches]
    assert names == [["a1", "b1", "c1"], ["a2", "b2"], ["alone"]]


def row(ours, **peers):
    return Row(ours, peers, roof=(90, 180), scratch=(0, 9e6), scratch_limit=(8e6, 8e6))


@pytest.mark.parametrize(
    ("bar", "measured", "met"),
    [
        (OfRoof(0.85), row((100, 200), eager=(95, 400)), True),
        (OfRoof(0.85), row((100, 220), eager=(95, 400)), False),
        (OfRoof(0.8), row((104, 200), eager=(95, 400)), False),
        (OfRoof(0.85), row((100, 200)), None),
        (OverPeer(3), row((100, 200), eager=(900, 700), jax=(200, 900)), True),
        (OverPeer(3), row((100, 200), eager=(900, 600), jax=(200, 900)), False),
        (OverPeer(3), row((160, 200), eager=(150, 5000)), False),
        (OverBest(3), row((160, 200), eager=(150, 5000)), True),
        (OverBest(3), row((100, 200), eager=(900, 600), jax=(200, 900)), False),
        (OverOriginal(2, "eager"), row((100, 200), eager=(90, 510), compile=(50, 50)), True),
        (OverOriginal(2, "eager"), row((100, 200), eager=(90, 500)), False),
        (OverOriginal(2, "mamba_ssm"), row((100, 200), eager=(900, 900)), None),
        (LevelWithPeer(0.8), row((110, 200), eager=(95, 201)), True),
        (LevelWithPeer(0.8), row((110, 200), eager=(95, 199)), False),
        (LevelWithPeer(0.8), row((115, 200), eager=(500, 500)), False),
        (LevelWithPeer(), row((500, 500), eager=(500, 500)), True),
        (NoCliff(0.6), row((140, 290)), True),
        (NoCliff(0.6), row((100, 310)), False),
        (OnCpu(), row((100, 200), eager=(300, 600), compile=(100, 190)), True),
        (OnCpu(), row((100, 200), eager=(300, 500), compile=(100, 190)), False),
    ],
)
def test_bars(bar, measured, met):
    assert bar.met(measured) is met


def test_a_row_takes_the_best_peer_of_each_direction():
    measured = row((100e-6, 200e-6), eager=(900e-6, 700e-6), jax=(200e-6, 900e-6))
    (cells,) = tables.cells("name", replace(measured, met=False), goals=True)
    assert [cells["best peer"], cells["which"]] == ["200 / 700", "jax / eager"]
    assert [cells["x peer"], cells["met"]] == ["3.00", "**no**"]
    assert cells["scratch MB"] == "0.0 / 9.0 **over**"


def test_a_figure_is_held_to_a_limit_or_to_a_multiple_of_its_peer():
    figures = [
        Figure("call", 16e-6, "µs", "mul", 10e-6, at_most=1.5),
        Figure("plan", 25e-6, "µs", at_most=30e-6),
        Figure("compiles", 1, at_most=0),
    ]
    assert [tables.line(cells.values()) for cells in tables.cells("name", figures, True)] == [
        "| call | 16 µs | mul: 10 µs | 1.60 | 1.5x | **no** |",
        "| plan | 25 µs | - | - | 30 µs | yes |",
        "| compiles | 1 | - | - | 0 | **no** |",
    ]


def test_goals_are_printed_only_on_request():
    speed = {"name": replace(row((100, 200), eager=(500, 1000)), bar="3x peer", met=True)}
    overheads = {"plan": [Figure("plan", 25e-6, "µs", at_most=30e-6)]}
    run = Run("cuda", "A card", {}, 1, 1, sections={"speed": speed, "overheads": overheads})
    for column in ("| bar |", "| at most |", "| met |"):
        assert column not in tables.markdown(run)
        assert column in tables.markdown(run, goals=True)


def test_a_half_of_the_survey_ends_with_its_mean():
    rows = {
        "ahead": row((100, 200), eager=(800, 1600)),
        "behind": row((100, 200), eager=(50, 100)),
        "alone": row((100, 200)),
    }

    def printed(**sections):
        return tables.markdown(Run("cuda", "A card", {}, 1, 1, sections=sections))

    summary = "|\n\nGeometric mean of x peer: 2.00. Under 0.9: 1 of 2."
    assert printed(**{"held-out": rows}).endswith(summary)
    assert "mean" not in printed(speed=rows, **{"held-out": {"alone": rows["alone"]}})


def test_the_same_run_draws_the_same_chart(tmp_path):
    rows = {"fast": row((100, 200), eager=(500, 1000)), "alone": row((100, 200)), "failed": None}
    run = Run("cuda", "A card", {}, bandwidth=1, shrink=1, sections={"speed": rows})
    for name in ("first.svg", "second.svg"):
        show(run, tmp_path / name)
    drawn = (tmp_path / "first.svg").read_text()
    assert drawn == (tmp_path / "second.svg").read_text()
    assert all(f">{text}<" in drawn for text in ("fast", "alone", "5.0x", "A card"))
    assert "failed" not in drawn
