"""`patch` on the detectors of transformers."""

import importlib
import math

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from bench import deformable_detr
from compat_cases import assert_unchanged_by_patch, attention, launches_of, on_each_device


@on_each_device
def test_deformable_detr_has_the_same_loss_and_gradients(device):
    model = deformable_detr.random_model(
        {"embedding_size": 8, "hidden_sizes": [8, 8, 16, 16], "depths": [1] * 4},
        d_model=64,
        num_queries=12,
        **{f"{half}_layers": 2 for half in ("encoder", "decoder")},
        **{f"{half}_ffn_dim": 16 for half in ("encoder", "decoder")},
    )
    # In f64, so that no rounding moves a sample into another cell, or changes the matching.
    model.to(device, torch.float64)
    batch = deformable_detr.random_batch(2, 64, 96, device, torch.float64)

    def step():
        torch.manual_seed(1)
        model.zero_grad()
        launches = [og.stats()["launches"]]
        loss = model(**batch).loss
        launches.append(og.stats()["launches"])
        loss.backward()
        launches.append(og.stats()["launches"])
        gradients = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
        return torch.tensor(launches).diff().tolist(), loss, gradients

    with og.compat.patch():
        (forward, backward), *ours = step()
    launches, *theirs = step()
    assert launches == [0, 0]
    # One call for each of four layers. A patched grid_sample alone would make one for each level.
    assert 4 <= forward < 16
    assert backward >= 4
    assert all(g.any() for name, g in theirs[1].items() if "sampling_offsets.bias" in name)
    assert_close(ours, theirs, rtol=1e-9, atol=1e-9)


def layer_of(model):
    module = importlib.import_module(f"transformers.models.{model}.modeling_{model}")
    return module.MultiScaleDeformableAttention()


def arguments(device="cpu"):
    value, shapes, start, where, weight = (each.detach() for each in attention(device)[0])
    return {
        "value": value.float(),
        "value_spatial_shapes": shapes,
        "value_spatial_shapes_list": shapes.tolist(),
        "level_start_index": start,
        "sampling_locations": where.float(),
        "attention_weights": weight.float(),
        "im2col_step": 64,
    }


def test_a_model_imported_under_patch_is_patched_until_the_end():
    given = arguments()
    with og.compat.patch():
        layer = layer_of("rt_detr")
        assert launches_of(lambda: layer(**given))[0] > 0
    assert launches_of(lambda: layer(**given))[0] == 0


@on_each_device
def test_the_layer_has_the_originals_type_under_autocast(device):
    layer, given = layer_of("deformable_detr"), arguments(device)
    given["value"] = given["value"].bfloat16()
    with torch.autocast(device, torch.bfloat16):
        assert_unchanged_by_patch(lambda: layer(**given), served=True)


@on_each_device
def test_the_layer_gives_the_originals_result_at_a_nan(device):
    layer, given = layer_of("deformable_detr"), arguments(device)
    given["sampling_locations"][0, 0] = math.nan
    assert_unchanged_by_patch(lambda: layer(**given), served=device == "cuda")


@pytest.mark.parametrize("start", [None, torch.tensor([0, 0])])
def test_the_layer_follows_the_list_of_shapes_as_the_original_does(start):
    layer, given = layer_of("deformable_detr"), arguments() | {"level_start_index": start}
    # The original layer calls the patched grid_sample.
    assert_unchanged_by_patch(lambda: layer(**given), served=True)


def test_the_layer_is_compiled_with_our_op_and_exported_without():
    layer, given = layer_of("deformable_detr"), arguments()
    theirs = layer(**given)
    with og.compat.patch():
        compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
        launches, ours = launches_of(lambda: compiled(**given))
        program = torch.export.export(layer, (), given)
    assert launches > 0
    assert "opgraft" not in program.graph_module.code
    assert_close([ours, program.module()(**given)], [theirs, theirs])
