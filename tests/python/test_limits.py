"""Each limit of docs/limits.md, in a process with caps on its memory and its processor time."""

import os
import re
import subprocess
import sys

import pytest

# The action sees the source's `path`. Whatever becomes of it, the next call must work.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import threading
import numpy as np
import opgraft as og

def act():
    try:
        print(eval(sys.argv[2], globals() | {"path": sys.argv[1]}))
    except og.Error as error:
        print(f"{type(error).__name__}: {error}")

threading.stack_size(2**21)
thread = threading.Thread(target=act)
thread.start()
thread.join()
with og.options(backend="reference"):
    assert og.ops.scale(2.0, 3.0) == 6
"""
READ = "og.load(path).name"
COMPILE = "og.load(path).plan('f32[1000]').emit('sm_90')"


@pytest.fixture
def capped(tmp_path):
    def run(source, action):
        path = tmp_path / "op.og"
        if source is not None:
            path.write_text(source)
        done = subprocess.run(
            [sys.executable, "-c", CAPPED, path, action],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OPGRAFT_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def op(body, outputs="y[N]"):
    return f"op f(x[N]) -> {outputs} {{\n{body}\n}}\n"


def numbered(form, count, separator="\n"):
    return separator.join(form.format(k=k, next=k + 1) for k in range(count))


def padded(size):
    return op("").ljust(size, "#")


def doubling(levels, ops=1):
    """Each level of fns has twice the parts of the one below."""
    below = numbered("fn g{next}(a) = g{k}(a) + g{k}(a)", levels)
    calls = numbered(f"op f{{k}}(x[]) -> y[] {{{{ y = g{levels}(x) }}}}", ops)
    return f"fn g0(a) {{ let b = a; return b }}\n{below}\n{calls}"


def chain(length):
    lets = numbered("let v{next} = " + "sin(" * 10 + "v{k}" + ")" * 10, length // 10)
    return op(f"for i < N {{\nlet v0 = x[i]\n{lets}\ny[i] = v{length // 10} }}")


def nested(depth, width):
    """Its gradient computes the innermost statements again at each level."""
    lets = numbered("let v{next} = sin(v{k})", width)
    body = f"let v0 = x[0]\n{lets}\ny[0] += v{width}"
    return op(f"for {numbered('i{k} < 1', depth, ', ')} {{\n{body} }}")


def tree(count):
    """Each element needs two of the array before, and no array fits the scratch memory."""
    arrays = numbered("let v{next}[i < 10**12] = v{k}[i ^ {next}00] * v{k}[i // 3]", count)
    return op(f"let v0[i < 10**12] = x[i % N]\n{arrays}\ny[i] = v{count}[i]")


# How to make a source of some size, the largest size that is allowed, and the refusal.
OF_THE_TEXT = {
    "bytes": (padded, 2**20, "a source may have at most 1048576 bytes"),
    "name": (lambda n: op(f"let {'a' * n} = 1"), 256, "a name may have at most 256 bytes"),
    "string": (
        lambda n: op(f"require N > 0, '{'a' * (n - 2)}'"),
        4096,
        "a string may have at most 4096 bytes",
    ),
    "inputs": (
        lambda n: f"op f({numbered('x{k}[]', n, ', ')}) -> y[] {{ }}",
        1024,
        "a list may have at most 1024 items",
    ),
    "outputs": (lambda n: op("", numbered("y{k}[]", n, ", ")), 1024, "at most 1024 items"),
    "options": (
        lambda n: "op f(; mode: " + numbered("'{k}'", n, " | ") + ") -> y[] { }",
        1024,
        "at most 1024 items",
    ),
    "axes": (
        lambda n: op(f"acc h[{numbered('1', n, ', ')}]"),
        64,
        "'h' has 65 axes, and may have at most 64",
    ),
    # The body and the statement take one level each.
    "brackets": (lambda n: op(f"y[i] = {'(' * n}1{')' * n}"), 254, "nested more than 256 deep"),
    "calls": (
        lambda n: op(f"y[i] = g{n}(1)") + "fn g0(a) = a\n" + numbered("fn g{next}(a) = g{k}(a)", n),
        509,
        "nested more than 512 deep",
    ),
    "inlined parts": (doubling, 14, "more than 200000 parts once its fns are inlined"),
    "parts of all ops": (lambda n: doubling(14, n), 1, "more than 200000 parts"),
    "writes": (
        lambda n: op("y[0] = 1\n" + numbered("for i < N {{ y[i + {next}] += 1 }}", n - 1)),
        1024,
        "more than 1024 statements would have to be told apart",
    ),
}


@pytest.mark.parametrize(("source_of", "most", "refusal"), OF_THE_TEXT.values(), ids=OF_THE_TEXT)
def test_a_text_is_read_up_to_its_limit(source_of, most, refusal, capped, tmp_path):
    (tmp_path / "op.og.most").write_text(source_of(most))
    action = f"print(og.load(path + '.most').name) or {READ}"
    assert re.match(f"f0?\nSourceError: .*{refusal}", capped(source_of(most + 1), action))


def test_a_huge_file_is_not_read_to_its_end(capped, tmp_path):
    with (tmp_path / "op.og").open("wb") as file:
        file.truncate(2**33)
    assert "a source may have at most 1048576 bytes" in capped(None, READ)


def test_unrolled_writes_are_told_apart_without_being_compared(capped):
    writes = numbered("y[5000 * i + {k}] = x[i]", 5000)
    assert capped(op(f"for i < N {{\n{writes} }}", "y[5000 * N]"), READ) == "f\n"


def mapped(rank):
    return f"og.load(path).plan('f32{[1] * rank}').explain('cpu').split(':')[0]"


PAST_A_LIMIT = {
    "derivative": (
        nested(200, 5000),
        "og.load(path).vjp()",
        "ArgumentError: f_vjp would be too large: .* more than 500000 operations",
    ),
    "chain": (chain(50_010), COMPILE, "ArgumentError: f: a chain of operations .* 50000 long"),
    "expansion": (tree(60), COMPILE, "ArgumentError: f: .* expands to more than .* expressions"),
    "rank of an input": (
        "op f(x[...]) -> y[...] { y = x }",
        mapped(65),
        "ArgumentError: f: x may have at most 64 dimensions, but has 65",
    ),
    "rank of an output": (
        "op f(x[...]) -> y[..., 1] { y[0] = x }",
        mapped(64),
        "ArgumentError: f: y may have at most 64 dimensions, but has 65",
    ),
    "size": (op("", "y[N ** 7]"), COMPILE, "ArgumentError: f: the size .* does not fit 64 bits"),
    "bytes of an output": (
        op("", "y[N ** 6, 4]"),
        COMPILE,
        "ArgumentError: f: y is too large to address",
    ),
    "bytes of an array": (
        op("acc h[N ** 6, 4]"),
        COMPILE,
        "ArgumentError: f: h is too large to address",
    ),
    "arguments of a kernel": (
        f"op f({numbered('x{k}[N]', 600, ', ')}) -> y[N] {{\n"
        f"for i < N {{ {numbered('y[i] += x{k}[i]', 600)} }} }}",
        "og.load(path).plan(*['f32[8]'] * 600).explain('cpu')",
        "ArgumentError: f: one of its kernels would take 601 .* 512 is the most",
    ),
}


@pytest.mark.parametrize(("source", "action", "refusal"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit_there_is_a_refusal(source, action, refusal, capped):
    assert re.match(refusal, capped(source, action))


def test_the_most_dimensions_are_compiled(capped):
    assert capped("op f(x[...]) -> y[...] { y = x }", mapped(64)) == "f\n"


def test_a_long_chain_needs_no_more_of_the_callers_stack(capped):
    assert capped(chain(20_000), f"{COMPILE}.count('= og_sin(')") == "20000\n"


def test_an_array_past_the_scratch_memory_is_computed_where_it_is_read(capped):
    source = op("acc h[10**12]\nfor i < N { h[int(x[i]) * 10**9] += 1 }\ny[i] = h[i * 10**9]")
    assert capped(source, "og.load(path)([2.0, 0, 2]).tolist()") == "[1.0, 0.0, 2.0]\n"


def with_open_sizes(*arguments):
    inputs = ", ".join(arguments)
    return f"og.options(deterministic=True)(lambda: og.load(path)({inputs}).tolist())()"


def test_a_size_that_shares_its_parts_is_worked_out_once(capped):
    lets = numbered("let a{next} = a{k} // 2 + a{k} // 3", 36)
    source = op(f"let a0 = N\n{lets}\ny = sum(x[i] ?? 0 for i < a36 + 1)", "y[]")
    count = 50000
    for _ in range(36):
        count = count // 2 + count // 3
    assert capped(source, with_open_sizes("np.ones(50000)")) == f"{count + 1.0}\n"


def test_a_high_power_of_a_size_is_not_multiplied_out(capped):
    source = op("y[0] = x[0]", "y[N ** 16777216]")
    assert capped(source, with_open_sizes("np.ones(1)")) == "[1.0]\n"


def test_a_bound_that_is_read_from_an_array_of_sizes_is_no_size(capped):
    source = "op f(x[N], z[M]) -> y[] { let a[k < N] = k; y = sum(x[i] ?? 0 for i < a[M] + 1) }"
    assert capped(source, with_open_sizes("np.ones(6000)", "np.ones(5000)")) == "5001.0\n"
