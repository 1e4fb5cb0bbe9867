"""How the time and memory of a compile grow with an op's length: `python -m bench.long_ops`.

Each row is a new process that reads an op, derives it twice in reverse mode, and generates the
code of all three. With --compile, it has the host's C compiler build that code too.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile

import numpy as np

import opgraft as og

LENGTHS = (50, 500)
SHAPES = {2: (16, 512), 1: (512,)}  # By rank.

# What stands before the statements, statement `k`, and what stands after them.
KINDS = {
    "a chain of lets": (
        "for i < N, d < D { let v0 = x[i, d]",
        "let v{next} = tanh(v{k}) * w[d] + {next} * x[i, d]",
        "y[i, d] = v{length} }}",
    ),
    "a chain of branches": (
        "for i < N, d < D { let v0 = x[i, d]",
        "let v{next} = sin(v{k}) * w[d] if v{k} > 0.{k} else v{k} * x[i, d]",
        "y[i, d] = v{length} }}",
    ),
    "taps of a stencil": (
        "for i < N, d < D {",
        "y[i, d] += sin(x[i, d + {k}] ?? 0) * w[d]",
        "}}",
    ),
    "sums side by side": (
        "for i < N { acc s",
        "s += sum(tanh({next} * x[i, d] + w[d]) for d < D)",
        "y[i, d] = s * x[i, d] }}",
    ),
    "a chain of sums": (
        "for i < N { let v0 = x[i, 0]",
        "let v{next} = sum(tanh(v{k} * x[i, d] + w[d]) for d < D)",
        "y[i, d] = v{length} * x[i, d] }}",
    ),
    "unrolled columns": (
        "for i < N {",
        "y[i, {k}] = sin(x[i, {k}] * x[i, {next}]) * w[{k}]",
        "}}",
    ),
}


def source_of(kind, length):
    before, statement, after = KINDS[kind]
    statements = [statement.format(k=k, next=k + 1) for k in range(length)]
    body = "\n".join([before, *statements, after.format(length=length)])
    return f"op long(x[N, D], w[D]) -> y[N, D] {{\n{body}\n}}"


def _seconds():
    return sum(os.times()[:4])  # Of the processor, with those of the compiler's process.


def _megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(kind, length, target, compiles):
    seconds, megabytes = _seconds(), _megabytes()
    op = og.op(source_of(kind, length))
    inputs = [np.zeros(SHAPES[rank], np.float32) for rank in (2, 1)]
    calls = [(op, inputs), (op.vjp(), [*inputs, inputs[0]])]
    calls.append((calls[1][0].vjp(), calls[1][1] + inputs))
    code = 0
    for each, arguments in calls:
        if compiles:
            each(*arguments)
        else:
            code += len(each.plan(*arguments).emit(target))
    return _seconds() - seconds, _megabytes() - megabytes, code / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--only", nargs=2, metavar=("KIND", "LENGTH"))
    given = parser.parse_args()
    if given.only:
        kind, length = given.only
        print(json.dumps(measure(kind, int(length), given.target, given.compile)))
        return
    print("| statements | seconds | MB | kB of code |\n| --- | --- | --- | --- |")
    for kind in KINDS:
        rows = []
        for length in LENGTHS:
            command = [
                sys.executable,
                "-m",
                __spec__.name,
                *sys.argv[1:],
                "--only",
                kind,
                str(length),
            ]
            with tempfile.TemporaryDirectory() as cache:
                environment = os.environ | {"OPGRAFT_CACHE_DIR": cache}
                rows.append(json.loads(subprocess.check_output(command, env=environment)))
        columns = zip(zip(*rows, strict=True), (2, 0, 0), strict=True)
        cells = [" → ".join(f"{x:.{digits}f}" for x in column) for column, digits in columns]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
