"""What the tests of JAX, TensorFlow and DLPack share."""

import re
import runpy
from pathlib import Path

import opgraft as og

WAVE = og.op("""
op wave(x[..., D], w[D]; gain = 1.0, squared = false) -> y[..., D], total[] {
  for d < D {
    y[d] = gain * sin(x[d] * w[d])
    total += (x[d] * w[d]) ** 2 if squared else x[d] * exp(w[d])
  }
}""")
NEAREST = og.op("""
op nearest(p[N], q[M]) -> gap[N], which[N]: int, near[N]: bool {
  for i < N {
    let k = argmin((p[i] - q[j]) ** 2 for j < M)
    which[i] = k
    gap[i] = (p[i] - q[k]) ** 3
    near[i] = abs(p[i] - q[k]) < 0.2
  }
}""")
PICK = og.op("op pick(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }")


def run_the_manual_on(framework, folder):
    """From a file, since TensorFlow reads the source of what it traces."""
    manual = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text()
    example = re.search(f"## {framework}\n\n```python\n(.*?)```", manual, re.DOTALL)[1]
    (folder / "example.py").write_text(example)
    runpy.run_path(str(folder / "example.py"))
