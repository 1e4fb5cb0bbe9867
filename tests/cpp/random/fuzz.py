"""Runs the tests of random ops on all cores: `make fuzz BACKENDS=cpu SEEDS=0:10000`.

Seeds go to the test program a few at a time, so that a crash or a hang costs only those.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

# A process that uses a GPU takes a second to start.
SEEDS_PER_PROCESS = 10
# However many seeds it has: one huge op can take minutes, which it must have alone too.
SECONDS_PER_PROCESS = 600
OPTIONS = ["--minimal", "--no-colors", "--test-suite-exclude=coverage"]


def run(program: Path, backends: str, seeds: range) -> tuple[int, str]:
    """The exit status, which is negative after a crash or a hang, and the output."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            "OPGRAFT_TEST_SEEDS": f"{seeds.start}:{seeds.stop}",
            "OPGRAFT_TEST_BACKENDS": backends,
            "OPGRAFT_CACHE_DIR": cache,
        }
        # The compilers and emulators that it starts inherit this limit, so none can hang for good.
        command = ["prlimit", f"--cpu={SECONDS_PER_PROCESS}", program, *OPTIONS]
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def failures(program: Path, backends: str, seeds: range) -> dict[int, str]:
    """What went wrong with each seed that fails."""
    status, output = run(program, backends, seeds)
    if status == 0:
        return {}
    if len(seeds) == 1:
        ending = f"\nkilled by signal {-status}, or out of time" if status < 0 else ""
        return {seeds[0]: output + ending}
    named = {int(seed) for seed in re.findall(r"OPGRAFT_TEST_SEEDS=(\d+)", output)}
    found: dict[int, str] = {}
    for seed in sorted(named) if named and "CRASHED" not in output and status == 1 else seeds:
        found |= failures(program, backends, range(seed, seed + 1))
    return found or {seeds[0]: f"only together with the seeds up to {seeds.stop}:\n{output}"}


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    seeds = range(int(first), int(end) if end else int(first) + 1)
    if not seeds or seeds.start < 0:
        raise ValueError(text)
    return seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the path of test_random")
    parser.add_argument("--backends", required=True, help="some of reference,cpu,emulated,cuda")
    parser.add_argument("--seeds", required=True, type=seed_range, help="one, or first:end")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    size = max(1, min(SEEDS_PER_PROCESS, len(args.seeds) // args.jobs))
    parts = [args.seeds[at : at + size] for at in range(0, len(args.seeds), size)]
    failed: list[int] = []
    done = 0
    pool = ThreadPoolExecutor(args.jobs)
    try:
        jobs = {pool.submit(failures, args.program, args.backends, part): part for part in parts}
        for job in as_completed(jobs):
            for seed, output in job.result().items():
                failed.append(seed)
                print(output)
                print(f"again: make fuzz BACKENDS={args.backends} SEEDS={seed}\n", flush=True)
            before, done = done, done + len(jobs[job])
            if before // 100 != done // 100:
                print(f"{done} of {len(args.seeds)} ops, {len(failed)} failed", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{done} ops on {args.backends}, {(used.ru_utime + used.ru_stime) / done:.2f} CPU-seconds",
        "each;",
        f"these failed: {sorted(failed)}" if failed else "none failed",
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
