"""Ctrl-C during a long run on the CPU."""

import subprocess
import sys

import pytest

ORBIT = "op orbit(x[]; steps: int) -> y[] { var v = x; scan t < steps { v = cos(v) }; y = v }"

PRELUDE = f"""
import os, signal, threading, time, numpy as np, opgraft as og
signal.signal(signal.SIGINT, signal.default_int_handler)
orbit = og.op({ORBIT!r})
def interrupted_soon(x, steps):
    orbit.plan(x, steps=steps).prepare()
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    return orbit(x, steps=steps)
"""


def run(script):
    command = [sys.executable, "-c", PRELUDE + script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("backend", ["compiled", "reference"])
def test_it_stops_a_run_of_hours_and_the_next_call_is_right(backend):
    script = f"""
with og.options(backend={backend!r}):
    for _ in range(2):
        try:
            interrupted_soon(1.0, 2**42)
        except KeyboardInterrupt:
            print("stopped", orbit(1.0, steps=200).round(4))
"""
    assert run(script) == "stopped 0.7391\n" * 2


def test_a_handler_that_does_not_raise_lets_the_run_finish():
    script = """
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append("signal"))
print(interrupted_soon(1.0, 30_000_000).round(4))
while not seen:
    time.sleep(0.01)
"""
    assert run(script) == "0.7391\n"
