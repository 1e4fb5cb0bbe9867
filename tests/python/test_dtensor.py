"""Ops on DTensors give what they give in one process, and gather only where they must.

Processes are slow to start, so one set of them runs this file, and in it all the cases.
"""

import contextlib
import datetime
import functools
import os
import subprocess
import sys

import pytest
import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, parallel

import opgraft as og
from opgraft._frameworks.torch import private
from sharded_ops import (
    ADD,
    COUNTS,
    MIXED,
    NOISY,
    NORM,
    NUMBERED,
    SMALL_COUNT,
    SNAKE,
    SPREAD,
    TOTAL,
    check_report,
    manual_examples,
    outputs_of,
    run_cases,
)

WHOLE, ROWS, COLUMNS = Replicate(), Shard(0), Shard(1)
CASES = {"pair": {}, "slow pair": {}, "four": {}}


def case(group):
    return lambda function: CASES[group].setdefault(function.__name__, function)


def line():
    return init_device_mesh("cpu", (distributed.get_world_size(),))


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def spread(tensor, mesh, *placements):
    return distribute_tensor(tensor.detach().clone(), mesh, placements)


@contextlib.contextmanager
def collectives():
    """Gives a set, which afterwards holds those that ran."""
    names = set()
    with torch.autograd.profiler.profile() as profile:
        yield names
    events = (event.name.partition("::") for event in profile.function_events)
    names |= {name for space, _, name in events if space == "_c10d_functional"}
    names -= {"wait_tensor", "_wrap_tensor_autograd"}


def assert_same(ours, expected):
    torch.testing.assert_close([x.full_tensor() for x in ours], list(expected))


