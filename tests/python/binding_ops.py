"""Small ops for the tests of the binding, each there for one thing that a binding can get wrong."""

import subprocess
import sys
import textwrap

import opgraft as og

COPY = og.op("op copy(x[...]) -> y like x { y = x }")
MULTIPLY = og.op("op multiply(x[...], a[...]) -> y[...] { y = a * x }")
GATHER = og.op("op gather(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }")
TOTAL = og.op("op total(x[N]) -> u[] { for i < N { u += x[i] * x[i] } }")

ATTRIBUTES = og.op("""
op attributes(x[N]; gain: real, shift = 0.5, times = 1, negate = false,
              mode: "plain" | "square" = "plain") -> y[N] {
  require gain >= 0, "the gain may not be negative"
  for i < N {
    let v = x[i] * x[i] if mode == "square" else x[i]
    y[i] = (-gain if negate else gain) * times * v + shift
  }
}
""")

# Real, int and bool outputs, interleaved. Its gradient reads the int back.
PEAK = og.op("""
op peak(x[N, K], w[K]) -> top[N], at[N]: int, rest[N], positive[N]: bool {
  for n < N {
    let best = argmax(x[n, k] for k < K)
    at[n] = best
    top[n] = w[best] * x[n, best] ** 2
    rest[n] = sum(sin(x[n, k]) * w[k] for k < K)
    positive[n] = x[n, 0] > 0
  }
}
""")


def run_python(script):
    """Runs `script` in a new interpreter, for what depends on the state of a process."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout
