"""Runs clang-tidy on C++ sources, as a build folder compiles them.

Clang cannot read the headers that GCC has precompiled, and would spend a third of its time on
reading them afresh. So this precompiles them again, with the Clang that clang-tidy belongs to.

A source that has passed is not checked again until one of its inputs changes: its text, a header
of the project that it includes, its options, the checks, clang-tidy or these scripts. The system's
headers do not count. To check every source again, remove the folder `tidy` from the build folder.
"""

import argparse
import hashlib
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import includes


def options_by_source(build: Path) -> dict[Path, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    return {source: words[1 : words.index("-o")] for source, words in commands.items()}


def digest_of_inputs(source: Path, options: list[str], clang_tidy: Path) -> str:
    folders = tuple(Path(word[2:]) for word in options if word.startswith("-I"))
    files = includes.with_all_includes(source, folders)
    files |= {checks for folder in source.parents if (checks := folder / ".clang-tidy").exists()}
    files |= {Path(__file__), Path(includes.__file__)}
    contents = [(str(file), file.read_bytes()) for file in sorted(files)]
    program = str(clang_tidy), clang_tidy.stat().st_mtime_ns
    return hashlib.sha256(repr((contents, options, program)).encode()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    options = options_by_source(arguments.build)
    clang_tidy = Path(shutil.which(arguments.clang_tidy)).resolve()
    # It has an empty file for each digest that has passed.
    passed = arguments.build / "tidy"
    passed.mkdir(exist_ok=True)
    marks = {
        source: passed / digest_of_inputs(source, options[source], clang_tidy)
        for source in map(Path.resolve, arguments.sources)
    }
    changed = [source for source, mark in marks.items() if not mark.exists()]
    print(f"clang-tidy: {len(changed)} of {len(marks)} sources to check", flush=True)
    if not changed:
        return 0
    precompiled: dict[str, str] = {}

    def check(source: Path) -> bool:
        words = list(options[source])
        if "-include" in words:
            at = words.index("-include")
            words[at : at + 2] = "-include-pch", precompiled[words[at + 1]]
        if subprocess.call([clang_tidy, "--quiet", source, "--", *words]) != 0:
            return False
        marks[source].touch()
        return True

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        for *words, _, header in (words for words in options.values() if "c++-header" in words):
            precompiled[header] = f"{folder}/{len(precompiled)}.pch"
            clang = clang_tidy.with_name("clang++")
            command = [clang, *words, "-w", "-fpch-instantiate-templates", header]
            subprocess.check_call([*command, "-o", precompiled[header]])
        return 0 if all(list(pool.map(check, changed))) else 1


if __name__ == "__main__":
    sys.exit(main())
