"""`op.into`, on the arrays of NumPy, PyTorch and CuPy."""

import tracemalloc

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import opgraft as og
from binding_ops import COPY
from signature_ops import COUNT, WRITE

# Each element of an output reads another element of an input, so a wrong order would show.
MIX = og.op("""
op mix(a[N], b[N]) -> sum[N], gap[N] {
  sum[i] = a[N - 1 - i] + b[i]
  gap[i] = a[i] - 2 * b[N - 1 - i]
}""")


def mix(a, b):
    return a[::-1] + b, a - 2 * b[::-1]


@pytest.fixture(
    params=["numpy", "torch", *(pytest.param(x, marks=pytest.mark.gpu) for x in ("cuda", "cupy"))]
)
def array(request):
    """Makes an array of one library from a NumPy array, with memory of its own."""
    if request.param == "cupy":
        return pytest.importorskip("cupy").array
    if request.param == "numpy":
        return np.array
    return lambda x: torch.tensor(x, device="cpu" if request.param == "torch" else "cuda")


def test_it_fills_and_returns_the_arrays_and_allocates_the_rest(array):
    a, b = np.arange(4.0), np.arange(4.0) ** 2
    gap = array(np.zeros(4))
    results = MIX.into((None, gap), array(a), b=array(b))
    assert results[1] is gap
    assert [y.tolist() for y in results] == [y.tolist() for y in mix(a, b)]
    assert COPY.into(gap, array(b)) is gap


LOW, HIGH, SHIFTED, EVEN, ODD = np.s_[:4], np.s_[4:8], np.s_[2:6], np.s_[0:8:2], np.s_[1:8:2]


@pytest.mark.parametrize(
    ("outputs", "inputs"),
    [
        ((LOW, HIGH), (LOW, HIGH)),
        ((HIGH, LOW), (LOW, HIGH)),
        ((LOW, HIGH), (LOW, LOW)),
        ((LOW, HIGH), (SHIFTED, HIGH)),
        ((EVEN, ODD), (ODD, EVEN)),
        ((EVEN, ODD), (LOW, HIGH)),
    ],
)
def test_the_result_is_as_if_every_input_had_been_read_first(array, outputs, inputs):
    expected = np.arange(9.0) ** 2
    memory = array(expected)
    expected[outputs[0]], expected[outputs[1]] = mix(*(expected[at] for at in inputs))
    MIX.into([memory[at] for at in outputs], *(memory[at] for at in inputs))
    assert memory.tolist() == expected.tolist()


def test_a_token_may_be_a_row_of_its_cache(array):
    cache = array(np.arange(6.0).reshape(3, 2))
    WRITE.into(cache, cache, cache[2], at=0)
    assert cache.tolist() == [[4, 5], [2, 3], [4, 5]]


def test_an_update_into_another_array_starts_from_the_input(array):
    seen, now = array(np.array([5, 0, 1], np.int32)), array(np.full(3, 9, np.int32))
    COUNT.into(now, array(np.zeros(3)), seen, [2, 2])
    assert (seen.tolist(), now.tolist()) == ([5, 0, 1], [5, 0, 3])


def test_an_output_may_have_another_order_and_format(array):
    y = array(np.zeros((3, 2), np.float16))
    COPY.into(y.T, array(np.arange(6.0).reshape(2, 3)))
    assert y.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_with_no_array_among_the_inputs_the_outputs_choose_the_library(array):
    y = array(np.zeros(3, np.float32))
    assert COPY.into(y, [1, 2, 3]).tolist() == [1, 2, 3]
    ramp = og.op("op ramp(; start = 0, n = 3) -> y[n] { y[i] = start + i }")
    assert ramp.into(y, start=5).tolist() == [5, 6, 7]


def test_empty_arrays_share_nothing(array):
    x = array(np.zeros(0))
    assert [y.tolist() for y in MIX.into((x, x), x, x)] == [[], []]


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_it_copies_only_where_it_must():
    cache = np.zeros((4096, 64))
    assert peak_bytes(lambda: WRITE.into(cache, cache, cache[7], at=3)) < cache.nbytes / 100
    even, odd = cache[:, ::2], cache[:, 1::2]
    assert peak_bytes(lambda: COPY.into(even, odd)) < cache.nbytes / 100
    assert peak_bytes(lambda: COPY.into(cache[1:], cache[:-1])) > cache.nbytes / 2


