"""Times opgraft against its peers and the memory roof, and prints a Markdown table.

Exits with 1 if a row or a peer failed or gave other results. A missed bar is only reported.
"""

import argparse
import dataclasses
import fnmatch
import importlib.util
import json
import os
import sys
from pathlib import Path

import torch

from bench import clocks, report
from bench.measure import describe_failure, measure
from bench.sides import PEERS
from bench.workloads import WORKLOADS


def _choice_of(names):
    """Reads a list such as `scale,roi-*`."""

    def read(text):
        patterns = [] if text == "none" else text.split(",")
        for pattern in patterns:
            if not fnmatch.filter(names, pattern):
                raise argparse.ArgumentTypeError(f"'{pattern}' is none of {', '.join(names)}")
        return [name for name in names if any(fnmatch.fnmatch(name, p) for p in patterns)]

    return read


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "--rows",
        type=_choice_of(WORKLOADS),
        default=list(WORKLOADS),
        help=f"names or patterns, with commas between, of: {', '.join(WORKLOADS)}",
    )
    parser.add_argument(
        "--peers",
        type=_choice_of(PEERS),
        default=[name for name in PEERS if name != "jax" or importlib.util.find_spec("jax")],
        help=f"'none', or likewise of: {', '.join(PEERS)} (default: all that are installed)",
    )
    parser.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        default="cuda" if torch.cuda.is_available() else "cpu",
    )
    parser.add_argument(
        "--shrink", type=int, help="divides the work (default: 1 on a GPU, 8 on a CPU)"
    )
    parser.add_argument("--repeats", type=int, default=25)
    parser.add_argument("--json", type=Path, help="also writes every side's figures to this file")
    return parser.parse_args()


def _share_the_machine():
    # JAX would take most of the GPU's memory, and it always takes every processor.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    threads = len(os.sched_getaffinity(0))
    os.environ["OPGRAFT_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)


def main():
    arguments = _arguments()
    _share_the_machine()
    device, peers, repeats = arguments.device, arguments.peers, arguments.repeats
    shrink = arguments.shrink or (1 if device == "cuda" else 8)
    bandwidth = clocks.copy_bandwidth(device, repeats)
    rows, failures = {}, {}
    run = report.machine(device, peers)
    run |= {"shrink": shrink, "bandwidth": bandwidth, "rows": rows, "failures": failures}
    print(report.heading(run), flush=True)

    for name in arguments.rows:
        workload = WORKLOADS[name]
        bar = workload.gpu_bar if device == "cuda" else workload.cpu_bar
        try:
            result = measure(workload, peers, device, shrink, repeats, bandwidth)
        except Exception as error:
            failures[name] = describe_failure(name, error)
            print(report.failed_row(name), flush=True)
        else:
            failures |= {f"{name}, {peer}": why for peer, why in result.failed_peers.items()}
            rows[name] = dataclasses.asdict(result) | {"bar": str(bar), "met": bar.met(result)}
            print(report.row(name, result, bar), flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(run, indent=2) + "\n")

    for what, why in failures.items():
        print(f"\nFailed: {what}: {why}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
