"""Runs clang-tidy on C++ sources, as a build folder compiles them.

Clang cannot read the headers that GCC has precompiled, and would spend a third of its time on
reading them afresh. So this precompiles them again, with the Clang that clang-tidy belongs to.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def options_by_source(build: Path) -> dict[Path, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    return {source: words[1 : words.index("-o")] for source, words in commands.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    options = options_by_source(arguments.build)
    clang = Path(shutil.which(arguments.clang_tidy)).resolve().with_name("clang++")
    precompiled: dict[str, str] = {}

    def check(source: Path) -> bool:
        words = list(options[source.resolve()])
        if "-include" in words:
            at = words.index("-include")
            words[at : at + 2] = "-include-pch", precompiled[words[at + 1]]
        return subprocess.call([arguments.clang_tidy, "--quiet", source, "--", *words]) == 0

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        for *words, _, header in (words for words in options.values() if "c++-header" in words):
            precompiled[header] = f"{folder}/{len(precompiled)}.pch"
            command = [clang, *words, "-w", "-fpch-instantiate-templates", header]
            subprocess.check_call([*command, "-o", precompiled[header]])
        return 0 if all(list(pool.map(check, arguments.sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
