#include "jit/runtime/staging.h"

#include <array>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "jit/runtime/cuda/cuda_context.h"
#include "jit/runtime/plan.h"
#include "tests/cpp/runtime/fake_driver.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

using Floats = std::vector<float>;

/// It runs no kernel, so its plans interpret. That stages each tensor there and back again.
struct StagingGpu : FakeDriver {
  std::unique_ptr<Context> context = make_cuda_context(driver, 0);

  Plan plan_of(const std::string& source, std::vector<Layout> inputs,
               const std::vector<OutputChoice>& outputs = {}) const {
    const Op op = read_op(source);
    return {*context,
            std::make_shared<Definition>(Recipe{source, op.name}, op),
            bind_call(op, std::move(inputs), {}, outputs),
            {},
            {Backend::kReference}};
  }
};

const Layout kPair = row_major(DType::kF32, {2});

TEST_CASE_FIXTURE(StagingGpu, "a GPU's plan runs on host memory with any strides") {
  const Plan plan = plan_of(R"(
      op both(x[N], unread[M], none[E]; gain = 1.0) -> even[N], odd[N], empty[E] {
        even[n] = gain * x[n]
        odd[n] = M + sum(none[e] for e < E)
      })",
                            {{DType::kF32, {2}, {-2}}, kPair, row_major(DType::kF32, {0})},
                            {{.strides = {{3}}}, {.strides = {{3}}}, {}});
  const Floats x = {1, 0, 3};
  Floats y(6, 9);
  const std::array<const void*, 3> inputs = {&x[2], nullptr, nullptr};
  const std::array<void*, 3> outputs = {y.data(), &y[1], nullptr};
  const double gain = 10;
  plan.run_on_host(inputs.data(), outputs.data(), &gain);
  CHECK(y == Floats{30, 2, 9, 10, 2, 9});
  CHECK(std::vector(calls.end() - 3, calls.end()) ==
        std::vector<std::string>{"wait for device", "copy", "wait for stream"});
}

TEST_CASE_FIXTURE(StagingGpu, "host memory is checked as a device's is") {
  const Plan plan = plan_of("op at(x[N]) -> y[N] { y[n] = x[int(x[n])] }", {kPair});
  Floats x = {1, 2};
  Floats y = {9, 9};
  const auto run = [&](const void* input, void* output) {
    plan.run_on_host(&input, &output, nullptr);
  };
  CHECK_FAILS(run(nullptr, y.data()), NullPointerError, "at: the buffer of x is null");
  CHECK_FAILS(run(x.data(), x.data()), ArgumentError, "at: y shares memory with x");
  CHECK(calls.empty());
  CHECK_FAILS(run(x.data(), y.data()), RangeError, "x");
  CHECK(y == Floats{9, 9});
}

TEST_CASE_FIXTURE(StagingGpu, "each input's copy is aligned, and a dense output is not uploaded") {
  alignas(kBufferAlignment) std::array<float, 5> memory = {};
  const std::array<const void*, 2> inputs = {memory.data(), &memory[1]};
  const std::array<void*, 1> outputs = {&memory[3]};
  const StagedTensors staged(*context, *context, {.inputs = {kPair, kPair}, .outputs = {kPair}},
                             {true, true}, {inputs, outputs}, nullptr);
  CHECK(std::ranges::count(calls, "copy") == 2);
  CHECK(address_of(staged.inputs()[1]) % kBufferAlignment == 0);
  CHECK(address_of(staged.outputs()[0]) % kBufferAlignment == 0);
}

TEST_CASE_FIXTURE(StagingGpu, "outputs of two types that interleave each stay aligned") {
  std::array<double, 4> memory = {};
  const std::array<void*, 2> outputs = {reinterpret_cast<char*>(memory.data()) + 3, &memory[1]};
  const Call call{.outputs = {{DType::kBool, {2}, {16}}, {DType::kF64, {2}, {2}}}};
  const StagedTensors staged(*context, *context, call, {}, {.outputs = outputs}, nullptr);
  CHECK(address_of(staged.outputs()[1]) % sizeof(double) == 0);
  CHECK(address_of(staged.outputs()[1]) - address_of(staged.outputs()[0]) == 5);
}

}  // namespace
}  // namespace og::test
