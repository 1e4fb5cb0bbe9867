"""Memory that is not what its owner's description suggests."""

import ctypes
import subprocess
import types

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import opgraft as og
from binding_ops import COPY, MULTIPLY, run_python

X = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)


def foreign(tensor, empty=torch.empty, export=torch.Tensor.__dlpack__):
    """`tensor` as an array of another library. NumPy has no bf16, so its `empty` makes those."""

    class Array:
        def __init__(self, tensor):
            self.tensor, self.device = tensor, tensor.device

        def __dlpack__(self, **requests):
            return export(self.tensor, **requests)

        def __dlpack_device__(self):
            return self.tensor.__dlpack_device__()

        def __array_namespace__(self):
            return types.SimpleNamespace(
                empty=lambda shape, **keywords: Array(empty(shape, **keywords)),
                bfloat16=torch.bfloat16,
                float32=torch.float32,
            )

    return Array(tensor)


def column_major(shape, **keywords):
    return torch.empty(shape[::-1], **keywords).permute(*reversed(range(len(shape))))


def padded(shape, **keywords):
    return torch.empty((*shape, 2), **keywords)[..., 0]


def copies_unless_told(tensor, copy=None, **requests):
    return (tensor if copy is False else tensor.clone()).__dlpack__(**requests)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    "habit", [{"empty": column_major}, {"empty": padded}, {"export": copies_unless_told}]
)
def test_outputs_are_written_where_the_library_keeps_them(habit, device):
    x = X.to(device)
    assert_close(COPY(foreign(x, **habit)).tensor, x)


def old_and_copying(tensor, stream=None):
    return tensor.clone().__dlpack__(stream=stream)


def cannot_share(tensor, copy=None, **requests):
    if copy is False:
        raise BufferError("only a copy can be given")
    return tensor.clone().__dlpack__(**requests)


@pytest.mark.parametrize("export", [old_and_copying, cannot_share])
def test_an_output_that_is_exported_as_a_copy_is_refused(export):
    with pytest.raises(og.Error, match=r"copy: output y cannot be written: .* gives a copy"):
        COPY(foreign(X, export=export))


def test_an_output_of_another_type_or_without_memory_of_its_own_is_refused():
    def narrow(shape, dtype, device):
        return torch.empty(shape, dtype=torch.int8)

    def lazy(shape, dtype, device):
        return torch.zeros((), dtype=dtype).expand(shape)

    with pytest.raises(og.Error, match=r"y must be bfloat16\[2, 3\], but .* made int8\[2, 3\]"):
        COPY(foreign(X, empty=narrow))
    with pytest.raises(og.ArgumentError, match=r"output y must .* keep its elements apart"):
        COPY(foreign(X, empty=lazy))


def renumbered(capsule, device, index):
    """Changes the `device` of the DLTensor, which comes after one pointer."""
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    (ctypes.c_int32 * 2).from_address(address + 8)[:] = device, index
    return capsule


@pytest.mark.gpu
def test_a_gpu_that_its_library_numbers_in_its_own_way():
    def export(tensor, stream):
        return renumbered(tensor.__dlpack__(stream=stream), 2, 99)

    for x in X.cuda(), X.cuda()[:0]:
        assert_close(COPY(foreign(x, export=export)).tensor, x)


# Two GPUs whose memory is the host's, all of it on the second. It is enough for the interpreter.
DRIVER = """
#include <stdio.h>
#include <string.h>
static int succeed(void) { return 0; }
static int count(int* gpus) { *gpus = 2; return 0; }
static int get(int* gpu, int index) { *gpu = index; printf("GPU %d\\n", index); return 0; }
static int holder(int* gpu, int attribute, void* memory) { *gpu = 1; return memory == 0; }
static int host_memory(void** memory) { static long page[512]; *memory = page; return 0; }
static int copy(void* to, void* from, size_t bytes) { memcpy(to, from, bytes); return 0; }
int cuGetProcAddress_v2(const char* name, void** function) {
  *function = !strcmp(name, "cuDeviceGetCount")        ? (void*)count
              : !strcmp(name, "cuDeviceGet")           ? (void*)get
              : !strcmp(name, "cuPointerGetAttribute") ? (void*)holder
              : !strcmp(name, "cuMemHostAlloc")        ? (void*)host_memory
              : !strcmp(name, "cuMemcpyAsync")         ? (void*)copy
                                                       : (void*)succeed;
  return 0;
}
"""


def test_tensorflows_gpu_is_the_one_that_holds_its_memory(tmp_path):
    driver = tmp_path / "libcuda.so.1"
    command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", driver]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    script = f"""
        import ctypes, os
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        import opgraft as og
        import tensorflow as tf

        def as_if_on_its_first_gpu(tensor, export=tf.experimental.dlpack.to_dlpack):
            capsule = export(tensor)
            pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            (ctypes.c_int32 * 2).from_address(address + 8)[:] = 2, 0
            return capsule

        x = tf.constant([1.0, 2.0])
        ctypes.CDLL({str(driver)!r})
        tf.experimental.dlpack.to_dlpack = as_if_on_its_first_gpu
        with og.options(backend="reference"):
            assert og.ops.scale(x, x).numpy().tolist() == [1, 4]
    """
    assert run_python(script) == "GPU 1\n"


def test_a_fork_during_another_threads_first_dlpack_call():
    script = """
        import os, signal, sys, threading, time, warnings
        import numpy as np
        import opgraft as og

        class Array:
            __dlpack__, __dlpack_device__ = np.ones(1).__dlpack__, np.ones(1).__dlpack_device__

        paused = threading.Event()

        def pause(frame, event, _):
            if frame.f_code.co_name == "_typeof_locked" and "versioned" in frame.f_locals["cdecl"]:
                sys.setprofile(None)
                paused.set()
                time.sleep(0.3)

        def double():
            with og.options(backend="reference"):
                return og.ops.scale(Array(), 2).item()

        threading.setprofile(pause)
        warnings.simplefilter("ignore")
        threading.Thread(target=double).start()
        assert paused.wait(60)
        if os.fork() == 0:
            signal.alarm(20)
            print(double(), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert run_python(script) == "2.0\n"


@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x[5:], lambda x: x[1::2], lambda x: x[9], torch._neg_view],
    ids=["whole", "end", "strided", "scalar", "negated"],
)
@pytest.mark.parametrize("size", [0, 36])
def test_a_view_of_a_storage_that_has_shrunk_is_refused(backend, view, size):
    x = view(torch.ones(10, device=backend.device))
    COPY(x)
    x.untyped_storage().resize_(size)
    with pytest.raises(
        og.ArgumentError, match=f"copy: input x has elements outside .* to {size} b"
    ):
        COPY(x)


def test_only_elements_that_are_read_need_storage():
    x = torch.arange(10.0)
    start, nothing = x[:4], x[10:]
    x.untyped_storage().resize_(16)
    np.testing.assert_array_equal(COPY(start), [0, 1, 2, 3])
    assert COPY(nothing).shape == (0,)
    assert og.op("op length(x[N]) -> n[]: int { n = N }")(x) == 10


def test_a_saved_input_that_is_freed_before_the_backward_pass_is_refused():
    x, a = torch.ones(8, requires_grad=True), torch.ones(16)[8:]
    y = MULTIPLY(x, a)
    a.untyped_storage().resize_(0)
    with pytest.raises(og.ArgumentError, match="input a has elements outside its storage"):
        y.sum().backward()
