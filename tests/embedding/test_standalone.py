"""The C that `opgraft build` writes, under each compiler, against the interpreter."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import opgraft as og
from opgraft._cli import main

STRICT = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror"]
CLANG = shutil.which("clang") or shutil.which("clang-22") or "clang"
COMPILERS = {
    "gcc": (["gcc", "-fopenmp-simd", "-march=native"], []),
    "gcc with sanitizers": (
        ["gcc", "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
        [],
    ),
    "clang": ([CLANG], []),
    "aarch64": (["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
}

rng = np.random.default_rng(0)


def reals(*shape):
    return rng.uniform(0.1, 1, shape).astype(np.float32)


# A source or a name, the words that build it, its real attributes, and its inputs and int arguments
# at a size.
CASES = {
    "pairs": ("potential", ["x=f32[?,3]"], {"eps": 0.5}, lambda n: ([reals(n, 3)], {"N": n})),
    "scatter": (
        """op bins(x[N], at[N]: int; count: int) -> y[count]: f16, top[count] {
          for n < N { y[at[n]] += x[n]; top[at[n]] max= x[n] } }""",
        ["x=f32[?]", "at=i32[?]", "count=5"],
        {},
        lambda n: ([reals(n), rng.integers(0, 5, n, dtype=np.int32)], {"N": n}),
    ),
    "filter": (
        """op smooth(x[..., T]; keep = 0.5, seed = 0) -> y[..., T] {
          var v = 0.0
          scan t < T { v = keep * v + tanh(x[t]) + seed % 3; y[t] = v } }""",
        ["x=f32[?,?]"],
        {"keep": 0.25},
        lambda n: ([reals(n % 4, n)], {"leading[0]": n % 4, "T": n, "seed": n}),
    ),
    "grid": (
        """op heat(u[H, W]; steps: int) -> v[H, W] {
          var w[i < H, j < W] = u[i, j]
          scan t < steps { w[i, j] = (w[i, j] + (w[i - 1, j] ?? 0) + (w[i, j + 1] ?? 0)) / 3 }
          v[i, j] = w[i, j] }""",
        ["u=f32[?,16]", "steps=3"],
        {},
        lambda n: ([reals(n, 16)], {"H": n}),
    ),
}
SIZES = [0, 1, 7, 201]


def program_for(calls):
    """C that makes each call, with a workspace or none, and prints the status and the outputs."""
    lines = ['#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include "made.h"']
    lines.append("""