def test_numpy_arrays_that_the_library_cannot_write_go_through_a_copy():
    x = np.arange(4.0)
    COPY.into(x[::-1], x)
    assert x.tolist() == [3, 2, 1, 0]
    swapped, unaligned = x.astype(">f8"), np.zeros(33, np.uint8)[1:].view(np.float64)
    assert MIX.into((swapped, unaligned), swapped, x)[0] is swapped
    assert [swapped.tolist(), unaligned.tolist()] == [y.tolist() for y in mix(x, x)]
    with pytest.raises(og.ArgumentError, match="the outputs sum and gap share memory"):
        MIX.into((swapped, swapped[::-1]), x, x)

    # Its rows lie among each other, but no two elements meet.
    memory = np.zeros(8)
    woven = np.lib.stride_tricks.as_strided(memory, (2, 3), (24, 16))
    COPY.into(woven, np.arange(1.0, 7).reshape(2, 3))
    assert memory.tolist() == [1, 0, 2, 4, 3, 5, 0, 6]


def test_wrong_outputs_are_refused(array):
    x, y = array(np.ones(4)), array(np.ones(6))
    other_library = torch.ones(4) if isinstance(x, np.ndarray) else np.ones(4)
    for outputs, message in [
        (x, r"an array, or None, for each output \(sum, gap\), but got 1"),
        ((None, y), r"output gap must have shape \[4\], but got \[6\]"),
        ((array(np.ones(4, int)), None), "output sum must be .*f32.*, but got i64"),
        ((y[:4], y[2:]), "the outputs sum and gap share memory"),
        ((x, x), "the outputs sum and gap share memory"),
        (([0, 0, 0, 0], None), "output sum must be None or an array of .*, but got list"),
        ((None, other_library), "output gap must be None or an array of the call's library"),
    ]:
        with pytest.raises(og.ArgumentError, match=message):
            MIX.into(outputs, x, x)
    assert x.tolist() == [1] * 4


def test_an_output_that_cannot_hold_the_result_is_refused():
    with pytest.raises(og.ArgumentError, match="output y is read-only"):
        COPY.into(np.frombuffer(bytes(16)), np.ones(2))
    for y in torch.zeros(1).expand(3, 2), torch.zeros(4).unfold(0, 2, 1):
        with pytest.raises(og.ArgumentError, match="output y has elements that share memory"):
            COPY.into(y, torch.ones(3, 2))
    freed = torch.zeros(4)
    freed.untyped_storage().resize_(4)
    with pytest.raises(og.ArgumentError, match="output y has elements outside its storage"):
        COPY.into(freed, torch.ones(4))
    with pytest.raises(og.Error, match="output y must be a strided tensor"):
        COPY.into(torch.ones(4).to_sparse(), torch.ones(4))
    with pytest.raises(og.ArgumentError, match="output y is on meta, but x is on cpu"):
        COPY.into(torch.ones(4, device="meta"), torch.ones(4))


def test_a_lazily_negated_tensor_keeps_its_meaning():
    y = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    COPY.into(y, torch.tensor([5.0, 6.0]))
    assert y.tolist() == COPY.into(torch.zeros(2), y).tolist() == [5, 6]


def test_autograd_knows_of_the_change():
    x, saved = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (x * saved).sum()
    COPY.into(saved, torch.zeros(2))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_what_needs_a_gradient_is_refused():
    parameter, plain = torch.nn.Parameter(torch.ones(2)), torch.zeros(2)
    with pytest.raises(og.ArgumentError, match="output y needs a gradient, and into records none"):
        COPY.into(parameter, plain)
    with pytest.raises(og.ArgumentError, match="input x needs a gradient"):
        COPY.into(plain, parameter)
    with forward_ad.dual_level(), pytest.raises(og.ArgumentError, match="x needs a gradient"):
        COPY.into(plain, forward_ad.make_dual(torch.ones(2), torch.ones(2)))
    with pytest.raises(og.Error, match="into does not work under vmap"):
        torch.vmap(COPY.into)(plain, torch.ones(2))
    with torch.no_grad():
        COPY.into(parameter, plain)
    assert parameter.tolist() == [0, 0]
    with torch.inference_mode():
        assert COPY.into(torch.ones(2), parameter).tolist() == [0, 0]


def test_meta_tensors_are_checked():
    x = torch.ones(4, device="meta")
    assert MIX.into((x, None), x, x)[1].shape == (4,)
    with pytest.raises(og.ArgumentError, match=r"output sum must have shape \[4\]"):
        MIX.into((x[:2], None), x, x)
