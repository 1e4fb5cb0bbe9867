"""Compiles on every core, behind the thread that times."""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from bench.fit import library

_NICENESS = 10


def _start_process(caches):
    os.nice(_NICENESS)
    # Thousands of throwaway kernels would push the user's own out of their cache.
    os.environ["OPGRAFT_CACHE_DIR"] = f"{caches}/{os.getpid()}"


class Compilers:
    """Threads run our compiler. Processes run the external one, since NVRTC has global locks.

    It forks, so it must be made before a GPU is opened.
    """

    def __init__(self, jobs):
        self._caches = tempfile.TemporaryDirectory(prefix="opgraft-fit-")
        fork = multiprocessing.get_context("fork")
        self._processes = ProcessPoolExecutor(jobs, fork, _start_process, (self._caches.name,))
        self._processes.submit(os.getpid).result()  # The first job starts them all.
        # On Linux each thread has a niceness of its own.
        self._threads = ThreadPoolExecutor(jobs, initializer=os.nice, initargs=(_NICENESS,))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._threads.shutdown(cancel_futures=True)
        self._processes.shutdown()
        self._caches.cleanup()

    def compile_usual(self, scheduled, target):
        """A future of the code."""
        return self._threads.submit(self._compile, scheduled.source(), target)

    def compile_trial(self, scheduled, kernel, placement, target):
        """A future of the Trial and its code."""

        def job():
            trial = library.Trial(scheduled, kernel, placement)
            return trial, self._compile(trial.source(), target)

        return self._threads.submit(job)

    def _compile(self, source, target):
        driver = library.driver_major() if target.startswith("cuda") else 0
        return self._processes.submit(library.compile_source, source, target, driver).result()
