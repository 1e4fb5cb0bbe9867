"""Writes the source that one build of opgraft generates for the cases of compare_code.py.

It uses only the public Python API, so that it runs on the build of any commit. The tensors are on
PyTorch's meta device, where they have a layout and no memory.
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

import opgraft as og
from bench.sections import WORKLOADS_BY_SECTION
from bench.sides import differentiated
from bench.workloads import Workload

# For each target, what the benchmark divides its work by.
TARGETS = {"cpu": 8, "sm_90": 1}
DTYPES = {
    "bool": torch.bool,
    "bf16": torch.bfloat16,
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class Case:
    name: str
    target: str
    op: og.Op
    inputs: list[torch.Tensor]
    attributes: dict
    wrt: list[str]
    precision: str | None = None


def meta_inputs(workload: Workload, shrink: int) -> list[torch.Tensor]:
    try:
        with torch.device("meta"):
            return list(workload.inputs(shrink))
    except NotImplementedError:  # A graph's sizes and offsets come from its data.
        torch.manual_seed(0)
        return [x.to("meta") for x in workload.inputs(shrink)]


def benchmark_cases(prefixes: list[str]) -> Iterator[Case]:
    rows = [row for section in WORKLOADS_BY_SECTION.values() for row in section.items()]
    for (name, whole), (target, shrink) in itertools.product(rows, TARGETS.items()):
        if name.startswith(tuple(prefixes)):
            workload, inputs = whole.shrunk(shrink), meta_inputs(whole, shrink)
            op, label = workload.op, name.replace("/", "-")
            wrt = [op.inputs[i] for i in differentiated(workload, inputs)]
            yield Case(label, target, op, inputs, workload.attributes, wrt, workload.precision)


def meta_tensor(dtype: str, shape: list[int], strides: list[int]) -> torch.Tensor:
    # PyTorch has no negative strides.
    return torch.empty_strided(shape, [*map(abs, strides)], dtype=DTYPES[dtype], device="meta")


def random_cases(listing: Path) -> Iterator[Case]:
    for case in map(json.loads, listing.read_text().splitlines()):
        op = og.op(case["source"])
        inputs = [meta_tensor(**layout) for layout in case["inputs"]]
        wrt = [name for name, x in zip(op.inputs, inputs, strict=True) if x.is_floating_point()]
        for target in TARGETS:
            yield Case(f"seed-{case['seed']}", target, op, inputs, case["attributes"], wrt)


def calls_of(case: Case) -> Iterator[tuple[str, og.Op, list]]:
    yield "forward", case.op, case.inputs
    result = case.op(*case.inputs, **case.attributes)
    outputs = result if isinstance(result, tuple) else [result]
    cotangents = [y for y in outputs if y.is_floating_point()]
    others = [y for y in outputs if not y.is_floating_point()]
    if case.wrt and cotangents:
        absent = [None] * (len(case.op.inputs) - len(case.inputs))
        yield "gradient", case.op.vjp(case.wrt), [*case.inputs, *absent, *others, *cotangents]


def write_sources(case: Case, folder: Path) -> None:
    suffix = "c" if case.target == "cpu" else "cu"
    for direction, op, inputs in calls_of(case):
        for mode in ("default", "deterministic"):
            with og.options(deterministic=mode == "deterministic", precision=case.precision):
                source = op.plan(*inputs, **case.attributes).emit(case.target)
            (folder / f"{case.name}.{direction}.{mode}.{case.target}.{suffix}").write_text(source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path, help="the output of print_cases")
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", help="how the names of the benchmark's rows begin")
    arguments = parser.parse_args()

    arguments.folder.mkdir()
    for case in itertools.chain(benchmark_cases(arguments.rows), random_cases(arguments.listing)):
        try:
            write_sources(case, arguments.folder)
        except og.Error as error:
            raise SystemExit(f"{arguments.folder}: {case.name} on {case.target}: {error}") from None


if __name__ == "__main__":
    main()
