"""The C interface from Python with nothing but ctypes: all that a new binding has to do.

Usage: python with_ctypes.py [path of libopgraft.so]
"""

import ctypes as c
import sys

OG_DEVICE_CPU, OG_F32 = 0, 11


class Call(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("input_count", c.c_size_t),
        ("inputs", c.POINTER(c.c_void_p)),
        ("output_count", c.c_size_t),
        ("outputs", c.c_void_p),
        ("attribute_count", c.c_size_t),
        ("attributes", c.c_void_p),
        ("backend", c.c_int32),
        ("deterministic", c.c_int32),
    )


library = c.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libopgraft.so.1")
library.og_last_error.restype = c.c_char_p
library.og_plan_workspace_size.restype = c.c_size_t


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(library.og_last_error().decode())


def create(function: str, *arguments: object) -> c.c_void_p:
    """Calls a function that gives a pointer through its last parameter."""
    result = c.c_void_p()
    check(getattr(library, function)(*arguments, c.byref(result)))
    return result


def run(op: c.c_void_p, inputs: list[list[float]], sizes: list[int]) -> list[list[float]]:
    """Runs an op on vectors. `sizes` are those of its outputs."""
    shapes = [(c.c_int64 * 1)(len(values)) for values in inputs]
    tensors = [create("og_tensor_create", OG_F32, c.c_size_t(1), shape, None) for shape in shapes]
    call = Call(c.sizeof(Call), len(tensors), (c.c_void_p * len(tensors))(*tensors))
    cpu = create("og_context_create", OG_DEVICE_CPU, 0)
    plan = create("og_plan_create", cpu, op, c.byref(call))
    workspace = create("og_memory_allocate", cpu, c.c_size_t(library.og_plan_workspace_size(plan)))

    sources = [(c.c_float * len(values))(*values) for values in inputs]
    results = [(c.c_float * size)() for size in sizes]
    addresses = [(c.c_void_p * len(each))(*map(c.addressof, each)) for each in (sources, results)]
    check(library.og_plan_run(plan, *addresses, None, workspace, None))

    check(library.og_memory_release(cpu, workspace))
    library.og_plan_release(plan)
    library.og_context_release(cpu)
    for tensor in tensors:
        library.og_tensor_release(tensor)
    return [[round(value, 4) for value in result] for result in results]


scale = create("og_op_builtin", b"scale")
gradient = create("og_op_vjp", scale, None, c.c_size_t(0))
x, a = [0.2, 1.2, 6, 7, 8], [3.2]
print("y =", *run(scale, [x, a], [5]))
print("d_x, d_a =", *run(gradient, [x, a, [1] * 5], [5, 1]))
library.og_op_release(gradient)
library.og_op_release(scale)
