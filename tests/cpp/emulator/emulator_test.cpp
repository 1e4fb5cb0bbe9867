#include "tests/cpp/emulator/emulator.h"

#include <doctest/doctest.h>

#include <cmath>

#include "jit/call/layout.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/execute.h"

namespace og::test {
namespace {

using enum Argument::Kind;

constexpr int kLength = 128;

Tensor counting() {
  Tensor x(row_major(DType::kF32, {kLength}));
  for (int element = 0; element < kLength; ++element) x.set(element, 1.0 * element);
  return x;
}

/// Runs `body` with x = 0, 1, 2, ..., a cleared y, gain = 0.5 and n = 7, and returns y. The body
/// starts on line 1.
Tensor emulate(const std::string& body, int blocks = 2, int threads = 64,
               const std::string& bounds = "64") {
  Variant variant;
  variant.sites = {{"probe", "x", 3, 0}};
  variant.source = concat(
      "struct __align__(16) Four { float part[4]; }; extern \"C\" __global__ void "
      "__launch_bounds__(",
      bounds,
      ") probe(const float* __restrict__ x, double gain, float* __restrict__ y, long long n, "
      "unsigned* fault, unsigned long long token) { const int t = threadIdx.x; "
      "const int i = blockIdx.x * blockDim.x + t; ",
      body, '}');
  const std::vector<Argument> arguments{{kInput},      {kRealAttribute}, {kOutput},
                                        {kInteger, 7}, {kFault},         {kFaultToken}};
  const Steps steps{{ClearStep{{kOutput}, kLength * sizeof(float)},
                     LaunchStep{"probe", blocks, threads, arguments, 1}}};
  const Context& context = emulated_context();
  Tensors outputs{Tensor(row_major(DType::kF32, {kLength}))};
  execute(context, Executable(context.load(variant), steps), {counting()}, {true}, outputs,
          std::vector{0.5});
  return outputs[0];
}

template <class Formula>
void check_each(const Tensor& y, Formula formula) {
  std::vector<double> expected;
  for (int i = 0; i < kLength; ++i) expected.push_back(formula(i));
  CHECK(difference(y, expected, 0) == "");
}

void check_caught(const std::string& body, const std::string& words) {
  CHECK(thrown<EmulationError>([&] { emulate(body); }) == containing(words));
}

TEST_CASE("arguments of every kind arrive") {
  check_each(emulate("y[i] = gain * x[i] + n + gridDim.x;"), [](int i) { return 0.5 * i + 9; });
}

TEST_CASE("a barrier orders shared memory, which each block has to itself") {
  check_each(emulate("__shared__ float s[64]; s[t] = x[i]; __syncthreads(); y[i] = s[63 - t];"),
             [](int i) { return i ^ 63; });
  check_each(emulate("__shared__ float s[64]; y[i] = s[t]; s[t] = 1;"), [](int) { return NAN; });
}

TEST_CASE("shuffles exchange values of each type within a warp") {
  const Tensor y = emulate(R"(
    float sum = x[i];
    #pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(0xffffffff, sum, mask);
    y[i] = sum + __shfl_xor_sync(0xffffffff, t, 1) + __shfl_xor_sync(0xffffffff, t * 0.5, 2) +
           (__shfl_xor_sync(0xffffffff, (long long)t << 40, 4) >> 40);)");
  check_each(y, [](int i) {
    const int t = i % 64;
    return (i - i % 32) * 32 + 496 + (t ^ 1) + (t ^ 2) * 0.5 + (t ^ 4);
  });
}

TEST_CASE("a warp can vote, and read the lane that won") {
  const Tensor y = emulate(R"(
    const unsigned votes = __ballot_sync(0xffffffff, t % 32 == 3 || t % 32 == 9 + t / 32);
    y[i] = __shfl_sync(0xffffffff, x[i], 31 - __clz(votes)) + 1000 * __ffs(votes);)");
  check_each(y, [](int i) { return i - i % 32 + 9 + i % 64 / 32 + 4000; });
}

TEST_CASE("atomics add across blocks") {
  check_each(emulate("atomicAdd(y, x[i]); og_atomic_add_x4(y + 4, 4, 5, 6, 7);"), [](int i) {
    return i == 0 ? 127 * 64 : i / 4 == 1 ? 128 * i : 0;
  });
}

TEST_CASE("wide accesses, halves and functions have their meaning") {
  check_each(emulate("if (i < 32) ((Four*)y)[i] = ((const Four*)x)[31 - i];"),
             [](int i) { return i ^ 124; });
  check_each(emulate("y[i] = og_f16_to_f32(og_f32_to_f16(2048 + 2 * x[i] + 0.5f)) + "
                     "fmaf(exp2f(2), rsqrtf(4), og_nan_max(1, floor(2.5)));"),
             [](int i) { return 2048 + 2 * i + 4; });
}

TEST_CASE("threads may all store the same value") {
  check_each(emulate("y[0] = 3;"), [](int i) { return i == 0 ? 3 : 0; });
}

TEST_CASE("a fault record becomes a range error") {
  const char* report = R"(if (atomicCAS(fault, 0u, 1u) == 0) {
    long long* words = (long long*)fault;
    words[1] = token; words[2] = 0; words[3] = 200; words[4] = 128;
    __threadfence_system(); fault[1] = 1; })";
  CHECK(thrown<RangeError>([&] { emulate(report); }) ==
        "probe, line 3: index 200 is out of range for axis 0 of x, whose size is 128");
}

