"""Which sources tools/tidy.py checks again, with a stand-in for clang-tidy."""

import json
import subprocess
import sys

import pytest


def compile_commands(folder, options=""):
    command = f"c++ -I{folder} {options} -o object"
    return json.dumps([{"file": f"{folder}/{name}.cpp", "command": command} for name in "ab"])


@pytest.fixture
def tidy(tmp_path, write, pytestconfig):
    """Runs the script, and gives its status and the sources that it checked."""
    write(
        {
            "clang-tidy": '#!/bin/sh\necho "checked $(basename $2)"\n! grep -q mistake $2\n',
            "compile_commands.json": compile_commands(tmp_path),
            ".clang-tidy": "",
            "a.cpp": '#include "jit/outer.h"',
            "b.cpp": "",
            "jit/outer.h": '#include "jit/inner.h"',
            "jit/inner.h": "",
        }
    )
    (tmp_path / "clang-tidy").chmod(0o755)

    def run():
        command = [sys.executable, "-m", "tools.tidy", "--clang-tidy", tmp_path / "clang-tidy"]
        command += ["--build", tmp_path, "--jobs", "1", tmp_path / "a.cpp", tmp_path / "b.cpp"]
        done = subprocess.run(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True)
        return done.returncode, [word for word in done.stdout.split() if word.endswith(".cpp")]

    assert run() == (0, ["a.cpp", "b.cpp"])
    return run


def test_only_what_an_edit_reaches_is_checked_again(tidy, write):
    assert tidy() == (0, [])
    write({"jit/inner.h": "int more;"})
    assert tidy() == (0, ["a.cpp"])


def test_other_checks_or_options_reach_every_source(tidy, write, tmp_path):
    write({".clang-tidy": "Checks: '*'"})
    assert tidy() == (0, ["a.cpp", "b.cpp"])
    write({"compile_commands.json": compile_commands(tmp_path, "-DMORE")})
    assert tidy() == (0, ["a.cpp", "b.cpp"])


def test_a_source_that_fails_is_not_remembered(tidy, write):
    write({"b.cpp": "mistake"})
    assert tidy() == (1, ["b.cpp"])
    assert tidy() == (1, ["b.cpp"])
