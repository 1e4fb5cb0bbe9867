"""Calls that have broken other kernel libraries: huge numbers, huge tensors, short inputs."""

import pytest
import torch

import opgraft as og
from oracles import assert_close

interpolate = og.op("""
op interpolate(row[W], at[K]) -> y[K] {
  for k < K {
    let left = int(floor(at[k]))
    y[k] = lerp(row[left] ?? 0, row[left + 1] ?? 0, at[k] - floor(at[k]))
  }
}
""")


def test_coordinates_beyond_32_bits_are_outside(backend):
    row = torch.tensor([2.0, 6], device=backend.device)
    at = torch.tensor([0.5, 3e9, -3e9], device=backend.device)
    gradients = interpolate.grad(row, at)
    assert_close(interpolate(row, at), [4, 0, 0])
    assert_close(gradients["row"], [0.5, 0.5])
    assert_close(gradients["at"], [4, 0, 0])


def test_offsets_past_2_to_the_31(backend):
    # On the host, only the pages that are touched take memory.
    x = torch.empty(2**31 + 1, dtype=torch.float16, device=backend.device)[:: 2**30]
    x.copy_(torch.tensor([1, 2, 4]))
    total = og.op("op total(x[N]) -> y[] { y = sum(x[i] for i < N) }")
    assert total(x).item() == 7


def test_too_few_rows_of_shifts_are_refused(backend):
    x = torch.zeros(2, 3, 1, 1, device=backend.device)
    shift = torch.zeros(1, 1, dtype=torch.int64, device=backend.device)
    with pytest.raises(og.ArgumentError, match=r"(?s)temporal_shift.*\bN\b"):
        og.ops.temporal_shift(x, shift)


@pytest.mark.gpu
def test_outputs_past_2_to_the_31():
    x = torch.ones(1, 256, 2, 2, dtype=torch.float16, device="cuda")
    boxes = torch.tensor([0.0, 0, 2, 2], device="cuda").repeat(171_197, 1)
    batch = torch.zeros(len(boxes), dtype=torch.int64, device="cuda")
    y = og.ops.roi_align(x, boxes, batch, out_h=7, out_w=7, aligned=True)
    assert y.numel() > 2**31
    assert (y.min().item(), y.max().item()) == (1, 1)