def derivatives(function, inputs, order):
    """The outputs, their gradients, and the gradients of those."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    results = latest = outputs_of(function(*inputs))
    for step in range(order):
        # A vector may be a partial sum, and as a cotangent that would take a collective.
        cotangents = [torch.ones_like(y) if y.ndim == 1 else y.detach() for y in latest]
        found = torch.autograd.grad(
            latest, inputs, cotangents, create_graph=step < order - 1, allow_unused=True
        )
        latest = [x for x in found if x is not None]
        results = results + latest
    return results


def compare(op, mesh, x_placements, w_placements, shape=(6, 4), order=1, through=lambda f: f):
    """Gives the placements of the results, and the collectives that it took."""
    x, w = random(*shape), random(shape[-1])
    sharded = spread(x, mesh, *x_placements), spread(w, mesh, *w_placements)
    with collectives() as names:
        ours = derivatives(through(op), sharded, order)
    assert_same(ours, derivatives(op, (x, w), order))
    return [y.placements[0] if mesh.ndim == 1 else y.placements for y in ours], names


def compiled(backend, **options):
    torch.compiler.reset()
    return lambda op: torch.compile(lambda *x: op(*x), backend=backend, fullgraph=True, **options)


def without_copies(x, w):
    return MIXED(x, w)[:2]


@case("pair")
def rows_need_no_collective():
    for op in NORM, SNAKE, ADD:
        assert compare(op, line(), [ROWS], [WHOLE]) == ([ROWS, ROWS, Partial()], set())


@case("pair")
def compiled_kernels_take_the_pieces():
    with og.options(backend="compiled"):
        assert compare(NORM, line(), [ROWS], [WHOLE])[1] == set()


@case("pair")
def columns_need_no_collective():
    for w in ROWS, WHOLE:
        assert compare(SNAKE, line(), [COLUMNS], [w]) == ([COLUMNS, COLUMNS, ROWS], set())


@case("pair")
def a_leading_axis_is_cut():
    assert compare(NORM, line(), [ROWS], [WHOLE], (2, 3, 4)) == ([ROWS, ROWS, Partial()], set())


@case("pair")
def other_cuts_are_gathered():
    for op, x in (NORM, COLUMNS), (NUMBERED, ROWS), (NOISY, ROWS):
        placements, names = compare(op, line(), [x], [WHOLE])
        assert (placements[0], names) == (WHOLE, {"all_gather_into_tensor"})


@case("pair")
def the_smaller_input_is_the_one_that_moves():
    placements, names = compare(SNAKE, line(), [ROWS], [ROWS], (64, 4))
    assert (placements[0], names) == (ROWS, {"all_gather_into_tensor"})


@case("pair")
def shards_may_be_uneven_or_empty():
    for op in NORM, ADD, without_copies:
        for rows in 5, 1:
            assert compare(op, line(), [ROWS], [WHOLE], (rows, 4))[1] == set()


@case("pair")
def outputs_are_sums_pieces_and_copies():
    placements, names = compare(MIXED, line(), [ROWS], [WHOLE], order=0)
    assert (placements, names) == ([Partial(), ROWS, WHOLE], set())
    # Every piece would add the copy's share of the gradient again.
    assert "all_gather_into_tensor" in compare(MIXED, line(), [ROWS], [WHOLE])[1]


@case("pair")
def second_derivatives_are_cut_too():
    for op in NORM, SNAKE:
        assert compare(op, line(), [ROWS], [WHOLE], order=2)[1] == set()


@case("pair")
def an_input_that_is_not_read_gives_the_shape_of_its_piece():
    placements, names = compare(SPREAD, line(), [ROWS], [WHOLE], (5, 4))
    assert (placements[0], placements[-1], names) == (ROWS, Partial(), set())


@case("pair")
def a_partial_input_is_added_up_first():
    mesh, x, w = line(), random(2, 6, 4), random(4)
    terms = DTensor.from_local(x[mesh.get_local_rank()], mesh, [Partial()])
    for placement in WHOLE, ROWS:
        ours = derivatives(SNAKE, (terms, spread(w, mesh, placement)), 1)
        assert_same(ours, derivatives(SNAKE, (x.sum(0), w), 1))


@case("pair")
def a_gradient_reads_the_pieces_of_int_tensors():
    def nearest(a, b):
        return og.ops.chamfer(a, b)[0]

    def by_index(index):
        return lambda x: og.ops.scatter_sum(x, index, size=3)

    a, b, index = random(3, 4, 2), random(3, 5, 2), torch.tensor([2, 0, 2, 1, 0])
    pieces = [spread(each, line(), ROWS) for each in (a, b, b[0], index)]
    with collectives() as names:
        ours = derivatives(nearest, pieces[:2], 1)
    assert names == set()
    assert_same(ours, derivatives(nearest, (a, b), 1))
    ours = derivatives(by_index(pieces[3]), pieces[2:3], 1)
    assert [each.placements for each in ours] == [(Partial(),), (ROWS,)]
    assert_same(ours, derivatives(by_index(index), [b[0]], 1))


@case("pair")
def in_inference_mode():
    with torch.inference_mode():
        assert compare(NORM, line(), [ROWS], [WHOLE], order=0) == ([ROWS], set())


@case("pair")
def ints_add_up_and_narrow_ones_are_gathered():
    mesh, x = line(), random(7, 4)
    positive, signs = COUNTS(spread(x, mesh, ROWS))
    assert positive.placements + signs.placements == (Partial(), ROWS)
    assert_same([positive, signs], [(x > 0).sum(0), x > 0])
    # Each half would fit.
    with pytest.raises(og.RangeError, match="200"):
        SMALL_COUNT(spread(torch.ones(200), mesh, ROWS))


@case("pair")
def halves_add_up_in_their_own_type():
    for dtype in torch.float16, torch.bfloat16:
        total = TOTAL(spread(torch.arange(9, dtype=dtype), line(), ROWS))
        assert total.placements == (Partial(),)
        assert_same([total], [torch.tensor(36, dtype=dtype)])


@case("pair")
def calls_that_differ_only_in_their_attributes_are_told_apart():
    repeat = og.op("op repeat(x[R]; n = 1, k = 1.0) -> y[R, n] { y[r, i] = k * x[r] }")
    x = random(6)
    for n, k in (1, 1.0), (3, 1.0), (3, 2.0):
        assert_same([repeat(spread(x, line(), ROWS), n=n, k=k)], [k * x[:, None].expand(6, n)])


@case("pair")
def numbers_and_lists_are_replicated_and_plain_tensors_refused():
    x, w = random(6, 4), random(4)
    rows = spread(x, line(), ROWS)
    assert_same([og.ops.scale(rows, 2.0), og.ops.scale(rows, w[0])], [2 * x, w[0] * x])
    assert_same([og.ops.scale(rows, w.tolist())], [w * x])
    with pytest.raises(RuntimeError, match=r"mixed torch\.Tensor and DTensor"):
        og.ops.scale(rows, w)


@case("pair")
def two_meshes_are_refused():
    other = init_device_mesh("cpu", (2,), mesh_dim_names=("other",))
    with pytest.raises(RuntimeError, match="the DTensors of a call must be on one mesh"):
        SNAKE(spread(random(6, 4), line(), ROWS), spread(random(4), other, WHOLE))


@case("pair")
def a_pytorch_without_the_private_names_refuses_them():
    from opgraft._frameworks.torch import sharding

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sharding, "_engine", None)
        with pytest.raises(NotImplementedError, match="pass local tensors"):
            TOTAL(spread(random(4), line(), ROWS))


@case("pair")
def gradients_without_autograd():
    x, w = random(6, 4), random(4)
    sharded = spread(x, line(), ROWS), spread(w, line(), WHOLE)
    with collectives() as names:
        gradients = SNAKE.grad(*sharded)
        y, pullback = SNAKE.pullback(*sharded)
        pulled = pullback(y)
    assert names == set()
    assert_same(gradients.values(), SNAKE.grad(x, w).values())
    assert_same(pulled.values(), derivatives(SNAKE, (x, w), 1)[1:])


@case("pair")
def into_writes_each_shard_in_place():
    mesh, x, w = line(), random(5, 4), random(4)
    rows, whole = spread(x, mesh, ROWS), spread(w, mesh, WHOLE)
    with torch.autograd.profiler.profile() as profile:
        SNAKE.into(rows, rows, whole)
    assert_same([rows], [SNAKE(x, w)])
    assert "opgraft::call" not in {event.name for event in profile.function_events}

    for placement in WHOLE, COLUMNS:
        y = spread(x, mesh, placement)
        SNAKE.into(y, spread(x, mesh, ROWS), whole)
        assert y.placements == (placement,)
        assert_same([y], [SNAKE(x, w)])


@case("slow pair")
def into_under_torch_compile():
    x, w = random(6, 4), random(4)
    rows, whole = spread(x, line(), ROWS), spread(w, line(), WHOLE)
    compiled("aot_eager")(SNAKE.into)(rows, rows, whole)
    assert_same([rows], [SNAKE(x, w)])


@case("pair")
def a_mesh_may_have_an_axis_of_one():
    mesh = init_device_mesh("cpu", (1, 2))
    assert compare(SNAKE, mesh, [ROWS, COLUMNS], [WHOLE, ROWS])[1] == set()


@case("slow pair")
def under_torch_compile():
    found = compare(ADD, line(), [ROWS], [WHOLE], through=compiled("aot_eager"))
    assert found == ([ROWS, ROWS, Partial()], set())


@case("slow pair")
def under_inductor():
    for op in NORM, ADD:
        assert compare(op, line(), [ROWS], [WHOLE], through=compiled("inductor"))[1] == set()
    assert compare(NORM, line(), [COLUMNS], [WHOLE], through=compiled("inductor"))[1]


@case("slow pair")
def with_dynamic_shapes():
    for op in NORM, ADD:
        through = functools.cache(compiled("aot_eager", dynamic=True))
        for rows in 6, 10:
            assert compare(op, line(), [ROWS], [WHOLE], (rows, 4), through=through)[1] == set()


class Layer(nn.Module):
    def __init__(self, op, width):
        super().__init__()
        self.op, self.weight = op, nn.Parameter(random(width, dtype=torch.float32))

    def forward(self, x):
        return self.op(x, self.weight)


def block():
    torch.manual_seed(0)
    return nn.Sequential(Layer(NORM, 4), nn.Linear(4, 8), Layer(SNAKE, 8), nn.Linear(8, 4))


def in_parallel(model, mesh):
    """The norm is cut along the sequence, and the activation along its features."""
    model[2].weight = nn.Parameter(spread(model[2].weight, mesh, ROWS))
    plan = {
        "0": parallel.SequenceParallel(),
        "1": parallel.ColwiseParallel(input_layouts=Shard(1), use_local_output=False),
        "3": parallel.RowwiseParallel(output_layouts=Shard(1)),
    }
    return parallel.parallelize_module(model, mesh, plan)


STEP = og.op("op step(p[...], g[...]; rate = 0.1) -> new[...] { new = p - rate * tanh(g) }")


def train(model, x, scale=1):
    """Its optimiser is an op too. Gives the parameters, and the collectives of the last update."""
    for _ in range(2):
        model.zero_grad()
        (scale * model(x).square().sum()).backward()
        with torch.no_grad(), collectives() as names:
            for p in model.parameters():
                STEP.into(p, p, p.grad)
    return list(model.parameters()), names


def fully_sharded(model, mesh):
    from torch.distributed.fsdp import fully_shard

    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return model


@case("pair")
def tensor_and_sequence_parallelism():
    mesh, x = line(), random(2, 6, 4, dtype=torch.float32)
    model, share = in_parallel(block(), mesh), x.chunk(2, 1)[mesh.get_local_rank()]
    assert_same(train(model, share)[0], train(block(), x)[0])
    with collectives() as names:
        normed = model[0](share)
        active = model[2](DTensor.from_local(torch.ones(2, 6, 4), mesh, [Shard(2)]))
    assert (normed.placements, active.placements, names) == ((Shard(1),), (Shard(2),), set())


@case("pair")
def fully_sharded_parameters():
    mesh, x = line(), random(2, 6, 4, dtype=torch.float32)
    # FSDP averages the gradients.
    ours, names = train(fully_sharded(block(), mesh), x.chunk(2)[mesh.get_local_rank()], scale=2)
    assert_same(ours, train(block(), x)[0])
    assert names == set()


@case("pair")
def the_manual():
    exec(manual_examples("PyTorch"), {})


@case("four")
def cuts_compose_on_a_mesh_of_two_dimensions():
    mesh = init_device_mesh("cpu", (2, 2))
    for op in SNAKE, ADD:
        placements, names = compare(op, mesh, [ROWS, COLUMNS], [WHOLE, ROWS], (5, 3))
        assert (placements[1:], names) == ([(ROWS, COLUMNS), (Partial(), ROWS)], set())
    assert compare(NORM, mesh, [ROWS, ROWS], [WHOLE, WHOLE], (3, 4), order=2)[1] == set()
    assert compare(MIXED, mesh, [ROWS, COLUMNS], [WHOLE, ROWS], order=0)[1] == set()
    placements, names = compare(NORM, mesh, [ROWS, COLUMNS], [WHOLE, WHOLE])
    assert (placements[0], names) == ((ROWS, WHOLE), {"all_gather_into_tensor"})


@case("four")
def fully_sharded_over_tensor_parallelism():
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
    x = random(2, 6, 4, dtype=torch.float32)
    share = x.chunk(2)[mesh.get_local_rank("data")].chunk(2, 1)[mesh.get_local_rank("tensor")]
    model = fully_sharded(in_parallel(block(), mesh["tensor"]), mesh["data"])
    ours, names = train(model, share, scale=2)
    assert_same(ours, train(block(), x)[0])
    assert names == set()


@pytest.mark.parametrize(
    ("group", "count"),
    [
        ("pair", 2),
        pytest.param("slow pair", 2, marks=pytest.mark.slow),
        pytest.param("four", 4, marks=pytest.mark.slow),
    ],
)
def test_the_cases(group, count, tmp_path):
    if private.dtensor_engine() is None:
        pytest.skip("this PyTorch's DTensor takes no rule for an operator with a list of results")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, group, tmp_path, str(count)]
    processes = [subprocess.Popen([*command, str(rank)], env=environment) for rank in range(count)]
    try:
        assert [process.wait(timeout=600) for process in processes] == [0] * count
    finally:
        for process in processes:
            process.kill()
    for rank in range(count):
        check_report(tmp_path / f"{rank}.json")


def test_ops_on_plain_tensors_do_not_import_dtensor():
    program = (
        "import sys, torch, opgraft as og\n"
        "with og.options(backend='reference'):\n"
        "    og.ops.scale(torch.ones(2, requires_grad=True), 2.0).sum().backward()\n"
        "assert 'torch.distributed.tensor' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    group, folder, count, rank, *names = sys.argv[1:]
    distributed.init_process_group(
        "gloo",
        init_method=f"file://{folder}/store",
        timeout=datetime.timedelta(seconds=120),
        world_size=int(count),
        rank=int(rank),
    )
    run_cases(CASES[group], names or CASES[group], f"{folder}/{rank}.json")
    distributed.destroy_process_group()
