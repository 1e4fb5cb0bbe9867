"""What other tools do with kernels: a linker that lacks libmvec, and a profiler."""

import importlib.util
import platform
import re
import subprocess
from pathlib import Path

import pytest

import opgraft as og
from binding_ops import run_python


@pytest.mark.skipif(platform.machine() != "x86_64", reason="kernels use libmvec only on x86-64")
def test_a_compiler_whose_sysroot_has_no_libmvec(tmp_path, monkeypatch):
    # As in glibc 2.17, which conda-forge builds for, -lm is then libm alone.
    (tmp_path / "libm.so").write_text("INPUT(libm.so.6)")
    monkeypatch.setenv("CC", f"gcc -L{tmp_path}")
    script = """
        import numpy as np
        import opgraft as og

        f = og.op("op f(x[N]) -> y[N] { y[n] = sin(x[n]) + log(x[n]) }")
        for dtype in np.float32, np.float64:
            x = np.linspace(1, 9, 1024, dtype=dtype)
            print(np.allclose(f(x), np.sin(x) + np.log(x)))
    """
    assert run_python(script) == "True\nTrue\n"


# What Nsight Systems injects, as far as ranges go, over NVIDIA's own declarations.
PROFILER = r"""
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const char* name) { return printf("push %s\n", name); }
static int pop(void) { return printf("pop\n"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  const NvtxExportTableVersionInfo* info = get(NVTX_ETID_VERSIONINFO);
  const NvtxExportTableCallbacks* ours = get(NVTX_ETID_CALLBACKS);
  const NvtxExportTableCallbacks* theirs = nvtxGetExportTable_v3(NVTX_ETID_CALLBACKS);
  if (info->struct_size != sizeof *info || info->version != NVTX_VERSION) return 0;
  if (ours->struct_size != sizeof *ours) return 0;
  info->SetInjectionNvtxVersion(NVTX_VERSION);

  NvtxFunctionTable table;
  for (int module = NVTX_CB_MODULE_SYNC; module >= NVTX_CB_MODULE_CORE; --module) {
    unsigned size, expected;
    theirs->GetModuleFunctionTable(module, &table, &expected);
    if (!ours->GetModuleFunctionTable(module, &table, &size) || size != expected) return 0;
    for (unsigned i = 1; i < size; ++i) *table[i] = NULL;
  }
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
"""

CALLS = """
    import contextlib
    import opgraft as og

    pick = og.op("op pick(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }")
    with og.options(backend="reference"):
        assert pick.grad([1.0], [0])["x"] == 1
        with contextlib.suppress(og.RangeError):
            pick([1.0], [7])
"""


def nvtx_headers():
    wheels = importlib.util.find_spec("nvidia")
    for root in [*(wheels.submodule_search_locations if wheels else ()), "/usr/local"]:
        for header in Path(root).glob("*/include/nvtx3/nvToolsExt.h"):
            return header.parents[1]
    return pytest.skip("there are no NVTX headers")


def test_each_run_is_an_nvtx_range_with_the_ops_name(tmp_path, monkeypatch):
    profiler = tmp_path / "profiler.so"
    command = ["cc", "-shared", "-fPIC", "-I", nvtx_headers(), "-xc", "-", "-o", profiler]
    subprocess.run(command, input=PROFILER, text=True, check=True)
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(profiler))
    assert run_python(CALLS) == "push pick_vjp\npop\npush pick\npop\n"


def test_a_profiler_that_cannot_be_loaded_is_done_without(tmp_path, monkeypatch):
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(tmp_path / "absent.so"))
    assert run_python(CALLS) == ""


def test_kernels_have_the_ops_name():
    for op, inputs in (og.ops.scale, 2), (og.ops.scale.vjp(), 3):
        source = op.plan(*["f32[4096]"] * inputs).emit("sm_90")
        kernels = re.findall(r"__global__[^{]*?(\w+_kernel\d+)\(", source)
        assert kernels
        assert all(kernel.startswith(op.name) for kernel in kernels)
