"""Adam in place, a write to a KV cache, and an energy with its forces, each against a peer.

python -m bench.in_place
"""

import argparse
import functools
import itertools
import re
from pathlib import Path

import torch

import opgraft as og
from bench import clocks

_RECIPES = Path(__file__).parents[1] / "docs" / "recipes.md"
_TOKEN_ELEMENTS = 4096
_TOKENS_IN_A_ROW = 1000


def recipe(name):
    return og.op(re.search(f'(?s){name} = og.op\\("""(.*?)"""', _RECIPES.read_text())[1])


def _race(ours, peer, device, repeats, clock=None):
    """The seconds of each."""
    clock = clock or clocks.clock_for(device)
    trials = {call: functools.partial(lambda call: clock(call)[:1], call) for call in (ours, peer)}
    times = clocks.race(trials, device, repeats)
    return times[ours][0], times[peer][0]


def adam(elements, device, repeats):
    op, steps = recipe("adam"), itertools.count(1)
    theirs = torch.nn.Parameter(torch.randn(elements, device=device))
    theirs.grad = g = torch.randn_like(theirs)
    optimizer = torch.optim.Adam([theirs], fused=True)
    p, m, v = theirs.detach().clone(), torch.zeros_like(g), torch.zeros_like(g)

    def ours():
        op.into((p, m, v), p, g, m, v, step=next(steps))

    for _ in range(2):
        ours()
        optimizer.step()
    torch.testing.assert_close(p, theirs.detach())
    return _race(ours, optimizer.step, device, repeats)


def kv_cache(size_in_bytes, device, repeats):
    op, length = recipe("append"), max(size_in_bytes // (4 * _TOKEN_ELEMENTS), 2)
    cache = torch.zeros(1, length, _TOKEN_ELEMENTS, device=device)
    token = torch.rand(1, _TOKEN_ELEMENTS, device=device)
    op.into(cache, cache, token, at=1)
    torch.testing.assert_close(cache[:, :2], torch.stack([0 * token, token], 1))
    positions = itertools.cycle(range(length))

    def in_a_row(write):
        for at in itertools.islice(positions, _TOKENS_IN_A_ROW):
            write(at)
        clocks.wait_for(device)

    ours = functools.partial(in_a_row, lambda at: op.into(cache, cache, token, at=at))
    peer = functools.partial(in_a_row, lambda at: cache.__setitem__((slice(None), at), token))
    times = _race(ours, peer, device, repeats, clocks.on_host)
    return tuple(seconds / _TOKENS_IN_A_ROW for seconds in times)


def energy_and_forces(op, x, repeats, **attributes):
    both = functools.partial(op.value_and_grad, x, **attributes)
    forces = functools.partial(op.grad, x, **attributes)
    torch.testing.assert_close(both(), (op(x, **attributes), forces()), rtol=1e-3, atol=1e-2)
    return _race(both, forces, x.device.type, repeats)


def crystal(bodies, device):
    """Positions near those of a cubic lattice, and the length of its box."""
    side = round(bodies ** (1 / 3))
    lattice = torch.cartesian_prod(*[torch.arange(side, device=device)] * 3)
    return 1.2 * lattice + 0.1 * torch.rand(lattice.shape, device=device), 1.2 * side


def rows(device, shrink, repeats):
    """For each, its name, that of its peer, and the seconds of both."""
    yield "Adam", "PyTorch's fused Adam", *adam(2**26 // shrink, device, repeats)
    yield "KV cache", "`cache[at] = token`", *kv_cache(2**30 // shrink, device, repeats)
    x, box = crystal(max((32768 if device == "cuda" else 4096) // shrink, 27), device)
    for op, attributes in (og.ops.potential, {}), (recipe("lennard_jones"), {"box": box}):
        times = energy_and_forces(op, x, repeats, **attributes)
        yield f"energy and forces, {op.name}", "the forces alone", *times


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=default)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--shrink", type=int, default=1, help="divides every size")
    arguments = parser.parse_args(words)
    torch.manual_seed(0)

    print(f"On {torch.cuda.get_device_name() if arguments.device == 'cuda' else 'the CPU'}:\n")
    print("| row | ours, µs | peer | its µs | ours over the peer |")
    print("| --- | --- | --- | --- | --- |")
    for name, peer, ours, theirs in rows(arguments.device, arguments.shrink, arguments.repeats):
        print(f"| {name} | {1e6 * ours:.1f} | {peer} | {1e6 * theirs:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
