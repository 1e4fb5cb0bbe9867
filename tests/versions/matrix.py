"""Tests one wheel beside old and new versions of what it works with, and prints what passed.

Each environment takes up to 7 GB, so one exists at a time. uv makes them, and fetches a Python
that is not on the PATH. Its downloads go with the environment, unless UV_CACHE_DIR is set.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


class Suite(NamedTuple):
    subject: str  # With {package} for the version of a package.
    patterns: tuple[str, ...]  # Files under tests/.
    architectures: str = ""  # If it only compiles.


class Setup(NamedTuple):
    python: str
    packages: str
    suites: tuple[Suite, ...]
    extra: str = ""


NUMPY = Suite(
    "NumPy {numpy}, cffi {cffi}",
    tuple(f"python/test_{name}.py" for name in ("api", "errors", "numpy", "processes")),
)
PYTORCH = Suite(
    "PyTorch {torch}, torchvision {torchvision}",
    ("python/test_torch*.py", "python/test_compat*.py", "python/test_dtensor.py"),
)
# These need both frameworks.
SETTINGS = Suite("PyTorch {torch} beside JAX {jax}", ("python/test_precision.py",))
JAX = Suite("JAX {jax}", ("python/test_jax*.py", "python/test_shard*.py"))


def nvrtc(package, architectures):
    return Suite(f"NVRTC {{{package}}}", ("versions/test_nvrtc.py",), architectures)


EXPORT = "absl-py flatbuffers"  # What jax.export imports, and JAX does not ask for.
NVRTC_12 = "nvidia-cuda-nvrtc-cu12"
NVRTC_13 = "nvidia-cuda-nvrtc"

SETUPS = {
    "oldest": Setup(
        "3.10",
        "torch==2.5.0 torchvision torch_geometric numpy==1.24.0 cffi==1.15.0",
        (NUMPY, PYTORCH),
    ),
    "middle": Setup(
        "3.12",
        f"torch==2.8.0 torchvision torch_geometric jax==0.4.38 {EXPORT}",
        (PYTORCH, JAX, SETTINGS),
    ),
    # Without PyG, which needs `torch.jit.script`.
    "newest": Setup("3.15", f"torch torchvision jax {EXPORT}", (NUMPY, PYTORCH, JAX, SETTINGS)),
    "cuda12.0": Setup("3.10", f"{NVRTC_12}==12.0.*", (nvrtc(NVRTC_12, "sm_70,sm_90"),)),
    "cuda12": Setup("3.12", "", (nvrtc(NVRTC_12, "sm_70,sm_90"),), extra="[cuda12]"),
    "cuda13": Setup("3.15", "", (nvrtc(NVRTC_13, "sm_75,sm_90,sm_120"),), extra="[cuda13]"),
}


class Row(NamedTuple):
    subject: str
    python: str = ""
    device: str = ""
    result: str = "could not be set up"
    passed: bool = False


class Environment:
    def __init__(self, folder, setup, wheel):
        self._folder = folder
        self._python = folder / "venv" / "bin" / "python"
        self._variables = {
            "UV_CACHE_DIR": str(folder / "downloads"),
            **{k: v for k, v in os.environ.items() if not k.startswith("PYTHON")},
            "TMPDIR": str(folder),
            "OPGRAFT_CACHE_DIR": str(folder / "kernels"),
        }
        self._uv("venv", "--python", setup.python, folder / "venv")
        # torch.compile imports setuptools, which older versions do not ask for.
        packages = [f"{wheel}{setup.extra}", "pytest", "setuptools", *setup.packages.split()]
        self._uv("pip", "install", "--python", self._python, "--only-binary=:all:", *packages)
        installed = json.loads(self._uv("pip", "list", "--python", self._python, "--format=json"))
        self._versions = {package["name"]: package["version"] for package in installed}

    def test(self, suite):
        subject = suite.subject.format_map(self._versions)
        print(f"\nTesting with {subject}", flush=True)
        report = self._folder / "report.xml"
        report.unlink(missing_ok=True)
        options = ["-q", "--tb=short", "-m", "not gpu", "--junitxml", report]
        status = subprocess.call(
            [self._python, "-m", "pytest", *options, *files(suite)],
            cwd=self._folder,
            env={**self._variables, "OPGRAFT_TEST_ARCHITECTURES": suite.architectures},
        )
        python = self._output(self._python, "--version").split()[1]
        device = f"compiled for {suite.architectures.replace(',', ', ')}"
        result = outcome(report) if report.exists() else f"crashed with status {status}"
        return Row(subject, python, device if suite.architectures else "CPU", result, status == 0)

    def _uv(self, *arguments):
        return self._output(find_uv_bin(), "--quiet", *arguments)

    def _output(self, *command):
        return subprocess.check_output(command, cwd=self._folder, env=self._variables, text=True)


def files(suite):
    for pattern in suite.patterns:
        found = sorted((ROOT / "tests").glob(pattern))
        if not found:
            raise FileNotFoundError(f"no test file matches {pattern}")
        yield from found


def outcome(report):
    totals = ElementTree.parse(report).find("testsuite").attrib
    failed = int(totals["failures"]) + int(totals["errors"])
    skipped = int(totals["skipped"])
    counts = {
        "passed": int(totals["tests"]) - failed - skipped,
        "FAILED": failed,
        "skipped": skipped,
    }
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count)


def try_setup(name, wheel):
    # Not under /tmp, which may be held in memory.
    with tempfile.TemporaryDirectory(prefix="compat-", dir=ROOT / "build") as folder:
        try:
            environment = Environment(Path(folder), SETUPS[name], wheel)
        except subprocess.CalledProcessError:
            return [Row(name)]
        return [environment.test(suite) for suite in SETUPS[name].suites]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("setups", nargs="*", help=f"some of {', '.join(SETUPS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.setups) - set(SETUPS):
        parser.error(f"there is no setup {', '.join(unknown)}; there are {', '.join(SETUPS)}")
    # As an exception, so that the environment is removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    wheel = arguments.wheel.resolve(strict=True)
    rows = [row for name in arguments.setups or SETUPS for row in try_setup(name, wheel)]
    print(f"\n{wheel.name}\n\n| with | Python | device | tests |\n| --- | --- | --- | --- |")
    for row in sorted(rows, key=lambda row: row.subject.split()[0]):
        print(f"| {row.subject} | {row.python} | {row.device} | {row.result} |")
    sys.exit(not all(row.passed for row in rows))


if __name__ == "__main__":
    main()
