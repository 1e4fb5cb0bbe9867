"""The published test vectors of mmcv and ONNX, where they lie beside the checkout."""

import json
from pathlib import Path

import numpy as np
import pytest

import opgraft as og

VECTORS = Path(__file__).resolve().parents[3] / "shared" / "vectors"


def cases(file_name):
    path = VECTORS / file_name
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{path} is absent"))]
    return [pytest.param(case, id=case["name"]) for case in json.loads(path.read_text())["cases"]]


def array(entry, dtype=np.float32):
    return np.array(entry["data"], dtype).reshape(entry["shape"])


def assert_reproduces(case, op, *other_inputs, rtol=0, **attributes):
    y, pull = op.pullback(array(case["inputs"]["x"]), *other_inputs, **attributes)
    tolerance = {"rtol": rtol, "atol": case["atol"]}
    np.testing.assert_allclose(y, array(case["outputs"]["y"]), **tolerance)
    if "input_grads" in case:
        gradient = pull(array(case["output_grads"]["y"]), wrt=["x"])["x"]
        np.testing.assert_allclose(gradient, array(case["input_grads"]["x"]), **tolerance)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("case", cases("mmcv_roi_align.json") + cases("onnx_roialign.json"))
def test_roi_align(case):
    rois = array(case["inputs"]["rois"])
    attributes = dict(case["attrs"])
    attributes["out_h"], attributes["out_w"] = attributes.pop("output_size")
    assert_reproduces(case, og.ops.roi_align, rois[:, 1:], rois[:, 0].astype(int), **attributes)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("case", cases("mmcv_tin_shift.json"))
def test_temporal_shift(case):
    shift = array(case["inputs"]["shift"], np.int32)
    # mmcv gives these inputs to eight digits, and the outputs to only five.
    assert_reproduces(case, og.ops.temporal_shift, shift, rtol=5e-5)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("case", cases("onnx_gridsample.json"))
def test_grid_sample(case):
    grid, attributes = array(case["inputs"]["grid"]), dict(case["attrs"])
    attributes["padding"] = attributes.pop("padding_mode")
    op = og.ops.grid_sample_2d if grid.shape[-1] == 2 else og.ops.grid_sample_3d
    assert_reproduces(case, op, grid, **attributes)
