"""The tool's C++ half, through interface.h. Its calls let other threads run."""

import importlib.util
import re
import sys
from pathlib import Path

import cffi
import numpy as np


def _find_library():
    """It is in the build folder that the Python package comes from."""
    package = Path(importlib.util.find_spec("opgraft").origin).parent
    path = package.parents[1] / "bench/fit/libopgraft.so"
    if not path.exists():
        raise ImportError(f"there is no {path}: build it with `make fit-library`")
    return path


_PATH = _find_library()
_ffi = cffi.FFI()
_ffi.cdef(
    re.sub(r'(?m)^(#|extern "C"|}).*', "", Path(__file__).with_name("interface.h").read_text())
    + "const char* og_last_error(void); void og_text_release(char* text);"
)
_lib = _ffi.dlopen(str(_PATH))


class LibraryError(Exception):
    pass


def import_opgraft():
    """Imports the package on top of the tool's library, without which a Capture sees nothing."""
    if "opgraft" in sys.modules:
        raise ImportError("opgraft has been imported already, with its own library")
    spec = importlib.util.find_spec("opgraft")
    spec.submodule_search_locations.insert(0, str(_PATH.parent))
    sys.modules["opgraft"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["opgraft"])


def _call(name, *arguments):
    function = getattr(_lib, f"og_fit_{name}")
    if function(*(each.encode() if isinstance(each, str) else each for each in arguments)):
        raise LibraryError(_ffi.string(_lib.og_last_error()).decode(errors="replace"))


def _result(c_type, name, *arguments):
    result = _ffi.new(f"{c_type}*")
    _call(name, *arguments, result)
    return result[0]


def _chars(name, *arguments):
    return _ffi.gc(_result("char*", name, *arguments), _lib.og_text_release)


def _text(name, *arguments):
    return _ffi.string(_chars(name, *arguments)).decode()


def _object(name, *arguments):
    made = _result("struct og_fit_object*", name, *arguments)
    return _ffi.gc(made, _lib.og_fit_release) if made else None


def _doubles(values):
    return _ffi.from_buffer("double[]", np.ascontiguousarray(values, np.float64))


def fitted_numbers(target):
    """Today's values, by name. Other functions take values in this order."""
    pairs = map(str.split, _text("numbers", target).splitlines())
    return {name: float(value) for name, value in pairs}


def driver_major():
    return _result("int", "driver_major")


def compile_source(source, target, driver_major):
    """Runs NVRTC or the C compiler. It opens no device."""
    size = _ffi.new("size_t*")
    code = _chars("compile", source, target, driver_major, size)
    return _ffi.unpack(code, size[0])


class ScheduledCall:
    """See scheduled_call.h."""

    def __init__(self, recipe, call, target):
        self.handle = _object("schedule", recipe, call, target)
        lines = (line.split(" ", 1) for line in _text("kernels", self.handle).splitlines())
        self.cycles_by_kernel = {name: float(cycles) for cycles, name in lines}

    def source(self):
        return _text("usual_source", self.handle)

    def candidates(self, kernel, count):
        return _text("candidates", self.handle, kernel, count).splitlines()


class PriceList:
    """See price_list.h."""

    def __init__(self, scheduled, kernel, placements):
        self._scheduled = scheduled  # Which must outlive the handle.
        self._handle = _object("price_list", scheduled.handle, kernel, "\n".join(placements))
        self._count = len(placements)

    def prices(self, numbers):
        cycles = np.empty(self._count)
        _call("prices", self._handle, _doubles(numbers), len(numbers), _doubles(cycles))
        return cycles

    def choice(self, numbers):
        return _text("choice", self._handle, _doubles(numbers), len(numbers))


class Trial:
    """See trial.h."""

    def __init__(self, scheduled, kernel, placement):
        self.handle = _object("trial", scheduled.handle, kernel, placement)

    def source(self):
        return _text("trial_source", self.handle)


class CapturedRun:
    """See capture.h."""

    def __init__(self, handle):
        self._handle = handle
        self.recipe = _text("run_recipe", handle)
        self.call = _text("run_call", handle)
        self.target = _text("run_target", handle)

    def load_usual(self, scheduled, code):
        return _object("load_usual", self._handle, scheduled.handle, code, len(code))

    def load_trial(self, trial, code, usual_module):
        """Gives a function that runs the steps before the timed ones, and one that runs those."""
        before = _object("load_before", self._handle, trial.handle, usual_module)
        timed = _object("load_timed", self._handle, trial.handle, code, len(code))
        return (
            lambda: _call("replay", self._handle, before),
            lambda: _call("replay", self._handle, timed),
        )


def capture(op, function):
    """Calls `function`, and gives the runs that it made of `op` and of its derivatives."""
    handle = _object("capture", op.__getstate__())
    try:
        function()
        return [CapturedRun(run) for run in iter(lambda: _object("take_run", handle), None)]
    finally:
        _ffi.release(handle)