TEST_CASE("an access out of bounds is caught") {
  check_caught("y[i] = x[i + 1];", "heap-buffer-overflow");
  check_caught("y[i - 1] = 1;", "heap-buffer-overflow");
  check_caught("atomicAdd(y + i + 1, 1.0f);", "atomic out of bounds");
  check_caught("__shared__ float s[63]; float* p = s; p[t] = 1;", "global-buffer-overflow");
  check_caught("float r[4]; __syncthreads(); float* p = r; p[n - 3] = 1;", "stack-buffer-overflow");
  check_caught("float r[4]; r[100 * n] = 1; y[i] = r[0];", "index 700 out of bounds");
}

TEST_CASE("a misaligned access is caught") {
  check_caught("Four v = *(const Four*)(x + 2); y[i] = v.part[0];", "misaligned address");
  check_caught("y[i] = *(const float*)__builtin_assume_aligned(x + 1, 16);",
               "assumed alignment of 16");
  check_caught("og_atomic_add_x4(y + 2, 1, 1, 1, 1);", "misaligned atomic of 16 bytes");
}

TEST_CASE("a data race is caught") {
  check_caught("__shared__ float s[64]; s[t] = x[i]; y[i] = s[t ^ 32];",
               "of shared memory: a write after a read by thread 0 with no barrier between");
  check_caught("y[blockIdx.x] += 1;", "a write after a write by thread 0 with no barrier between");
  check_caught("y[t] += 1;", "a write after a write by thread 63 of another block");
  check_caught("if (i == 0) y[0] = 1; else atomicAdd(y, 1.0f);", "an atomic after a write");
}

TEST_CASE("divergence is caught") {
  check_caught("if (t < 16) y[i] = __shfl_xor_sync(0xffffffff, x[i], 1);",
               "divergent shuffle: lane 16 does not reach the one on line 1");
  check_caught("if (t < 32) __syncthreads();\nelse __syncthreads();",
               "divergent barrier: threads wait on lines 1 and 2");
}

TEST_CASE("what a GPU would refuse is refused") {
  CHECK(thrown<EmulationError>([] { emulate("", 1, 64, "32"); }) ==
        containing("cannot launch 1 blocks of 64 threads"));
  check_caught("y[i] = undeclared;", "undeclared");
}

TEST_CASE("the harness sees a write to an input") {
  CHECK(thrown<InternalError>([] { emulate("if (i == 1) ((char*)x)[4] = 1;"); }) ==
        "a stray write changed byte 4 of input 0");
}

}  // namespace
}  // namespace og::test
