"""Times the candidates of each kernel of one row."""

import concurrent.futures
import sys
import time
from dataclasses import dataclass

from bench import clocks
from bench.fit import library
from bench.fit.times import TimedCall

# Of the cycles of its call. The placement of a smaller kernel is not worth the compiles.
_SMALLEST_SHARE = 0.01
# A candidate that has taken this long is measured well enough.
_ENOUGH_SECONDS = 0.02


class _Call:
    def __init__(self, run):
        self.run = run
        self.scheduled = library.ScheduledCall(run.recipe, run.call, run.target)
        cycles = self.scheduled.cycles_by_kernel
        least = _SMALLEST_SHARE * sum(cycles.values())
        self.microseconds = {kernel: {} for kernel in cycles if cycles[kernel] >= least}


@dataclass(frozen=True)
class _Candidate:
    turn: int
    call: _Call
    kernel: str
    placement: str


def _best_time(before, timed, settings):
    clock = clocks.clock_for(settings.device)
    taken = []
    # The first run also pays for cold code, and on the CPU for fresh pages.
    while len(taken) < 2 or (len(taken) < settings.repeats and sum(taken) < _ENOUGH_SECONDS):
        before()
        taken.append(clock(timed)[0])
    return min(taken)


class RowTimer:
    """Starts to compile when it is made."""

    def __init__(self, runs, compilers, count):
        self._calls = [call for call in map(_Call, runs) if call.microseconds]
        self._usual = {
            call: compilers.compile_usual(call.scheduled, call.run.target) for call in self._calls
        }
        candidates = [
            _Candidate(turn, call, kernel, placement)
            for call in self._calls
            for kernel in call.microseconds
            for turn, placement in enumerate(call.scheduled.candidates(kernel, count))
        ]
        # The kernels take turns, so that each has some times if the row is cut short.
        self._trials = {
            each: compilers.compile_trial(
                each.call.scheduled, each.kernel, each.placement, each.call.run.target
            )
            for each in sorted(candidates, key=lambda each: each.turn)
        }
        self.candidates = len(candidates)

    def measure(self, settings, seconds):
        """The TimedCalls, with as many candidates as are ready and timed within about `seconds`."""
        deadline = time.monotonic() + seconds
        if settings.device == "cpu":
            # The compilers would take the cores that are being timed.
            self._finish_compiling(seconds / 2)
        modules = {
            call: call.run.load_usual(call.scheduled, code.result())
            for call, code in self._usual.items()
        }
        for candidate in self._as_compiled(deadline):
            self._time(candidate, modules[candidate.call], settings)
        return [
            TimedCall(call.run.recipe, call.run.call, kernels)
            for call in self._calls
            if (kernels := {name: t for name, t in call.microseconds.items() if len(t) > 1})
        ]

    def _cancel(self):
        for future in self._trials.values():
            future.cancel()

    def _finish_compiling(self, seconds):
        concurrent.futures.wait(self._trials.values(), seconds)
        self._cancel()
        concurrent.futures.wait([each for each in self._trials.values() if not each.cancelled()])

    def _as_compiled(self, deadline):
        waiting = {future: each for each, future in self._trials.items() if not future.cancelled()}
        while waiting and (left := deadline - time.monotonic()) > 0:
            concurrent.futures.wait(waiting, left, concurrent.futures.FIRST_COMPLETED)
            if ready := next((future for future in waiting if future.done()), None):
                yield waiting.pop(ready)
        self._cancel()

    def _time(self, candidate, usual_module, settings):
        try:
            trial, code = self._trials[candidate].result()
            before, timed = candidate.call.run.load_trial(trial, code, usual_module)
            seconds = _best_time(before, timed, settings)
        except library.LibraryError as error:
            print(f"  {candidate.kernel}, at {candidate.placement}: {error}", file=sys.stderr)
            return
        times = candidate.call.microseconds[candidate.kernel]
        times[candidate.placement] = float(f"{seconds * 1e6:.4g}")
