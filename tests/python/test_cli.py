"""The command line."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opgraft as og
from opgraft._cli import main

ROOT = Path(__file__).parents[2]
WAVE = """
op wave(file[N], k[]: int; gain = 1.0, on = true, mode: "1" | "cos" = "1") -> y[N], n[]: int {
  y[i] = gain * (cos(file[i]) if mode == "cos" else file[i]) * k if on else 0
  n = N
}
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in a folder of its own. Gives what was printed or, if it is to fail, the complaint."""
    monkeypatch.chdir(tmp_path)
    Path("my wave.og").write_text(WAVE)
    np.save("x.npy", np.array([0, 1, 2], np.float32))

    def run(line, fails=False):
        status = main(shlex.split(line))
        printed = capsys.readouterr()
        assert status == int(fails), printed
        return printed.err if fails else printed.out

    return run


def test_check_gives_the_place_of_each_error(command):
    Path("bad.og").write_text("op f(x[N]) -> y[N] {\n  y[n] = z[n]\n}")
    Path("two.og").write_text(WAVE + WAVE.replace("wave", "other"))
    assert command("check 'my wave.og' two.og") == ""
    complaint = command("check bad.og two.og absent.og", fails=True)
    assert re.fullmatch(r"bad.og:2:10: .*'z'.*\n(  .*\n)+absent.og: No such file.*\n", complaint)
    assert "name one of: wave, other" in command("grad two.og", fails=True)
    assert command("grad two.og --name other").startswith("op other_vjp(")


def test_grad_prints_an_op_that_compiles(command):
    gradient = og.op(command("grad scale --wrt a"))
    assert gradient([1.0, 2.0], [3.0], [1.0, 10.0]).tolist() == [21]
    assert len(og.op(command("grad scale")).outputs) == 2


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_run_saves_outputs_and_gradients(command, device):
    command(f"run 'my wave.og' file=x.npy --grad k=2 gain=1.5 mode=cos --device {device} -o out")
    x = np.load("x.npy")
    with np.load("out") as saved:
        assert list(saved) == ["y", "n", "d_file"]
        np.testing.assert_allclose(saved["y"], 3 * np.cos(x), rtol=1e-6, strict=True)
        np.testing.assert_allclose(saved["d_file"], -3 * np.sin(x), rtol=1e-6)
        assert saved["n"] == 3


def test_run_prints_without_a_file(command):
    assert command("run 'my wave.og' file=[1,2] k=3 mode=1") == "y = [3. 6.]\nn = 2\n"
    assert command("run 'my wave.og' file=[1] k=3 on=false") == "y = [0.]\nn = 1\n"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("run scael", "scael is neither a file nor one of .*scale"),
        ("run scale x.npy", "expected NAME=VALUE, but got 'x.npy'"),
        ("run scale x=x.npy", "input a was not given"),
        ("run scale x=x.npy a=1 a=2", "input a is given twice"),
        ("run scale x=y.npy a=1", "input x must be a .npy file.*'y.npy' cannot be read: No such"),
        ("run scale 'x=my wave.og' a=1", "it is no .npy file"),
        ("run scale x=x.npy a=1 b=2", "there is no input or attribute b"),
        ("run potential x=[[1]] eps=small", "attribute eps must be a real, but got 'small'"),
        ("run scale x=x.npy a=1 -o absent/out.npz", "No such file.*absent/out.npz"),
        ("emit scale x=f33[4] a=1 --target cpu", "must be described like 'f32"),
        ("emit scale x=f32[4] a=1 --target sm_9", "unknown target 'sm_9'"),
    ],
)
def test_a_mistake_gets_one_line(command, words, complaint):
    assert re.fullmatch(f"opgraft: .*{complaint}.*\n", command(words, fails=True))


def test_what_a_later_release_might_give_a_meaning_is_refused(command, capsys):
    assert "has no op named other" in command("grad scale --name other", fails=True)
    assert "must be a .npy file, a list or a number" in command("run scale x={[1]:2}", fails=True)
    with pytest.raises(SystemExit):
        main(["run", "scale", "x=1", "a=2", "--gr"])
    assert "unrecognized arguments: --gr" in capsys.readouterr().err


def test_a_failed_run_leaves_the_output_file_as_it_was(command):
    Path("out.npz").write_text("earlier")
    command("run roi_align x=[[[[1]]]] boxes=[[0,0,1,1]] batch=[5] -o out.npz", fails=True)
    assert Path("out.npz").read_text() == "earlier"


def test_emit_and_explain_are_those_of_a_plan(command):
    plan = og.ops.scale.plan("f32[3]", "f16[]")
    assert command("emit scale x=x.npy a=f16[] --target sm_90") == plan.emit("sm_90")
    assert command("explain scale x=f32[3] a=f16[] --target cpu") == plan.explain("cpu")
    backward = og.ops.scale.vjp().plan("f32[3]", "f16[]", "f32[3]")
    assert command("emit scale x=x.npy a=f16[] --target cpu --grad") == backward.emit("cpu")


def test_explain_shows_each_pass(command):
    shown = command("explain potential x=f32[4096,3] --target sm_90 --passes --grad")
    passes = re.findall(r"(?m)^== (\w+)", shown)
    assert passes[:2] == ["core", "specialise"]
    assert "lower_scatters" in passes
    assert passes[-3:] == ["sequence", "emit", "reuse_scratch"]
    assert "quick_rsqrt" not in shown.partition("== cheapen")[0]
    assert "quick_rsqrt" in shown.partition("== cheapen")[2].partition("\n== ")[0]


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_bench_gives_times_and_shares_that_agree(command, target):
    report = command(f"bench 'my wave.og' file=bf16[5000000] k=2 --target {target}")
    rows = re.findall(r"(\w+) +(\S+) µs +(\S+) MB +(\S+)% of the roof", report)
    bandwidth = float(re.search(r"(\S+) GB/s", report)[1])
    assert [(name, float(moved)) for name, _, moved, _ in rows] == [
        ("forward", 20),
        ("backward", 30),
    ]
    for _, time, moved, share in rows:
        roof = float(moved) / bandwidth * 1000
        assert float(share) == pytest.approx(100 * roof / float(time), rel=0.1, abs=0.1)


def test_list_shows_each_signature(command):
    listing = command("list")
    assert re.findall(r"(?m)^op (\w+)\(", listing) == dir(og.ops)
    assert "op scale(x[...], a[...]) -> y[...]\n" in listing


def test_the_cache_is_counted_and_cleared(command, monkeypatch):
    monkeypatch.setenv("OPGRAFT_CACHE_DIR", "kernels")
    og.op("op only_here(x[N]) -> y[N] { y[n] = x[n] }")([1.0])
    Path("kernels/notes.txt").write_text("the user's own")
    assert re.fullmatch(r"kernels: 1 entry, 0\.0 MiB of 256\.0 MiB\n", command("cache"))
    assert "0 entries" in command("cache clear")
    assert [path.name for path in Path("kernels").iterdir()] == ["notes.txt"]


def test_doctor_runs_a_kernel(command):
    report = command("doctor")
    assert re.search(r"(?m)^on the CPU +a kernel and its gradient ran$", report)
    assert re.search(r"(?m)^NVRTC +/.*libnvrtc.*, version 1\d\.\d+$", report)
    assert re.search(r"(?m)^C compiler +/", report)


@pytest.mark.gpu
def test_doctor_finds_the_gpu(command):
    report = command("doctor")
    assert re.search(r"(?m)^driver +for CUDA 1\d\.\d+\nGPU +0: \w.*, sm_\d+, \d+ multi", report)
    assert re.search(r"(?m)^on the GPU +a kernel and its gradient ran$", report)
    assert "__global__" in command("emit scale x=x.npy a=1")


def test_doctor_names_each_cure(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    broken = {"CC": "no-such-cc", "OPGRAFT_NVRTC": "/no/such/file", "CUDA_VISIBLE_DEVICES": ""}
    for name, value in (broken | {"OPGRAFT_CACHE_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    done = subprocess.run(
        [sys.executable, "-m", "opgraft", "doctor"], capture_output=True, text=True
    )
    assert done.returncode == 1
    for line in (
        "driver +MISSING: .*install NVIDIA's driver",
        "NVRTC +MISSING: .*OPGRAFT_NVRTC",
        "C compiler +MISSING: .*no-such-cc.*Install gcc or clang",
        "cache +MISSING: .*Set OPGRAFT_CACHE_DIR",
        "on the CPU +FAILED: ",
    ):
        assert re.search(f"(?m)^{line}", done.stdout), done.stdout


def test_every_command_has_help_with_an_example(capsys):
    with pytest.raises(SystemExit):
        main([])
    names = re.findall(r"(?m)^    (\w+) +[A-Z]", capsys.readouterr().out)
    assert " ".join(names) == "check grad run tune emit explain bench build list doctor cache"
    for name in names:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert f"Example: opgraft {name}" in capsys.readouterr().out


def test_the_manual_runs(command):
    Path("examples").symlink_to(ROOT / "examples")
    np.save("x.npy", np.random.default_rng(0).random((5, 3)))
    lines = re.findall(r"(?m)^opgraft ([^#\n]*)", (ROOT / "docs" / "cli.md").read_text())
    assert len(lines) > 5
    for line in lines:
        if not line.startswith("bench"):  # It has its own test, and takes a second.
            command(line)
