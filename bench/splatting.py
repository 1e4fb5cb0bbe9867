"""`blend_gaussians` on a full frame, beside gsplat's rasteriser if that is installed.

python -m bench.splatting
"""

import argparse
import importlib.util
import math
from functools import partial

import torch

import opgraft as og
from bench import clocks
from bench.measure import check
from bench.sides import TorchSide
from bench.workloads import uniform

_TILE = 16


def _lists_of_tiles(centre, reach, rows, columns):
    """For each tile, the Gaussians whose box meets it, in the order that stands for their depth."""
    last = torch.tensor([columns - 1, rows - 1])
    low, high = (
        ((centre + side * reach) // _TILE).long().clamp(0 * last, last) for side in (-1, 1)
    )
    across, down = (high - low + 1).unbind(1)
    counts = across * down
    gaussian = torch.repeat_interleave(counts)
    nth = torch.arange(len(gaussian)) - (counts.cumsum(0) - counts)[gaussian]
    row, column = nth // across[gaussian], nth % across[gaussian]
    tile = (low[gaussian, 1] + row) * columns + low[gaussian, 0] + column
    tile, by_tile = tile.sort(stable=True)
    start = torch.searchsorted(tile, torch.arange(rows * columns + 1))
    return gaussian[by_tile].int(), start.int()


def scene(count, height, width):
    """Gaussians all over the frame, whose deviations are 1 to 12 pixels and mostly small."""
    centre = torch.rand(count, 2) * torch.tensor([width, height])
    deviation = uniform(0, math.log(12), count, 2).exp()
    correlation = uniform(-0.7, 0.7, count)
    x, y = deviation.unbind(1)
    conic = torch.stack([1 / x**2, -correlation / (x * y), 1 / y**2], 1)
    conic /= (1 - correlation**2)[:, None]
    lists = _lists_of_tiles(centre, 3 * deviation, -(-height // _TILE), -(-width // _TILE))
    return centre, conic, torch.rand(count, 3), torch.rand(count), *lists


def _gsplat(centre, conic, colour, opacity, order, start, height, width):
    from gsplat import rasterize_to_pixels

    batched = (x[None] for x in (centre, conic, colour, opacity))
    offsets = start[:-1].view(1, -(-height // _TILE), -1)
    image, coverage = rasterize_to_pixels(*batched, width, height, _TILE, offsets, order)
    return image[0], coverage[0, ..., 0]


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    default = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=default)
    parser.add_argument("--gaussians", type=int, default=200_000)
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--width", type=int, default=1920)
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args(words)
    view = {"height": arguments.height, "width": arguments.width}

    torch.manual_seed(0)
    with torch.device(arguments.device):
        inputs = scene(arguments.gaussians, **view)
        cotangents = torch.randn(*view.values(), 3), torch.randn(*view.values())
    functions = {"opgraft": og.ops.blend_gaussians}
    if arguments.device == "cuda" and importlib.util.find_spec("gsplat"):
        functions["gsplat"] = _gsplat
    sides = {name: TorchSide(partial(f, **view), inputs, range(4)) for name, f in functions.items()}
    ours, *others = (side.results(cotangents) for side in sides.values())
    for theirs in others:
        check(ours, theirs, tolerance=5e-3)

    trials = {name: partial(side.time_once, cotangents) for name, side in sides.items()}
    print(f"{len(inputs[4]) / (len(inputs[5]) - 1):.0f} Gaussians in the average tile\n")
    print("| rasteriser | forward, µs | backward, µs |\n| --- | --- | --- |")
    for name, times in clocks.race(trials, arguments.device, arguments.repeats).items():
        print(f"| {name} | {1e6 * times[0]:.0f} | {1e6 * times[1]:.0f} |")


if __name__ == "__main__":
    main()
