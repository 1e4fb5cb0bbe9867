"""The tool that fits the cost model, on made-up times for a GPU and real ones for the CPU."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bench import ops
from bench.fit import library, optimise, report, times
from bench.fit.regret import regrets
from bench.fit.samples import timed_kernels

TARGET = (
    "cuda architecture 90 processors 132 threads_per_processor 2048 blocks_per_processor 32 "
    "registers_per_processor 65536 shared_bytes_per_processor 233472 l2_bytes 52428800"
)


@pytest.fixture(scope="module")
def today():
    return library.fitted_numbers(TARGET)


def values(numbers):
    return np.array(list(numbers.values()))


def made_up_row(op, rows, width, numbers):
    """Its times are the prices under `numbers`, at 1.7 GHz."""
    matrix = f"f32 {rows} {width} {width} 1"
    recipe, call = op.__getstate__(), f"input {matrix}; output {matrix}"
    scheduled = library.ScheduledCall(recipe, call, TARGET)
    (kernel,) = scheduled.cycles_by_kernel
    placements = scheduled.candidates(kernel, 32)
    prices = library.PriceList(scheduled, kernel, placements).prices(values(numbers))
    timed = times.TimedCall(
        recipe, call, {kernel: dict(zip(placements, prices / 1700, strict=True))}
    )
    return times.TimedRow(f"{op.name}-{width}", "speed", op.name, "made up", TARGET, [timed])


def with_kernels(row, microseconds):
    return replace(row, calls=[replace(row.calls[0], microseconds=microseconds)])


def run(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_fit_recovers_the_numbers_that_made_the_times(today):
    truth = today | {"cycles_per_line": 4 * today["cycles_per_line"]}
    shapes = (16384, 4096), (2**19, 128), (2**21, 12)
    rows = [made_up_row(op, *shape, truth) for op in (ops.softmax, ops.stencil) for shape in shapes]
    kernels, skipped = timed_kernels(rows)
    assert not skipped
    fitted = optimise.fit(kernels, values(today), caution=1e-5)
    found = dict(zip(today, fitted, strict=True))
    # The fit does not know the clock's rate, so it can recover only a cost relative to another.
    fitted_cost, true_cost = (
        numbers["cycles_per_line"] * numbers["memory_bytes_per_cycle"] for numbers in (found, truth)
    )
    assert fitted_cost == pytest.approx(true_cost, rel=0.25)
    assert found["cycles_per_atomic_sector"] == today["cycles_per_atomic_sector"]  # None adds.
    assert max(each.ratio for each in regrets(kernels, values(today)).values()) > 1.05
    assert max(each.ratio for each in regrets(kernels, fitted).values()) < 1.01


def test_regret_is_the_chosen_time_over_the_best_of_all_the_kernels_of_a_row(today):
    row = made_up_row(ops.softmax, 16384, 4096, today)
    ((kernel, timed),) = row.calls[0].microseconds.items()
    chosen, runner_up, dearest = next(iter(timed)), list(timed)[1], max(timed, key=timed.get)
    rows = [
        with_kernels(row, {kernel: {runner_up: 10, chosen: 30}}),
        with_kernels(row, {kernel: {chosen: 70, runner_up: 90}}),
        replace(with_kernels(row, {kernel: {dearest: 10, runner_up: 50}}), name="untimed"),
    ]
    table = report.regret_table({"before": regrets(timed_kernels(rows)[0], values(today))})
    assert [line.split() for line in table.splitlines()] == [
        ["before"],
        ["softmax-4096", "1.250"],
        ["untimed", "5.000~"],
        ["geometric", "mean", "2.500"],
        ["worst", "5.000"],
    ]


def test_samples_that_no_longer_apply_are_skipped_and_counted(today):
    row = made_up_row(ops.softmax, 64, 4096, today)
    ((kernel, timed),) = row.calls[0].microseconds.items()
    legal, spreads_a_fold = "128 0p 1t128", "128 0p 1p"
    stale = with_kernels(row, {kernel: {legal: 1, spreads_a_fold: 2}, "gone": {legal: 1, "1": 2}})
    unbound = replace(row, calls=[replace(row.calls[0], call="input f32 64 1")])
    kernels, skipped = timed_kernels([stale, unbound])
    assert [each.placements for each in kernels] == [[legal]]
    assert skipped == {
        "their placement is no longer legal": 1,
        "the compiler no longer makes their kernel": 2,
        "the call no longer compiles (softmax no longer has 0 outputs)": len(timed),
    }
    with pytest.raises(library.LibraryError, match="cannot read the placement '128 0p 1x4'"):
        timed_kernels([with_kernels(row, {kernel: {"128 0p 1x4": 1}})])


def test_held_out_rows_are_reported_but_not_fitted_to(today, tmp_path, pytestconfig):
    path = tmp_path / "times.jsonl"
    times.append(path, made_up_row(ops.softmax, 4096, 128, today))
    alone = run("bench.fit", path, cwd=pytestconfig.rootpath)
    misleading = made_up_row(ops.stencil, 4096, 128, today | {"cycles_per_block": 2000})
    times.append(path, replace(misleading, section="held-out"))
    fitted, held_out = run("bench.fit", path, cwd=pytestconfig.rootpath).split("rows of held-out")
    assert "          .cycles_per_block = " in alone
    assert alone.split("\n", 1)[1] in fitted
    assert "stencil-128" in held_out
    assert "stencil-128" not in fitted


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_row_is_collected_once_and_can_be_priced_again(device, tmp_path, pytestconfig):
    path = tmp_path / "times.jsonl"
    options = f"rmsnorm --device {device} --shrink 64 --candidates 3 --row-seconds 600 --jobs 2"
    collect = "bench.fit.collect", path, *options.split()
    assert "rmsnorm: " in run(*collect, cwd=pytestconfig.rootpath)
    assert run(*collect, cwd=pytestconfig.rootpath) == ""
    (row,) = times.read(path)
    assert ["vjp" in call.recipe or "resume" in call.recipe for call in row.calls] == [False, True]
    kernels, skipped = timed_kernels([row])
    assert not skipped
    numbers = values(library.fitted_numbers(row.target))
    for kernel in kernels:
        assert len(kernel.placements) == 3
        assert kernel.microseconds.min() > 1
        assert kernel.price_list.choice(numbers) in kernel.placements
