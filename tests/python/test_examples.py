"""The examples and the README's code, run as a reader would run them."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import opgraft as og

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def run(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True)


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs an example in this process, which has its framework loaded, and gives what it prints."""

    def run_here(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    # On tensors this small, PyTorch's threads only wait for those of the tests that run beside.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield run_here
    torch.set_num_threads(threads)


def numbers_after(label, output):
    return [float(number) for number in re.findall(f"{label} +(\\S+)", output)]


def test_the_demo_needs_no_framework():
    without_frameworks = (
        "import runpy, sys\n"
        "sys.modules.update(torch=None, jax=None)\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    output = run("-c", without_frameworks, EXAMPLES / "demo.py")
    for name in dir(og.ops):
        assert f"\n{name}:" in output
    assert "d_a = [22.4]" in output
    assert "y = [4.5 6.5 8.5 16.5 18.5 20.5 28.5 30.5 32.5]" in output


def test_training_through_an_op_of_ones_own_lowers_the_loss(example):
    losses = numbers_after("loss", example("train_own_op.py", "--steps", 200, "--batch", 128))
    assert losses[-1] < losses[0] / 10


def test_the_interlacing_block_learns_its_offsets(example):
    output = example("temporal_interlacing.py", "--steps", 150, "--batch", 8)
    errors = numbers_after("off by", output)
    assert errors[0] > 0.8
    assert errors[-1] < 0.15


def test_colliding_galaxies_keep_their_energy(example, tmp_path):
    output = example("nbody.py", "--bodies", 40, "--frames", 42, "--output", tmp_path)
    assert numbers_after("peak of", output)[0] > 2 * numbers_after("went from", output)[0]
    assert numbers_after("at most", output)[0] < 1e-3
    with Image.open(tmp_path / "nbody.gif") as animation:
        assert animation.n_frames == 42
    with Image.open(tmp_path / "nbody_energy.png") as plot:
        assert plot.convert("L").getextrema() == (0, 255)


def test_the_hash_grid_learns_distances_away_from_the_surface(example, tmp_path):
    output = example("signed_distance.py", "--steps", 100, "--batch", 256, "--output", tmp_path)
    errors = numbers_after("off by", output)
    assert errors[-1] < errors[0] / 10
    assert numbers_after("eikonal", output)[-1] < 0.05
    with Image.open(tmp_path / "signed_distance.png") as picture:
        assert picture.convert("L").getextrema() == (0, 255)


def test_gaussians_paint_a_sunset(example, tmp_path):
    quick = "--size", 40, "--gaussians", 60, "--steps", 60, "--output", tmp_path
    decibels = numbers_after("PSNR", example("gaussian_picture.py", *quick))
    assert decibels[-1] > decibels[0] + 8
    with Image.open(tmp_path / "gaussian_picture.gif") as animation:
        assert animation.n_frames > 10


def test_gaussians_paint_a_picture_from_a_file(example, tmp_path):
    flag = np.full((20, 40, 3), [220, 30, 30], np.uint8)
    flag[:, 20:] = [30, 30, 220]
    Image.fromarray(flag).save(tmp_path / "flag.png")
    quick = "--gaussians", 60, "--steps", 60, "--output", tmp_path
    example("gaussian_picture.py", tmp_path / "flag.png", *quick)
    with Image.open(tmp_path / "gaussian_picture.png") as both:
        original, painting = np.split(np.array(both, float), 2, axis=1)
    np.testing.assert_array_equal(original, flag)
    assert np.abs(painting - flag).mean() < 10


def test_the_wave_speed_is_recovered(example, tmp_path):
    quick = "--cells", 24, "--sources", 3, "--steps", 25, "--output", tmp_path
    output = example("wave_speed.py", *quick)
    misfits = numbers_after("misfit", output)
    assert misfits[-1] < misfits[0] / 20
    assert numbers_after("off by", output)[-1] < 0.4
    with Image.open(tmp_path / "wave_speed.png") as picture:
        assert picture.convert("L").getextrema() == (0, 255)


def test_two_bodies_of_the_simulation_go_round_in_keplers_time():
    mass, distance, softening = np.array([1.0, 3.0]), 2.0, 0.1
    frequency = np.sqrt(mass.sum() / (distance**2 + softening**2) ** 1.5)
    radius = distance * np.array([[mass[1]], [-mass[0]]]) / mass.sum()
    simulation = runpy.run_path(str(EXAMPLES / "nbody.py"))["Simulation"](
        radius * [1, 0], radius * [0, frequency], mass, frame_time=np.pi / 2 / frequency
    )
    for direction in ([0, 1], [-1, 0], [0, -1], [1, 0]):
        simulation.advance_frame()
        np.testing.assert_allclose(simulation.position, radius * direction, atol=0.01)


def test_tensorflow_finds_the_factor(example):
    (found,) = numbers_after("a =", example("fit_in_tensorflow.py", "--a", -1.7, "--steps", 40))
    assert found == pytest.approx(-1.7, abs=0.02)


def test_the_readme_finds_the_delays():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    promised = re.search(r"print\(.*# (.*)", code)[1]
    assert run("-c", code).strip() == promised