static void* holding(const char* bytes, size_t n) { return memcpy(malloc(n + 1), bytes, n); }
static void show(const unsigned char* bytes, size_t n) { while (n--) printf("%02x", *bytes++); }
static void* dirty(size_t count) { return memset(malloc(count + 1), 0x5a, count); }
int main(void) {""")
    for at, (function, inputs, outputs, ints, attributes) in enumerate(calls):
        made = [
            'holding("' + "".join(f"\\x{byte:02x}" for byte in x.tobytes()) + f'", {x.nbytes})'
            for x in inputs
        ]
        made += [f"dirty({y.nbytes})" for y in outputs]
        sizes = ", ".join(map(str, ints))
        made.append(f"dirty({function}_workspace_size({sizes}))" if at % 2 else "NULL")
        tensors = [f"t[{i}]" for i in range(len(made))]
        arguments = ", ".join([*tensors[:-1], sizes, *map(str, attributes), tensors[-1]])
        lines.append(
            f'{{ void* t[] = {{{", ".join(made)}}}; printf("%d", {function}({arguments}));'
        )
        for i, y in enumerate(outputs, len(inputs)):
            lines.append(f'printf(","); show(t[{i}], {y.nbytes});')
        lines.append(f'puts(""); for (int i = 0; i < {len(made)}; ++i) free(t[i]); }}')
    return "\n".join([*lines, "return 0; }"])


@pytest.fixture
def built(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(source, words, calls, compiler="gcc"):
        """For each call, the status and the outputs."""
        command, emulator = COMPILERS[compiler]
        for program in command[0], *emulator:
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
        if "(" in source:
            Path("op.og").write_text(source)
            source = "op.og"
        assert main(["build", source, *words, "-o", "made"]) == 0
        Path("main.c").write_text(program_for(calls))
        run(command[0], *STRICT, *command[1:], "made.c", "main.c", "-o", "main", "-lm")
        lines = [line.split(",") for line in run(*emulator, "./main").splitlines()]
        return [
            (
                int(status),
                [
                    np.frombuffer(bytes.fromhex(text), y.dtype).reshape(y.shape)
                    for text, y in zip(texts, call[2], strict=True)
                ],
            )
            for (status, *texts), call in zip(lines, calls, strict=True)
        ]

    return build


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("case", CASES)
def test_an_op_and_its_gradient_at_any_size(built, case, compiler):
    source, words, attributes, arguments_at = CASES[case]
    op = og.op(source) if "(" in source else getattr(og.ops, source)
    fixed = {
        name: int(value) for name, value in (word.split("=") for word in words) if value.isdigit()
    }
    calls = []
    for size in SIZES:
        inputs, ints = arguments_at(size)
        given = attributes | fixed | {name: ints[name] for name in ints if name in op.attributes}
        with og.options(backend="reference"):
            outputs = as_tuple(op(*inputs, **given))
            seeds = [reals(*y.shape).astype(y.dtype) for y in outputs]
            gradients = as_tuple(op.vjp()(*inputs, *seeds, **given))
        calls.append(("made", inputs, outputs, ints.values(), attributes.values()))
        calls.append(
            ("made_grad", [*inputs, *seeds], gradients, ints.values(), attributes.values())
        )
    for (status, actual), call in zip(
        built(source, [*words, "--grad"], calls, compiler), calls, strict=True
    ):
        assert status == 0
        for ours, expected in zip(actual, call[2], strict=True):
            np.testing.assert_allclose(ours, expected, rtol=2e-3, atol=1e-4)


def test_what_the_library_would_refuse_is_a_status(built):
    source = """op pick(x[N], at[]: int; gain = 1.0) -> y[N - 2] {
      require N % 2 == 0, "N is even"
      require gain > 0, "the gain is positive"
      y[n] = gain * x[at] }"""
    x, y = np.float32([1, 2, 3, 4]), np.zeros(2, np.float32)
    given = [(3, 4, 2), (4, 4, 2), (0, 3, 2), (0, 0, 2), (0, -2, 2), (0, 4, -1), (0, 2, 2)]
    calls = [("made", [x, np.array(at)], [y], [count], [gain]) for at, count, gain in given]
    results = built(source, ["x=f32[?]", "at=i64[]"], calls)
    assert [status for status, _ in results] == [0, 4, 2, 2, 2, 2, 0]
    assert results[0][1][0].tolist() == [8, 8]


def test_two_files_link_together_and_their_headers_are_cpp(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "first", "second":
        assert main(["build", "scale", "x=f32[2]", "a=f32[]", "-o", name]) == 0
        run("gcc", *STRICT, "-c", f"{name}.c")
    Path("main.cpp").write_text("""#include "first.h"\n#include "second.h"
    int main() {
      const float x[] = {1, 2}, a = 3;
      float y[2], z[2];
      return first(x, &a, y, nullptr) != FIRST_OK || second(y, &a, z, nullptr) != SECOND_OK ||
             z[1] != 18;
    }""")
    run("g++", "main.cpp", "first.o", "second.o", "-o", "main")
    run("./main")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-o", "my-op"], "'my-op' cannot name a C function"),
        (["--target", "sm_90"], "standalone C is for a processor"),
    ],
)
def test_mistakes(words, complaint, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["build", "potential", "x=f32[?,3]", *words]) == 1
    assert complaint in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
