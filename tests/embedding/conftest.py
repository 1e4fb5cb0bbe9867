"""The library as other programs meet it: installed, and then moved. `make test-embedding` sets
OPGRAFT_BUILD to the build folder, and JULIA to the program, if there is one."""

import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def _run(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command, with more variables in its environment, and gives what it prints."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPGRAFT_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield _run


@pytest.fixture(scope="session")
def prefix(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", os.environ["OPGRAFT_BUILD"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def library(prefix):
    (path,) = prefix.glob("lib*/**/libopgraft.so.1")
    return path


@pytest.fixture(scope="session")
def c_examples(run, prefix, tmp_path_factory):
    """The folder of the programs in examples/c, built by their own CMake project."""
    folder = tmp_path_factory.mktemp("examples")
    strict = "-DCMAKE_C_FLAGS=-pedantic -Wall -Wextra -Werror"
    run("cmake", "-S", EXAMPLES / "c", "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", strict)
    run("cmake", "--build", folder)
    return folder
