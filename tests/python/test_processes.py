"""Ops in other threads and processes, and in files."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import opgraft as og
from binding_ops import ATTRIBUTES, MULTIPLY, PEAK, run_python

# Users keep such files for ever. Add to these, and never change one.
STORED_PICKLES = {
    "0.1": (
        b"\x80\x02copgraft\nOp\nq\x00)\x81q\x01Xg\x00\x00\x00opgraft-recipe 1\n"
        b"source 45:op cube(x[]; k = 1) -> y[] { y = k * x ** 3 }\nname 4:cube\n"
        b"end 10:3592403829\nq\x02bh\x00)\x81q\x03Xo\x00\x00\x00opgraft-recipe 1\n"
        b"source 45:op cube(x[]; k = 1) -> y[] { y = k * x ** 3 }\nname 4:cube\nvjp 1:x\n"
        b"end 10:1425734632\nq\x04b\x86q\x05."
    ),
}


@pytest.mark.parametrize("version", STORED_PICKLES)
def test_a_stored_pickle_opens(version):
    cube, slope = pickle.loads(STORED_PICKLES[version])
    assert cube(2, k=5) == 40
    assert slope(2, 10, k=5) == 600


@pytest.mark.parametrize("name", ["GradientError", "OutOfMemoryError", "UnsupportedError"])
def test_a_stored_error_of_a_private_class_opens(name):
    error = pickle.loads(f"copgraft._errors\n{name}\n(Vwhy\ntR.".encode())
    assert isinstance(error, og.Error)
    assert str(error) == "why"


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("op", [PEAK, og.ops.scale, PEAK.vjp(["w"]).jvp()], ids=lambda op: op.name)
def test_a_pickle_names_nothing_private(op, protocol):
    data = pickle.dumps(op, protocol)
    assert b"opgraft._" not in data
    restored = pickle.loads(data)
    assert (repr(restored), restored.source) == (repr(op), op.source)


def test_a_damaged_pickle_is_refused():
    with pytest.raises(og.ArgumentError, match="not a saved op"):
        og.Op.__new__(og.Op).__setstate__("nonsense")


def test_copies():
    for duplicate in copy.copy(MULTIPLY), copy.deepcopy([MULTIPLY])[0]:
        assert duplicate(2, 3) == 6


def test_torch_save_and_a_load_of_weights_only():
    file = io.BytesIO()
    torch.save({"op": MULTIPLY}, file)
    file.seek(0)
    with torch.serialization.safe_globals([og.Op]):
        assert torch.load(file, weights_only=True)["op"](2, 3) == 6


def test_threads_share_an_op(backend):
    op = og.op(ATTRIBUTES.source)
    settings = {"reference": {"backend": "reference"}, "cpu": {}, "cuda": {"device": "cuda"}}

    def work(gain):
        x = np.arange(20.0 + gain % 3)
        with og.options(**settings[backend.name]):
            assert_array_equal(op(x, gain=gain), gain * x + 0.5)
            assert_array_equal(op.grad(x, gain=gain)["x"], gain)
            with pytest.raises(og.ArgumentError, match=rf"gain = -{gain + 1}\b"):
                op(x, gain=-gain - 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))


def test_threads_train_through_one_op(backend):
    op = og.op(f"op trained_on_{backend.name}(x[N]) -> u[] {{ u = sum(x[i] ** 2 for i < N) }}")

    def work(count):
        x = torch.arange(float(count), device=backend.device, requires_grad=True)
        op(x).backward()
        assert torch.equal(x.grad, 2 * x)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(100, 300)))


class Multiples(torch.utils.data.Dataset):
    def __init__(self):
        self.op = MULTIPLY

    def __len__(self):
        return 4

    def __getitem__(self, index):
        # Large enough for the thread pool. The workers must compile for f64, and not for f32.
        x = np.ones(2**20, np.float64 if index % 2 else np.float32)
        return float(self.op(x, index).mean())


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_forked_workers_run_and_compile():
    dataset = Multiples()
    assert dataset[2] == 2
    loader = torch.utils.data.DataLoader(
        dataset, batch_size=None, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    assert list(loader) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "place", ["launch.py:<module>", "api.py:_typeof_locked"], ids=["importing", "in cffi's lock"]
)
def test_a_fork_during_another_threads_first_call(place):
    script = f"""
        import os, signal, sys, threading, time, warnings
        import opgraft as og
        import torch

        paused = threading.Event()

        def pause(frame, event, _):
            code = frame.f_code
            if os.path.basename(code.co_filename) + ":" + code.co_name == "{place}":
                sys.setprofile(None)
                paused.set()
                time.sleep(0.3)
                sys.modules["logging"].getLogger("as frameworks do")

        def double():
            with og.options(backend="reference"):
                return og.ops.scale(torch.ones(1), 2).item()

        signal.alarm(90)
        threading.setprofile(pause)
        warnings.simplefilter("ignore")
        threading.Thread(target=double).start()
        assert paused.wait(60)
        if os.fork() == 0:
            signal.alarm(30)
            print(double(), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert run_python(script) == "2.0\n"


@pytest.mark.gpu
def test_a_forked_child_is_refused_the_gpu_and_has_the_cpu():
    script = """
        import os
        import opgraft as og

        def double_on(device):
            with og.options(device=device):
                return og.ops.scale(3.0, 2)

        double_on("cuda")
        if os.fork() == 0:
            try:
                double_on("cuda")
            except og.BackendError as error:
                print(error, double_on("cpu"), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
        print(double_on("cuda"))
    """
    assert "forked after CUDA had started cannot use a GPU 6.0\n6.0" in run_python(script)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_exit_with_live_ops_and_threads_that_run_and_compile(device, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A compile that is cut short leaves its folder.
    script = f"""
        import atexit, itertools, threading
        import numpy as np
        import opgraft as og

        started = threading.Barrier(3)

        def repeat(make):
            with og.options(device="{device}"):
                for step in itertools.count():
                    make(step)(np.ones(2**18), 2)
                    if step == 0:
                        started.wait()

        def fresh(step):
            return og.op(f"op f(x[N], a[]) -> y[N] {{{{ y[i] = a * x[i] + {{step}} }}}}")

        for make in fresh, lambda _: og.ops.scale:
            threading.Thread(target=repeat, args=[make], daemon=True).start()
        cycle = [og.ops.scale.pullback(np.ones(2), 2)]
        cycle.append(cycle)
        atexit.register(lambda: print(fresh(-1)([2.0], 3)))
        started.wait()
    """
    assert run_python(script) == "[5.]\n"
