"""Runs jobs in forked processes, which the parent can do as long as it has not used a GPU.

A fault on a GPU ruins its process, and must not cost the other results. And a process that has
called an op at one size may open that size for the next call, so no two jobs of a process share an
op: each then gets the kernels of a program that calls it at one size.
"""

import contextlib
import multiprocessing
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace

_FORK = multiprocessing.get_context("fork")
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[], object]
    op: str | None = None  # The only op that it calls. Without one, it has a process to itself.
    # Saves `run` some time, such as that of imports, while other processes are starting up too.
    start_up: Callable[[], object] | None = None


class JobError(Exception):
    """Its text is one line, for a report."""


def describe_failure(what, error):
    """Logs the exception with its traceback, and returns a line for a report."""
    print(f"{what} failed:\n", *traceback.format_exception(error), sep="", file=sys.stderr)
    return f"{type(error).__name__}: {error}".splitlines()[0][:160]


def batches(jobs, at_least=1):
    """Lists of jobs that may share a process."""
    shared = [[] for _ in range(at_least)]
    for turn, job in enumerate(job for job in jobs if job.op):
        free = (b for b in shared[turn % at_least :] if all(other.op != job.op for other in b))
        batch = next(free, None)
        if batch is None:
            shared.append([job])
        else:
            batch.append(job)
    return [batch for batch in shared if batch] + [[job] for job in jobs if not job.op]


class _Worker:
    """Starts up at once, runs its jobs when it is asked to, and stops at the first that fails."""

    def __init__(self, jobs):
        self.jobs = jobs
        self._pipe, theirs = _FORK.Pipe()
        self._process = _FORK.Process(target=self._serve, args=[theirs])
        self._process.start()
        theirs.close()

    def _serve(self, pipe):
        self._pipe.close()  # Or it would wait for ever, should the parent be killed.
        for job in self.jobs:
            if job.start_up:
                with contextlib.suppress(Exception):  # The job itself will report it.
                    job.start_up()
        pipe.send("ready")
        try:
            pipe.recv()
        except EOFError:
            return
        for job in self.jobs:
            try:
                pipe.send(job.run())
            except Exception as error:
                pipe.send(JobError(describe_failure(job.name, error)))
                return

    def _receive(self):
        if not self._pipe.poll(_PATIENCE_SECONDS):
            self._process.kill()
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            return JobError(f"its process ended with status {self._process.exitcode}")

    def started(self):
        self._receive()
        return self

    def stop(self):
        self._process.kill()
        self._process.join()

    def outcomes(self):
        with contextlib.suppress(ConnectionError):
            self._pipe.send("go")
        try:
            for job in self.jobs:
                outcome = self._receive()
                yield job, outcome
                if isinstance(outcome, JobError):
                    return
        finally:
            self.stop()


def one_by_one(jobs, ahead=(), processes=1):
    """Yields each job with its result or a JobError, and the seconds that it took.

    Nothing else runs meanwhile. The jobs in `ahead` only fill caches, so they run as part of the
    start-up, in about that many `processes`.
    """
    workers = [_Worker(batch) for batch in batches(jobs)]
    as_start_ups = [replace(job, start_up=job.run) for job in ahead]
    fillers = [_Worker(batch) for batch in batches(as_start_ups, processes)]
    try:
        for filler in fillers:
            filler.started().stop()
        for worker in [worker.started() for worker in workers]:
            yield from _finish(worker)
    finally:
        for worker in [*workers, *fillers]:
            worker.stop()


def _finish(worker):
    left = worker.jobs
    while left:
        start = time.perf_counter()
        for job, outcome in worker.outcomes():
            left = left[1:]
            yield job, outcome, time.perf_counter() - start
            start = time.perf_counter()
        if left:
            worker = _Worker(left).started()


def in_a_new_process(name, run):
    ((_, outcome, _),) = one_by_one([Job(name, run)])
    if isinstance(outcome, JobError):
        raise outcome
    return outcome
