"""Shows that the tests of random ops can fail: `make plant-faults`.

Each fault is a small edit to a copy of one source file. The copy is linked into a test program of
its own ahead of the library, so the source tree and the build stay as they are.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fuzz import run

ROOT = Path(__file__).resolve().parents[3]
TARGET = "tests/cpp/test_random"
SEEDS = range(200)
SEEDS_WITH_SCANS = range(200, 300)


class Fault(NamedTuple):
    name: str
    backends: str
    file: str
    right: str
    wrong: str
    seeds: range = SEEDS


FAULTS = [
    Fault(
        "the slope of tanh lacks a square",
        "reference",
        "jit/ir/primitives.cpp",
        "g * (real(1) - y * y)",
        "g * (real(1) - y)",
    ),
    Fault(
        "the slope of % by its divisor has the wrong sign",
        "reference",
        "jit/ir/primitives.cpp",
        "-g * call(kFloorDiv, a, b)",
        "g * call(kFloorDiv, a, b)",
    ),
    Fault(
        "a vjp forgets the else branch",
        "reference",
        "jit/derive/vjp.cpp",
        "reverse(branch->else_body)",
        "Reversed{}",
    ),
    Fault(
        "a search that is read back misses its winner",
        "reference",
        "jit/derive/read_back.cpp",
        "index + integer(1)",
        "index",
    ),
    Fault(
        "a batch reads only its first member",
        "reference",
        "jit/derive/batch.cpp",
        "prefixed(index, node.operands())",
        "prefixed(integer(0), node.operands())",
    ),
    Fault(
        "a state that is read above its write is taken for inactive",
        "reference",
        "jit/derive/activity.cpp",
        "scan != nullptr && known",
        "false && known",
        SEEDS_WITH_SCANS,
    ),
    Fault(
        "a state that is read above its write gets no cotangent",
        "reference",
        "jit/derive/vjp.cpp",
        "fed.contains(state)",
        "false",
        SEEDS_WITH_SCANS,
    ),
    Fault(
        "the write of a state that is read above it is taken for dead",
        "reference",
        "jit/derive/tidy/remove_dead_code.cpp",
        "known != live.size()",
        "false",
        SEEDS_WITH_SCANS,
    ),
    Fault(
        "a state that feeds a jump in the next step is simplified",
        "reference",
        "jit/derive/tidy/jumps.cpp",
        "known != found.names.size()",
        "false",
        SEEDS_WITH_SCANS,
    ),
    Fault(
        "a fold over a warp skips its last shuffle",
        "emulated",
        "jit/lower/exchange.cpp",
        "bit > 0;",
        "bit > 1;",
    ),
    Fault(
        "the threads of a team scatter without atomics",
        "emulated",
        "jit/kernel/placement.cpp",
        "store.scattered.end(), leaves_its_thread)",
        "store.scattered.end(), is_spread)",
    ),
    Fault(
        "a fold counts the points past the end of its axis",
        "cpu",
        "jit/lower/distribute.cpp",
        "filtered(how, valid, part)",
        "filtered(how, valid | !valid, part)",
    ),
    Fault(
        "partial results overlap",
        "cpu",
        "jit/lower/distribute.cpp",
        "part * partial.buffer->strides[0]",
        "part",
    ),
    Fault(
        "a nest is fused with one whose result it reads",
        "cpu",
        "jit/schedule/fuse.cpp",
        "touched = other.buffers_read()",
        "touched",
    ),
]


def build_with(fault: Fault, build: Path, folder: Path) -> Path:
    """Repeats the build's own commands, for the edited file and for the link."""
    source = (ROOT / fault.file).read_text()
    if source.count(fault.right) != 1:
        sys.exit(f"{fault.file} must hold `{fault.right}` once; bring {__file__} up to date")
    edited, compiled, program = folder / "fault.cpp", folder / "fault.o", folder / "test_random"
    edited.write_text(source.replace(fault.right, fault.wrong))

    listed = subprocess.check_output(["ninja", "-t", "commands", TARGET], cwd=build, text=True)
    commands = [shlex.split(line) for line in listed.splitlines()]
    compile_ = next(words for words in commands if words[-1].endswith(fault.file))
    flags = compile_[: compile_.index("-MD")]
    subprocess.check_call([*flags, "-w", "-c", edited, "-o", compiled], cwd=build)
    link = [word for word in commands[-1] if word not in (":", "&&")]
    at = link.index(TARGET)
    subprocess.check_call([*link[:at], program, compiled, *link[at + 1 :]], cwd=build)
    return program


def is_caught(fault: Fault, build: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        faulty = build_with(fault, build, Path(folder))

        def fails(program: Path, seed: int) -> bool:
            return run(program, fault.backends, range(seed, seed + 1))[0] != 0

        catches = (
            seed for seed in fault.seeds if fails(faulty, seed) and not fails(build / TARGET, seed)
        )
        seed = next(catches, None)
    verdict = "MISSED" if seed is None else f"caught by seed {seed} on {fault.backends}"
    print(f"{fault.name}: {verdict}", flush=True)
    return seed is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Ninja build that has test_random")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        caught = list(pool.map(lambda fault: is_caught(fault, args.build.resolve()), FAULTS))
    print(f"{sum(caught)} of {len(FAULTS)} faults were caught")
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
