"""Generated ops whose int outputs do not fit 32 bits, through JAX without `jax_enable_x64`.

Each stores hashes and indexes a table by them. JAX narrows what is stored, but the gradient must
still credit the rows that the op read. NumPy's 64-bit ints say which those are.
"""

import random
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opgraft as og

ROWS = 7  # Not a power of two, so that the high bits count.

# Each is the same in the op language and in NumPy.
HASHES = (
    "id * {p}",
    "id * {p} + {q}",
    "(id * {p}) ^ (id * {q})",
    "(id << 33) + {q}",
    "-id * {p} * {q}",
)
INDICES = ("h % T", "(h >> 20) % T", "h // 3 % T")
PRIMES = (2654435761, 805459861, 3674653429, 2097192037)

# Of the table's element t and a weight w: the formula, and its slopes in t and in w.
TERMS = (
    ("t * w", lambda t, w: (w, t)),
    ("t * t + w", lambda t, w: (2 * t, np.ones_like(w))),
    ("sin(t) * w * w", lambda t, w: (np.cos(t) * w * w, 2 * np.sin(t) * w)),
)


class Part(NamedTuple):
    """An int output, and a real one that depends on it."""

    hash: str
    index: str
    term: tuple
    reads_the_output: bool  # And not the name that was stored in it.

    def text(self, k):
        hashed = self.hash.replace("id", "id[i]")
        rest = f"let t = table[{self.index}]; let w = weight[i]; y{k}[i] = {self.term[0]}"
        if self.reads_the_output:
            return f"key{k}[i] = {hashed}\n for i < N {{ let h = key{k}[i]; {rest} }}"
        return f"for i < N {{ let h = {hashed}; key{k}[i] = h; {rest} }}"

    def keys_and_rows(self, ids):
        keys = eval(self.hash, {"id": ids.astype(np.int64)})
        return keys, eval(self.index, {"h": keys, "T": ROWS})


def generate(choose):
    def part():
        p, q = choose.sample(PRIMES, 2)
        hashed = choose.choice(HASHES).format(p=p, q=q)
        return Part(hashed, choose.choice(INDICES), choose.choice(TERMS), choose.random() < 0.3)

    parts = [part() for _ in range(choose.randint(1, 3))]
    outputs = [each for k in range(len(parts)) for each in (f"key{k}[N]: int", f"y{k}[N]")]
    choose.shuffle(outputs)
    body = "\n".join(each.text(k) for k, each in enumerate(parts))
    signature = f"hashed(table[T], weight[N], id[N]: int) -> {', '.join(outputs)}"
    return og.op(f"op {signature} {{\n{body}\n}}"), parts


BACKENDS = [
    *[("reference", "cpu", seed) for seed in range(16)],
    *[("compiled", "cpu", seed) for seed in range(16, 20)],
    *[pytest.param("compiled", "gpu", seed, marks=pytest.mark.gpu) for seed in range(16, 20)],
]


@pytest.mark.parametrize(("engine", "device", "seed"), BACKENDS)
def test_the_gradient_is_that_of_64_bit_ints(engine, device, seed):
    choose, numbers = random.Random(seed), np.random.default_rng(seed)
    op, parts = generate(choose)
    used = choose.sample(range(len(parts)), choose.randint(1, len(parts)))
    table, weight = (numbers.normal(size=size).astype(np.float32) for size in (ROWS, 12))
    ids = numbers.integers(10, 1000, size=12, dtype=np.int32)

    def loss(table, weight):
        outputs = dict(zip(op.outputs, op(table, weight, jnp.asarray(ids)), strict=True))
        return sum(outputs[f"y{k}"].sum() for k in used), outputs

    with og.options(backend=engine), jax.default_device(jax.devices(device)[0]):
        gradients, outputs = jax.jit(jax.grad(loss, (0, 1), has_aux=True))(table, weight)

    d_table, d_weight = np.zeros(ROWS), np.zeros(12)
    for k in used:
        keys, rows = parts[k].keys_and_rows(ids)
        assert (abs(keys) >= 2**31).any()
        assert_array_equal(outputs[f"key{k}"], keys.astype(np.int32), strict=True)
        in_table, in_weight = parts[k].term[1](table[rows], weight)
        np.add.at(d_table, rows, in_table)
        d_weight += in_weight
    for ours, expected in zip(gradients, (d_table, d_weight), strict=True):
        assert_allclose(ours, expected, rtol=1e-4, atol=1e-5, err_msg=op.source)
