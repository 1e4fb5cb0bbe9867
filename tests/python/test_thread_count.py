"""How many threads a call on the CPU takes. Each test has a process of its own."""

import os
import textwrap

import pytest

from binding_ops import run_python

PREAMBLE = """
    import os
    from pathlib import Path

    import numpy as np
    import opgraft as og

    total = og.op("op total(x[N]) -> u[] { u = sum(sin(x[n]) for n < N) }")
    x = np.linspace(0, 1000, 2**22, dtype=np.float32)

    def workers():
        tasks = Path("/proc/self/task").iterdir()
        return [int(task.name) for task in tasks if (task / "comm").read_text() == "opgraft\\n"]

    def threads_after(array):
        total(array)
        return 1 + len(workers())
"""


@pytest.fixture
def run(monkeypatch):
    for name in "OPGRAFT_NUM_THREADS", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS":
        monkeypatch.delenv(name, raising=False)

    def run(script, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return run_python(textwrap.dedent(PREAMBLE) + textwrap.dedent(script)).split()

    return run


def test_omp_num_threads_is_the_default(run):
    assert run("print(threads_after(x))", OMP_NUM_THREADS="1") == ["1"]
    assert run("print(threads_after(x))", OMP_NUM_THREADS="5") == ["5"]


def test_pytorchs_setting_is_read_at_each_call_and_changes_no_bit(run):
    script = """
        import torch
        results = set()
        for count in 1, 3, 5, 2:
            torch.set_num_threads(count)
            print(threads_after(torch.from_numpy(x)))
            with og.options(deterministic=True):
                results.add(total(torch.from_numpy(x)).item())
        print(len(results), threads_after(x))
    """
    # Threads that are no longer wanted stay, asleep. NumPy has no setting of its own.
    assert run(script, OMP_NUM_THREADS="6") == ["1", "3", "5", "5", "1", "6"]


def test_our_own_variable_comes_before_pytorchs_setting(run):
    script = """
        import torch
        torch.set_num_threads(1)
        print(threads_after(torch.from_numpy(x)))
    """
    assert run(script, OPGRAFT_NUM_THREADS="3") == ["3"]


def test_a_data_loaders_worker_takes_one_thread(run):
    script = """
        import torch

        def load(_):
            return threads_after(torch.from_numpy(x)), threads_after(x)

        print(threads_after(x))
        print(*next(iter(torch.utils.data.DataLoader([0], collate_fn=load, num_workers=1))))
    """
    assert run(script, OMP_NUM_THREADS="4") == ["4", "1", "1"]


def test_tensorflows_setting(run):
    script = """
        import tensorflow as tf
        tf.config.threading.set_intra_op_parallelism_threads(3)
        print(threads_after(tf.constant(x)))
    """
    assert run(script, OMP_NUM_THREADS="5") == ["3"]


def test_workers_are_not_bound_to_the_core_of_openmps_main_thread(run):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two processors")
    script = """
        given = os.sched_getaffinity(0)
        import torch
        print(len(os.sched_getaffinity(0)))
        torch.set_num_threads(2)
        total(torch.from_numpy(x))
        print(*(os.sched_getaffinity(worker) == given for worker in workers()))
    """
    assert run(script, OMP_PROC_BIND="true", OMP_NUM_THREADS="2") == ["1", "True"]


def test_the_affinity_mask_is_the_last_resort(run):
    script = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(threads_after(x))
    """
    assert run(script) == ["1"]
