"""Ops for the tests of sharding, and a way to run many cases in one set of processes."""

import json
import re
import traceback
from pathlib import Path

import pytest

import opgraft as og

# It can be cut along R, where the gradient of w is a sum. Along D it cannot.
NORM = og.op("""op norm(x[..., R, D], w[D]) -> y like x {
  for r < R {
    let scale = 1 / sqrt(0.1 + sum(x[r, d] ** 2 for d < D))
    for d < D { y[r, d] = x[r, d] * scale * w[d] }
  }
}""")
# Along either size.
SNAKE = og.op("""op snake(x[..., R, D], w[D]; k = 1.0) -> y like x {
  y[r, d] = x[r, d] + k * sin(w[d] * x[r, d])
}""")
# Along R its outputs are a sum, a piece and a copy.
MIXED = og.op("""op mixed(x[R, D], w[D]) -> total[D], rows[R], twice[D] {
  total[d] = sum(sin(x[r, d]) for r < R)
  rows[r] = sum(x[r, d] ** 2 * w[d] for d < D)
  twice[d] = 2 * w[d] ** 2
}""")
# Its gradient reads neither input.
ADD = og.op("op add(x[R, D], w[D]) -> y like x { y[r, d] = 3 * x[r, d] + w[d] }")
# It takes only a shape from x.
SPREAD = og.op("op spread(x[R, D], w[D]) -> y like x { y[r, d] = w[d] ** 2 }")
# Each row depends on its number or on R, so a piece would give other values.
NUMBERED = og.op("op numbered(x[R, D], w[D]) -> y like x { y[r, d] = sin(x[r, d] * r / R) * w[d] }")
NOISY = og.op("op noisy(x[R, D], w[D]) -> y like x { y[r, d] = x[r, d] * w[d] * uniform(7, r, d) }")
COUNTS = og.op("""op counts(x[R, D]) -> positive[D]: int, signs[R, D]: bool {
  positive[d] = sum(int(x[r, d] > 0) for r < R)
  signs[r, d] = x[r, d] > 0
}""")
SMALL_COUNT = og.op("op small_count(x[R]) -> n[]: i8 { n = sum(int(x[r] > 0) for r < R) }")
TOTAL = og.op("op total(x[R]) -> y[]: like x { y = sum(x[r] for r < R) }")


def outputs_of(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def manual_examples(framework):
    manual = (Path(__file__).parents[2] / "docs" / "sharding.md").read_text()
    section = manual.split(f"\n## {framework}\n")[1].split("\n## ")[0]
    return "\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))


def run_cases(cases, names, report):
    """Writes what became of each to the file `report`."""
    outcomes = {}
    for name in names:
        try:
            with og.options(backend="reference"):
                cases[name]()
            outcomes[name] = "passed", ""
        except pytest.skip.Exception as skipped:
            outcomes[name] = "skipped", skipped.msg
        except (Exception, pytest.fail.Exception):
            outcomes[name] = "failed", traceback.format_exc()
    Path(report).write_text(json.dumps(outcomes))


def check_report(report):
    """One test serves for all the cases, or each of pytest's workers would start the processes."""
    outcomes = json.loads(Path(report).read_text()).items()
    if failures := [f"{name}: {why}" for name, (outcome, why) in outcomes if outcome == "failed"]:
        pytest.fail("\n".join(failures), pytrace=False)
    if reasons := {why for _, (outcome, why) in outcomes if outcome == "skipped"}:
        pytest.skip(f"some cases passed, and the others were skipped: {'; '.join(reasons)}")
