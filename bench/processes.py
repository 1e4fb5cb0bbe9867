"""Runs jobs in forked processes, which the parent can do as long as it has not used a GPU.

A fault on a GPU ruins its process, and must not cost the other results. And a process that has
called an op at one size may open that size for the next call, so no two jobs of a process share an
op: each then gets the kernels of a program that calls it at one size.
"""

import multiprocessing
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

_FORK = multiprocessing.get_context("fork")
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[], object]
    op: str | None = None  # The only op that it calls. Without one, it has a process to itself.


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
    """Starts on the jobs at once, and stops at the first that fails."""

    def __init__(self, jobs):
        self._jobs = jobs
        self._receiver, sender = _FORK.Pipe(duplex=False)
        self._process = _FORK.Process(target=self._serve, args=[sender])
        self._process.start()
        sender.close()

    def _serve(self, sender):
        for job in self._jobs:
            try:
                sender.send(job.run())
            except Exception as error:
                sender.send(JobError(describe_failure(job.name, error)))
                return

    def _receive(self):
        if not self._receiver.poll(_PATIENCE_SECONDS):
            return JobError(f"no answer in {_PATIENCE_SECONDS} s")
        try:
            return self._receiver.recv()
        except EOFError:
            self._process.join()
            return JobError(f"its process ended with status {self._process.exitcode}")

    def outcomes(self):
        try:
            for job in self._jobs:
                outcome = self._receive()
                yield job, outcome
                if isinstance(outcome, JobError):
                    return
        finally:
            self._process.kill()
            self._process.join()


def one_by_one(jobs):
    """Yields each job with its result or a JobError, and the seconds that it took."""
    for batch in batches(jobs):
        while batch:
            start = time.perf_counter()
            for job, outcome in _Worker(batch).outcomes():
                batch = batch[1:]
                yield job, outcome, time.perf_counter() - start
                start = time.perf_counter()


def all_at_once(jobs, processes):
    """For jobs that only fill caches, so that it does not matter if one fails."""
    for worker in [_Worker(batch) for batch in batches(jobs, processes)]:
        list(worker.outcomes())


def in_a_new_process(name, run):
    ((_, outcome),) = _Worker([Job(name, run)]).outcomes()
    if isinstance(outcome, JobError):
        raise outcome
    return outcome
