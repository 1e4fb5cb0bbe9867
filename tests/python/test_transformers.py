"""`patch` on the detectors of transformers."""

import importlib

import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from bench import deformable_detr


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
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


def test_a_model_imported_under_patch_is_patched_until_the_end():
    with og.compat.patch():
        model = importlib.import_module("transformers.models.rt_detr.modeling_rt_detr")
        layer = model.MultiScaleDeformableAttention
        assert layer.forward.__module__.startswith("opgraft.")
    assert layer.forward.__module__ == model.__name__
