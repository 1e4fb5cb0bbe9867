"""What all the Python tests share: the back ends, the `gpu` marker and a private kernel cache."""

import tempfile
from dataclasses import dataclass

import pytest
import torch

import opgraft as og
from opgraft._core.call import Call


@dataclass(frozen=True)
class Backend:
    name: str
    device: str  # Where a test puts its PyTorch tensors.


@pytest.fixture(params=["reference", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    """Runs the test once on each back end. Under `cuda`, host arrays go to the GPU and back."""
    name = request.param
    options = {"reference": {"backend": "reference"}, "cpu": {}, "cuda": {"device": "cuda"}}
    with og.options(**options[name]):
        yield Backend(name, device="cuda" if name == "cuda" else "cpu")


@pytest.fixture
def calls(monkeypatch):
    """The `og_call`s that reach the library."""
    seen, original = [], Call.__init__

    def record(self, *arguments):
        original(self, *arguments)
        seen.append(self.pointer)

    monkeypatch.setattr(Call, "__init__", record)
    return seen


@pytest.fixture(autouse=True)
def _same_random_numbers():
    torch.manual_seed(0)


def pytest_configure(config):
    # Not a fixture, since test modules make ops while they are collected.
    cache = tempfile.TemporaryDirectory(prefix="opgraft-tests-")
    environment = pytest.MonkeyPatch()
    environment.setenv("OPGRAFT_CACHE_DIR", cache.name)
    environment.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs the GPU too.
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(environment.undo)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
