"""docs/tutorial.md: its code runs, and its op does what the kernels that it replaces do."""

import ctypes
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import opgraft as og

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()

# These kernels have no barrier, so the host may run their threads one after another.
CUDA_IN_C = """
#include <math.h>
#define __global__
struct { int x; } blockIdx, blockDim = {1}, threadIdx;
static void atomicAdd(float* address, float term) { *address += term; }
"""


def code(language):
    blocks = re.findall(f"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)
    assert blocks
    return "\n".join(blocks)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """Runs one of the hand-written kernels on NumPy arrays."""
    path = tmp_path_factory.mktemp("tutorial") / "splat.so"
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-lm"]
    subprocess.run(command, input=CUDA_IN_C + code("cuda"), text=True, check=True)
    kernels = ctypes.CDLL(str(path))

    def run(kernel, threads, arrays, sizes):
        for block in range(threads):
            ctypes.c_int.in_dll(kernels, "blockIdx").value = block
            kernels[kernel](*(array.ctypes for array in arrays), *sizes)

    return run


def test_the_op_and_its_gradient_match_the_hand_written_kernels(backend, launch):
    sizes = count, channels, height, width = 200, 3, 5, 7
    random = np.random.default_rng(0)
    values = random.standard_normal((count, channels), np.float32)
    points = random.uniform(-2, [width + 1, height + 1], (count, 2)).astype(np.float32)
    points[:40] = points[:40].round()
    d_image = random.standard_normal((channels, height, width), np.float32)

    image, d_values, d_points = map(np.zeros_like, (d_image, values, points))
    launch("splat_forward", values.size, [values, points, image], sizes)
    launch("splat_backward", values.size, [values, points, d_image, d_values, d_points], sizes)

    ours, pull = og.op(code("og")).pullback(values, points, height=height, width=width)
    gradients = pull(d_image)
    np.testing.assert_allclose(ours, image, atol=1e-5)
    np.testing.assert_allclose(gradients["values"], d_values, atol=1e-5)
    np.testing.assert_allclose(gradients["points"], d_points, atol=1e-5)


def test_without_its_guard_the_op_reports_a_point_off_the_image():
    unguarded = og.op(re.sub(r"if 0 <= row .* \{", "if true {", code("og")))
    with pytest.raises(og.RangeError, match=r"(?s)line 9.*image"):
        unguarded(np.ones((1, 1)), [[0.5, 1.5]], height=2, width=3)


def test_its_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("splat.og").write_text(code("og"))
    exec(code("python"), {})
