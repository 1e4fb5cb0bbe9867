#include "jit/runtime/cuda/nvrtc.h"

#include "jit/emit/source.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/report/explain.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

constexpr const char* kKernels = R"(
  static __device__ int unused_function() { return 1; }
  extern "C" __global__ void fill(float* y) { int unused_variable; y[threadIdx.x] = 1; }
  extern "C" __global__ void reverse(float* y) {
    __shared__ float tile[64];
    tile[threadIdx.x] = y[threadIdx.x];
    __syncthreads();
    y[threadIdx.x] = tile[63 - threadIdx.x];
  })";

TEST_CASE_FIXTURE(FreshCache, "CUDA is compiled to a cubin once for each architecture") {
  if (!has_nvrtc()) return;
  const auto compiles = value_of(Counter::kCompiles);
  const Binary first = compile_cuda(kKernels, 90);
  CHECK(first.code.starts_with("\177ELF"));
  CHECK(first.log.find("warning") == std::string::npos);
  CHECK(compile_cuda(kKernels, 90) == first);
  CHECK(compile_cuda(kKernels, 75).code != first.code);
  CHECK(value_of(Counter::kCompiles) == compiles + 2);
}

TEST_CASE_FIXTURE(FreshCache, "a GPU newer than the NVRTC gets PTX, with arithmetic as written") {
  if (!has_nvrtc()) return;
  const Binary binary = compile_cuda(
      R"(extern "C" __global__ void f(float* y) { y[0] = sqrtf(y[1] * y[2] + y[3]) / y[4]; })",
      990);
  for (const char* exact : {"mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"}) {
    CHECK_CONTAINS(binary.code, exact);
  }
}

TEST_CASE_FIXTURE(FreshCache, "a signed extreme of a negation is kept from the assembler") {
  if (!has_nvrtc()) return;
  const auto ptx_of = [](const char* value) {
    return compile_cuda(concat(support_source(named_target("sm_90"), DType::kF32),
                               "extern \"C\" __global__ void f(int* y) { y[0] = ", value, "; }"),
                        990)
        .code;
  };
  CHECK_CONTAINS(ptx_of("og_max_i32(y[1], y[2])"), "max.s32");
  const std::string guarded = ptx_of("og_max_i32(og_max_i32(y[1], -y[2]), y[3])");
  CHECK_CONTAINS(guarded, "max.s64");
  CHECK(guarded.find("max.s32") == std::string::npos);

  // CUDA's own `max` is beyond the first precaution, so it is left unoptimised, and is longer.
  const auto cubin_with = [](char sign) {
    return compile_cuda(concat("extern \"C\" __global__ void f(int* y) { y[0] = max(max(y[1], ",
                               sign, "y[2]), y[3]); }"),
                        90)
        .code;
  };
  CHECK(cubin_with('-').size() > cubin_with('~').size());
}

TEST_CASE_FIXTURE(FreshCache, "what was compiled with other precautions is not found") {
  if (!has_nvrtc()) return;
  // As version 0.1 stored it, with the same source, options and NVRTC.
  Digest key = Digest().add(kKernels);
  key.add("--std=c++17 --fmad=false --diag-suppress=177,550 --ptxas-options=-v").add(90);
  user_cache().store(key.add(identity_of(nvrtc_for(90, {}))), {.code = "miscompiled"});
  CHECK(compile_cuda(kKernels, 90).code.starts_with("\177ELF"));
}

TEST_CASE_FIXTURE(FreshCache, "a failure shows what NVRTC said") {
  if (!has_nvrtc()) return;
  CHECK_FAILS(compile_cuda("__global__ void f() { undeclared_name(); }", 90), BackendError,
              "undeclared_name");
}

TEST_CASE_FIXTURE(FreshCache, "explain adds each kernel's registers and spills") {
  if (!has_nvrtc()) return;
  Variant variant;
  variant.source = kKernels;
  variant.explanation = "two kernels";
  for (const char* name : {"fill", "reverse"}) variant.launches.push_back({name, int_value(1)});
  const std::string text = explain(variant, named_target("sm_90"));
  CAPTURE(text);
  CHECK(text.starts_with("two kernels\nfill: "));
  CHECK(text.find("slow") == std::string::npos);
  CHECK_CONTAINS(text, "\nreverse: ");
  CHECK_CONTAINS(text, "0 bytes of spills, 0 bytes of stack, 256 bytes of shared");
  CHECK(text.find(": 0 registers") == std::string::npos);
  CHECK(explain(variant, named_target("cpu")) == "two kernels");
}

TEST_CASE_FIXTURE(FreshCache, "explain marks a kernel that spills as slow") {
  if (!has_nvrtc()) return;
  // It holds 64 values, and is left 32 registers.
  Variant variant{.source = R"(
    extern "C" __global__ void __launch_bounds__(1024, 2) hold(volatile float* y) {
      float held[64];
      for (int i = 0; i < 64; ++i) held[i] = y[i];
      for (int i = 0; i < 64; ++i) y[i] = held[63 - i];
    })"};
  variant.launches.push_back({"hold", int_value(1)});
  CHECK_CONTAINS(explain(variant, named_target("sm_90")),
                 "shared memory\n  slow: its values do not fit in registers\n");
}

TEST_CASE_FIXTURE(FreshCache, "OPGRAFT_NVRTC is used or refused, never passed over") {
  const std::string path = folder.path() + "/libnvrtc.so";
  const ScopedVariable chosen("OPGRAFT_NVRTC", path);
  CHECK_FAILS(compile_cuda(kKernels, 90), BackendError, "which OPGRAFT_NVRTC names");
  write_file(path, "not a library");
  CHECK_FAILS(compile_cuda(kKernels, 90), BackendError, ("cannot load " + path).c_str());
}

TEST_CASE("a driver that no NVRTC suits gets the cure") {
  const ScopedVariable unset("OPGRAFT_NVRTC", "");
  CHECK_FAILS(compile_cuda(kKernels, 90, 11), BackendError, "pip install nvidia-cuda-nvrtc");
}

TEST_CASE("targets by name") {
  CHECK(named_target("cpu") == cpu_target());
  CHECK(named_target("sm_90") ==
        Target{Target::Kind::kCuda, 90, 132, 2048, 32, 65536, 233472, 50 << 20, 16});
  CHECK_FAILS(named_target("sm90"), ArgumentError, "unknown target 'sm90': expected cpu, sm_70,");
}

}  // namespace
}  // namespace og::test
