"""tools/need, on a machine that has only what each test gives it."""

import shutil
import subprocess
from pathlib import Path

import pytest

NEED = Path(__file__).parents[2] / "tools" / "need"


@pytest.fixture
def programs(tmp_path):
    """The whole PATH. With no apt-get in it, the script can only say what it lacks."""
    for name in ("cut", "flock"):
        (tmp_path / name).symlink_to(shutil.which(name))
    return tmp_path


def lacking(programs, *packages):
    run = subprocess.run(
        [NEED, *packages], env={"PATH": programs}, capture_output=True, text=True, check=False
    )
    return run.stderr.removeprefix("Please install what Debian calls:").split()


def test_a_bare_machine_lacks_everything(programs):
    packages = ["g++", "abigail-tools", "clang-22", "libclang-rt-22-dev", "ninja-build"]
    packages += ["doctest-dev", "python3-venv", "python3-dev"]
    assert lacking(programs, *packages) == packages


def test_clang_can_come_without_its_sanitizers(programs):
    clang = programs / "clang-22"
    clang.write_text(f"#!/bin/sh\necho {programs}\n")
    clang.chmod(0o755)
    assert lacking(programs, "clang-22", "libclang-rt-22-dev") == ["libclang-rt-22-dev"]
    (programs / "lib").mkdir()
    assert lacking(programs, "clang-22", "libclang-rt-22-dev") == []
