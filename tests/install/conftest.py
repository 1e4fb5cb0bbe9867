"""What `make wheel` left in dist/, and a new environment to install it in."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

DIST = Path(__file__).parents[2] / "dist"


class Environment:
    """A virtual environment outside the checkout, with nothing in it, not even pip."""

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "venv" / "bin" / "python"
        venv.create(folder / "venv", symlinks=True)
        self._variables = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("OPGRAFT", "PYTHON"))},
            "OPGRAFT_CACHE_DIR": str(folder / "kernels"),
            # pip unpacks sources here, and ccache must know them for those of the checkout.
            "TMPDIR": str(folder),
            "CCACHE_BASEDIR": str(folder),
        }

    def run(self, *command):
        """What the command prints."""
        done = subprocess.run(
            command, cwd=self.folder, env=self._variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, requirement):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        self.run(*pip, "install", "--no-compile", requirement)

    def run_python(self, script):
        # An op that falls back on the interpreter only warns.
        return self.run(self.python, "-W", "error::RuntimeWarning", "-c", script)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


@pytest.fixture
def wheel():
    (path,) = DIST.glob("*.whl")
    return path


@pytest.fixture
def sdist():
    (path,) = DIST.glob("opgraft-*.tar.gz")
    return path


@pytest.fixture
def tarball():
    (path,) = DIST.glob("libopgraft-*.tar.gz")
    return path
