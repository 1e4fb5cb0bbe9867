"""`op.tune`. Which candidate wins is up to the clock, so the C++ tests cover the choice."""

import re
import subprocess
import sys

import jax
import numpy as np
import pytest
import torch

import opgraft as og


def squares(name):
    """A name of its own gives it kernels that no other test has tuned."""
    return og.op(
        f"op {name}(x[R, C], w[C]) -> y[R] {{ y[r] = sum(w[c] * x[r, c] ** 2 for c < C) }}"
    )


def headings(printed):
    return re.findall(r"(?m)^(\w+)\(.*\): (.*)$", printed)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_training_step_runs_what_was_tuned(device, capsys):
    op = squares("trained")
    x, w = torch.rand(300, 40, device=device), torch.rand(40, device=device, requires_grad=True)
    op.tune(x, w)
    printed = capsys.readouterr().err
    assert [name for name, _ in headings(printed)] == ["trained", "trained_vjp"]
    assert len(re.findall(r"kernel 0, candidate \d+: [\d.]+ us", printed)) >= 4
    assert "differs" not in printed

    compiles = og.stats()["compiles"]
    y = op(x, w)
    y.backward(torch.ones_like(y))
    assert og.stats()["compiles"] == compiles
    torch.testing.assert_close(y, x.square() @ w)
    torch.testing.assert_close(w.grad, x.square().sum(0))


def test_jax_is_tuned_and_a_later_process_knows(capsys, tmp_path):
    op, x, w = squares("remembered"), np.ones((9, 4), np.float32), np.ones(4, np.float32)
    op.tune(*(jax.device_put(each, jax.devices("cpu")[0]) for each in (x, w)))
    assert capsys.readouterr().err.count("  kept") == 2

    (tmp_path / "op.og").write_text(op.source)
    np.save(tmp_path / "x.npy", x)
    command = [sys.executable, "-m", "opgraft", "tune", "op.og", "x=x.npy", "w=[1,1,1,1]"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [text for _, text in headings(done.stderr)] == ["it has been tuned already"] * 2


def test_deterministic_mode_and_other_ops_are_left_alone(capsys):
    with og.options(deterministic=True):
        squares("fixed").tune(np.ones((2, 2)), np.ones(2))
    squares("fixed")(np.ones((2, 2)), np.ones(2))
    texts = [text for _, text in headings(capsys.readouterr().err)]
    assert texts == ["deterministic mode keeps its own schedule"] * 2


def test_ctrl_c_stops_it(monkeypatch):
    class Interrupted:
        def write(self, _):
            raise KeyboardInterrupt

    op = squares("stopped")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", Interrupted())
        with pytest.raises(KeyboardInterrupt):
            op.tune(np.ones((2, 2)), np.ones(2))
    assert op(np.ones((2, 2)), np.ones(2)).tolist() == [2, 2]
