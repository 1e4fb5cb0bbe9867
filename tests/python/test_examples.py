"""The examples and the README's code, run as a reader would run them."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True)


def test_the_demo_needs_no_framework():
    without_frameworks = (
        "import runpy, sys\n"
        "sys.modules.update(torch=None, jax=None)\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    output = run("-c", without_frameworks, ROOT / "examples" / "demo.py")
    for name in ("scale", "temporal_shift", "interlace", "trilinear", "potential", "roi_align"):
        assert f"\n{name}:" in output
    assert "d_a = [22.4]" in output
    assert "y = [4.5 6.5 8.5 16.5 18.5 20.5 28.5 30.5 32.5]" in output


def test_training_through_an_op_of_ones_own_lowers_the_loss():
    output = run(ROOT / "examples" / "train_own_op.py", "--steps", "200", "--batch", "128")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses[-1] < losses[0] / 10


def test_the_readme_finds_the_delays():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    promised = re.search(r"print\(.*# (.*)", code)[1]
    assert run("-c", code).strip() == promised
