"""Generated kernels on a GPU, for tensors of more than 2^31 elements."""

import pytest
import torch

import opgraft as og

pytestmark = pytest.mark.gpu

DEVICE = "cuda"
WIDTH = 1024
COUNT = 2**31 + 3 * WIDTH
MARKS = [5, 2**31 - 1, 2**31, COUNT - 2]


@pytest.fixture
def x():
    """Ones, but for 2, 3, 4 and 5 at the marks."""
    if torch.cuda.mem_get_info()[1] < 22e9:
        pytest.skip("needs a GPU of 24 GB")
    values = torch.ones(COUNT, dtype=torch.float16, device=DEVICE)
    values[MARKS] = torch.tensor([2, 3, 4, 5]).to(values)
    yield values
    del values
    torch.cuda.empty_cache()


def assert_marked(flat, marked, elsewhere):
    assert flat[MARKS].tolist() == marked
    flat[MARKS] = elsewhere
    assert (flat.min().item(), flat.max().item()) == (elsewhere, elsewhere)


def test_one_axis_that_grows_past_32_bits(x):
    double = og.op("op double(x[N]) -> y like x { y[i] = 2 * x[i] }")
    for count in 2**29, 2**29 + WIDTH:  # The size becomes an argument of the kernels.
        assert double(x[:count])[5] == 4
    assert_marked(double(x), [4, 6, 8, 10], 2)


def test_folds_along_one_axis(x):
    survey = og.op("""
    op survey(x[N]) -> top[], ones[]: int, excess[] {
      top = max(x[i] for i < N)
      ones = sum(1 for i < N if x[i] == 1)
      excess = sum(x[i] - 1 for i < N)
    }""")
    assert [each.item() for each in survey(x)] == [5, COUNT - 4, 10]


def test_the_longest_search(x):
    search = og.op("op search(x[N]) -> top[]: int { top = argmax(x[i] for i < N) }")
    longest = 2**31 - 1
    assert search(x[-longest:]) == longest - 2
    with pytest.raises(og.ArgumentError, match=f"may have at most {longest} terms"):
        search(x)


@pytest.mark.parametrize("transposed", [False, True])
def test_rows_and_their_gradients(x, transposed):
    axes, element = ("C, R", "c, r") if transposed else ("R, C", "r, c")
    weigh = og.op(f"op weigh(x[{axes}], w[C]) -> y like x {{ y[{element}] = x[{element}] * w[c] }}")
    turn = torch.t if transposed else torch.detach
    rows, w = turn(x.view(-1, WIDTH)), torch.full((WIDTH,), 2.0, device=DEVICE)
    assert_marked(turn(weigh(rows, w)).view(-1), [4, 6, 8, 10], 2)

    d_x, d_w = weigh.vjp()(rows, w, rows)
    assert_marked(turn(d_x).view(-1), [4, 6, 8, 10], 2)
    squares = [COUNT // WIDTH] * WIDTH
    for value, mark in enumerate(MARKS, 2):
        squares[mark % WIDTH] += value**2 - 1
    assert d_w.tolist() == squares


def test_reads_and_writes_at_computed_indices(x):
    gather = og.op("op gather(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }")
    with pytest.raises(og.RangeError, match=f"index {COUNT} .* whose size is {COUNT}"):
        gather(x, [COUNT]), og.check()
    picked = gather(x, MARKS)
    assert picked.tolist() == [2, 3, 4, 5]
    assert_marked(gather.vjp()(x, MARKS, picked), [2, 3, 4, 5], 0)
