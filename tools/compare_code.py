"""Compares the source that a commit and the working tree generate, and fails on any difference.

The cases are the benchmark's rows and random ops, both as the working tree has them. Each is
emitted forward and as a gradient, for the CPU and for sm_90, in default and deterministic mode.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "build" / "compare"


def build_commit(revision: str) -> Path:
    """Builds the commit's library in a copy of its tree, and gives the build folder."""
    parse = ["git", "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"]
    commit = subprocess.run(parse, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout.strip()
    if not commit:
        raise SystemExit(f"'{revision}' is not a commit")
    tree = FOLDER / "commits" / commit
    # With the paths of a checkout, relative to the tree, ccache already knows most of the objects.
    build = tree / "build" / "release"
    environment = os.environ | {"CCACHE_BASEDIR": str(tree)}
    if not (build / "build.ninja").exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        configure = ["cmake", "-S", tree, "-B", build, "-G", "Ninja", "--log-level=WARNING"]
        subprocess.check_call(configure, env=environment)
    subprocess.check_call(["cmake", "--build", build, "--target", "opgraft"], env=environment)
    return build


def start_emitting(build: Path, listing: Path, folder: Path, rows: list[str]) -> subprocess.Popen:
    shutil.rmtree(folder, ignore_errors=True)
    command = [sys.executable, ROOT / "tools" / "emit_cases.py", listing, folder, *rows]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": f"{build}/python:{ROOT}"})


def report(before: Path, after: Path) -> bool:
    """Prints the names of the sources that differ, and tells whether all are the same."""
    old, new = ({p.name: p.read_bytes() for p in side.iterdir()} for side in (before, after))
    names = sorted(old | new)
    different = [name for name in names if old.get(name) != new.get(name)]
    for name in different:
        print("differs:", name)
    print(f"{len(different)} of {len(names)} generated sources differ.")
    if different:
        print("To see how: diff -ru", os.path.relpath(before), os.path.relpath(after))
    return bool(names) and not different


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="the commit to compare with")
    parser.add_argument("--build", type=Path, required=True, help="the working tree's build folder")
    parser.add_argument("--seeds", default="0:300", metavar="FIRST:END", help="the random ops")
    parser.add_argument(
        "--rows", nargs="*", default=[""], help="only the benchmark's rows whose names begin so"
    )
    arguments = parser.parse_args()

    before, after, listing = FOLDER / "before", FOLDER / "after", FOLDER / "cases.jsonl"
    builds = {before: build_commit(arguments.base), after: arguments.build.resolve()}
    print_cases = builds[after] / "tests/cpp/random/cases/print_cases"
    listing.write_bytes(subprocess.check_output([print_cases, *arguments.seeds.split(":")]))
    sides = [start_emitting(builds[side], listing, side, arguments.rows) for side in builds]
    statuses = [side.wait() for side in sides]
    return 0 if not any(statuses) and report(before, after) else 1


if __name__ == "__main__":
    sys.exit(main())
