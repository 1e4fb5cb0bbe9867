"""Sizes that change from call to call cause few compiles."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import opgraft as og

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]

_copies = itertools.count()


def unused(op):
    """The same op, with no kernels in this process."""
    return og.op(f"{op.source}\n# Copy {next(_copies)}\n")


def kernels_loaded():
    return og.stats()["compiles"] + og.stats()["disk_hits"]


def count_compiles(op, calls, **options):
    """Holds each call against the interpreter."""
    before = kernels_loaded()
    for inputs, attributes in calls:
        with og.options(**options):
            actual = op(*inputs, **attributes)
        with og.options(backend="reference"):
            expected = op(*inputs, **attributes)
        results = (actual, expected) if len(op.outputs) > 1 else ([actual], [expected])
        for pair in zip(*results, strict=True):
            assert_allclose(*pair, rtol=1e-4, atol=1e-4)
    return kernels_loaded() - before


@pytest.fixture
def reals():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.random(shape, np.float32)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("backward", [False, True])
def test_a_detector_does_not_stall(device, backward, reals):
    def calls():
        generator = np.random.default_rng(1)
        for count in generator.permutation(200) // 4:
            x = reals(2, 2, *generator.integers(1, 40, 2))
            boxes = np.sort(30 * reals(count, 2, 2), axis=1).reshape(count, 4)
            inputs = [x, boxes, generator.integers(0, 2, count), reals(count, 2, 2, 2)]
            yield inputs[: 3 + backward], {"out_h": 2, "out_w": 2, "sampling_ratio": 1}

    op = unused(og.ops.roi_align)
    assert count_compiles(op.vjp(["x"]) if backward else op, calls(), device=device) <= 4


@pytest.mark.parametrize("device", DEVICES)
def test_leading_dimensions_that_change_and_broadcast(device, reals):
    shapes = itertools.product(range(2, 8), range(17, 40))
    calls = (([reals(rows, n), reals(rows, 1), reals(rows, n)], {}) for rows, n in shapes)
    assert count_compiles(unused(og.ops.scale).vjp(), calls, device=device) <= 5


@pytest.mark.parametrize("device", DEVICES)
def test_misaligned_views_of_arrays_that_change(device, reals):
    total = og.op("op total_of_view(x[H, W]) -> u[] { u += sum(x[i, j] for i < H, j < W) }")
    calls = (([reals(40 + n, 200 + 3 * n)[::-1, 1:-2]], {}) for n in range(40))
    assert count_compiles(total, calls, device=device) <= 6


@pytest.mark.parametrize("device", DEVICES)
def test_deterministic_mode_opens_sizes_at_once(device, reals):
    calls = (([reals(count, 2)], {}) for count in range(17, 60, 2))
    assert count_compiles(unused(og.ops.potential), calls, device=device, deterministic=True) == 1


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("offset", [0, 1])
def test_deterministic_bits_depend_on_no_history(device, offset, reals):
    total = og.op("op total(x[N]) -> u[] { u += sum(x[n] for n < N) }")
    x = (reals(300_000) - 0.5)[offset:]
    results = set()
    for history in [], [70_000], [299_000, 5]:
        op = unused(total)
        with og.options(device=device, deterministic=True):
            for count in history:
                op(x[:count])
            results.add(op(x[:200_001]).tobytes())
    assert len(results) == 1


def test_a_new_process_finds_open_kernels_on_disk_and_logs_why(tmp_path):
    script = (
        "import numpy as np, opgraft as og\n"
        "for n in range(100, 200): og.ops.potential(np.ones((n, 2)))\n"
        "print(og.stats()['compiles'], og.stats()['disk_hits'])"
    )
    settings = {**os.environ, "OPGRAFT_CACHE_DIR": str(tmp_path), "OPGRAFT_LOG": "1"}
    for counts in "2 0", "0 2":
        run = subprocess.run(
            [sys.executable, "-c", script], env=settings, capture_output=True, text=True, check=True
        )
        assert run.stdout.strip() == counts
        assert "N changed from 100 to 101; the kernels will serve" in run.stderr
