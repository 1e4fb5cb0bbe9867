"""Plans of the catalogue's ops through the C API, with nothing of the Python package around it."""

from bench import clocks
from opgraft._core.library import create, ffi, lib, raise_for

_DTYPES = {"torch.float32": lib.OG_F32, "torch.int64": lib.OG_I64}
_VALUES = {
    bool: (lib.OG_TYPE_BOOL, "integer"),
    int: (lib.OG_TYPE_INT, "integer"),
    float: (lib.OG_TYPE_REAL, "real"),
}


def _describe(x):
    dtype = _DTYPES[str(x.dtype)]
    return create("og_tensor", lib.og_tensor_create, dtype, x.ndim, list(x.shape), x.stride())


def _attribute(name, value):
    kind, field = _VALUES[type(value)]
    return {"name": name, "value": {"type": kind, field: value}}


class Planner:
    def __init__(self, name, device, attributes):
        kind = lib.OG_DEVICE_CUDA if device == "cuda" else lib.OG_DEVICE_CPU
        self._context = create("og_context", lib.og_context_create, kind, 0)
        self._op = create("og_op", lib.og_op_builtin, name.encode())
        self._names = [ffi.new("char[]", key.encode()) for key in attributes]
        values = list(map(_attribute, self._names, attributes.values()))
        self._attributes = ffi.new("og_attribute[]", values)

    def plan(self, inputs):
        """The seconds that `og_plan_create` takes for tensors like these, and the `og_plan`."""
        tensors = list(map(_describe, inputs))
        array = ffi.new("og_tensor*[]", tensors)
        call = ffi.new("og_call*", {"struct_size": ffi.sizeof("og_call")})
        call.input_count, call.inputs = len(array), array
        call.attribute_count, call.attributes = len(self._attributes), self._attributes
        plan = ffi.new("og_plan**")
        function, arguments = lib.og_plan_create, (self._context, self._op, call, plan)
        seconds, status = clocks.on_host(lambda: function(*arguments))
        raise_for(status)
        return seconds, ffi.gc(plan[0], lib.og_plan_release)
