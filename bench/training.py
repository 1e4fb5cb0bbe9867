"""Times the training steps of a whole model, with and without `patch()`."""

import argparse
import contextlib
import statistics
import time

import torch

import opgraft as og
from bench import clocks


def arguments_parser(description):
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=20)
    parser.set_defaults(device="cuda" if torch.cuda.is_available() else "cpu")
    return parser


def detector_parser(description):
    parser = arguments_parser(description)
    parser.add_argument("--images", type=int, default=2)
    parser.add_argument("--size", type=int, nargs=2, default=(800, 1216), metavar=("H", "W"))
    return parser


def _take_peak_memory(device):
    """The most that tensors have held since the last call. PyTorch counts it only on a GPU."""
    if device != "cuda":
        return "-"
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return f"{peak / 1e9:.2f}"


def _step(loss_of_batch, optimizer, device):
    """The seconds that one step takes, and its loss."""
    torch.manual_seed(1)  # So that both sides sample the same proposals, and drop the same units.
    clocks.wait_for(device)
    start = time.perf_counter()
    optimizer.zero_grad()
    loss = loss_of_batch()
    loss.backward()
    optimizer.step()
    clocks.wait_for(device)
    return time.perf_counter() - start, loss.item()


def compare(layer, library, model, loss_of_batch, arguments):
    """Prints a table of the steps, with `layer` as `library` has it and as we do."""
    device, count = arguments.device, max(arguments.steps // 2, 1)
    # The weights stay as they are, so that every step has the same work to do.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0, momentum=0.9)

    print(f"On {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}:\n")
    print(
        f"| {layer} | median step, ms | best, ms | loss | our launches a step | peak memory, GB |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    sides = {library: contextlib.nullcontext, "opgraft": og.compat.patch}
    steps, launches, peaks = {name: [] for name in sides}, {}, {}
    for _ in range(2):  # In turns, since a GPU's clock drifts as it warms.
        for name, side in sides.items():
            with side():
                _step(loss_of_batch, optimizer, device)  # It may compile.
                _take_peak_memory(device)
                before = og.stats()["launches"]
                steps[name] += [_step(loss_of_batch, optimizer, device) for _ in range(count)]
                launches[name] = (og.stats()["launches"] - before) // count
                peaks[name] = _take_peak_memory(device)
    for name, taken in steps.items():
        seconds, losses = zip(*taken, strict=True)
        times = f"{1e3 * statistics.median(seconds):.1f} | {1e3 * min(seconds):.1f}"
        print(f"| {name} | {times} | {losses[-1]:.4f} | {launches[name]} | {peaks[name]} |")
