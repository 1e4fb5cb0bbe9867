"""The NVRTC that pip put in this environment compiles the catalogue and its gradients."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import opgraft as og

ARCHITECTURES = os.environ["OPGRAFT_TEST_ARCHITECTURES"].split(",")


class Case(NamedTuple):
    op: str
    inputs: str  # Shapes. Those without a type take the one under test.
    outputs: str  # As the gradient takes them: the ints first.
    attributes: tuple[tuple[str, object], ...] = ()


def roi_align(**attributes):
    attributes = (("out_h", 7), ("out_w", 7), *attributes.items())
    return Case("roi_align", "[2,64,50,76] [256,4] i32[256]", "[256,64,7,7]", attributes)


def grid_sample_2d(**attributes):
    shapes = "[2,16,64,64] [2,32,32,2]", "[2,16,32,32]"
    return Case("grid_sample_2d", *shapes, tuple(attributes.items()))


_GROUPED = {**dict.fromkeys(["sum", "mean", "max", "min"], "[4096,8]"), "softmax": "[65536,8]"}

CASES = [
    Case("scale", "[1000000] [1]", "[1000000]"),
    Case("temporal_shift", "[8,8,64,196] i32[8,4]", "[8,8,64,196]"),
    Case("interlace", "[8,8,64,196] [8,4]", "[8,8,64,196]"),
    Case("trilinear", "[4096,8,64] [4096,3]", "[4096,64]"),
    Case("potential", "[8192,3]", "[]"),
    roi_align(sampling_ratio=2),
    roi_align(mode="max"),
    grid_sample_2d(),
    grid_sample_2d(mode="bicubic", padding="reflection"),
    Case("grid_sample_3d", "[2,8,16,16,16] [2,8,8,8,3]", "[2,8,8,8,8]"),
    Case(
        "deform_attention",
        "[2,1700,8,32] i64[4,2] i64[4] [2,300,8,4,4,2] [2,300,8,4,4]",
        "[2,300,256]",
    ),
    Case("hash_grid", "[8192,3] [65536,2] [16] i32[16] i32[17]", "[8192,32]"),
    Case("chamfer", "[2,2048,3] [2,1024,3]", "i64[2,2048] i64[2,1024] [2,2048] [2,1024]"),
    Case("correlation", "[2,64,24,32] [2,64,24,32]", "[2,9,9,24,32]"),
    Case("upfirdn2d", "[2,32,32,32] [4,4]", "[2,32,64,64]", (("up", 2), ("pad0", 2), ("pad1", 1))),
    Case("lfilter", "[64,4800] [3] [3]", "[64,4800]"),
    Case("ctc_loss", "[200,8,128] i32[8,40] i32[8] i32[8]", "f32[8]"),
    Case("rnnt_loss", "[4,100,21,128] i32[4,20] i32[4] i32[4]", "f32[4]"),
    Case("ssim", "[2,3,256,256] [2,3,256,256] [11]", "[2,3,256,256]"),
    Case("deform_conv2d", "[4,64,34,34] [4,18,32,32] [64,64,3,3] [64] [4,9,32,32]", "[4,64,32,32]"),
    Case(
        "neighbourhood_attention",
        "[2,28,28,4,32] [2,28,28,4,32] [2,28,28,4,32] [4,13,13]",
        "[2,28,28,4,32]",
    ),
    Case("soft_dtw", "[16,64,80]", "f32[16]"),
    Case("composite_rays", "[65536] [65536] [65536,3] i32[1025]", "[1024,3] [1024]"),
    Case(
        "blend_gaussians",
        "[1000,2] [1000,3] [1000,3] [1000] i32[5000] i32[65]",
        "[128,128,3] [128,128]",
        (("height", 128), ("width", 128)),
    ),
    Case("farthest_points", "[8,4096,3]", "i64[8,512]", (("count", 512),)),
    Case(
        "ball_query",
        "[8,4096,3] [8,512,3]",
        "i64[8,512,32] i64[8,512]",
        (("radius", 0.2), ("count", 32)),
    ),
    Case("causal_conv1d", "[2,64,256] [64,4] [64] [2,64,3] i32[2,256]", "[2,64,256]"),
    Case(
        "selective_scan",
        "[2,64,256] [2,64,256] [64,16] [2,1,16,256] [2,1,16,256] [64] [2,64,256] [64] [2,64,16]",
        "[2,64,256] [2,64,16]",
    ),
    *(
        Case(f"scatter_{reduce}", "[65536,8] i64[65536]", result, (("size", 4096),))
        for reduce, result in _GROUPED.items()
    ),
    *(
        Case(f"segment_{reduce}", "[65536,8] i64[4097]", result)
        for reduce, result in _GROUPED.items()
    ),
]


def plan(op, shapes, dtype, attributes):
    described = [dtype + shape if shape[0] == "[" else shape for shape in shapes.split()]
    return op.plan(*described, **dict(attributes))


def plans(case, dtype, wrt=None):
    """Forward and backward."""
    op = getattr(og.ops, case.op)
    return (
        plan(op, case.inputs, dtype, case.attributes),
        plan(op.vjp(wrt), f"{case.inputs} {case.outputs}", dtype, case.attributes),
    )


def assert_compiles(plans, architecture):
    for each in plans:
        # Only the assembler knows this number.
        assert re.search(r"[1-9]\d* registers", each.explain(architecture))


def test_every_op_of_the_catalogue_has_a_case():
    assert {case.op for case in CASES} == set(dir(og.ops))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_an_op_and_its_gradient_compile(case, dtype, architecture):
    forward, backward = plans(case, dtype)
    # The gradient of indices is all zero, and has no kernel.
    gives_only_indices = case.op in ("farthest_points", "ball_query")
    assert_compiles([forward] if gives_only_indices else [forward, backward], architecture)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
def test_the_hand_tuned_kernels_compile(dtype, architecture):
    tuned = plans(roi_align(sampling_ratio=0), dtype, wrt=["x"])
    for each in tuned:
        assert "kPatchH" in each.emit(architecture)
    assert_compiles(tuned, architecture)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sums_in_fixed_point_compile(architecture):
    with og.options(deterministic=True):
        assert_compiles(plans(roi_align(mode="max"), "f32"), architecture)


def test_no_toolkit_stands_in():
    assert_compiles([og.ops.scale.plan("f32[7]", "f32[7]")], ARCHITECTURES[0])
    libraries = re.findall(r"/.*libnvrtc.*", Path("/proc/self/maps").read_text())
    assert libraries
    assert all(Path(path).is_relative_to(Path(sys.prefix).resolve()) for path in libraries)
