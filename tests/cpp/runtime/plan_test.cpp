#include "jit/runtime/plan.h"

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "tests/cpp/runtime/allocations.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

Plan plan_of(const Context& context, const std::string& source, std::vector<Layout> inputs) {
  const Op op = read_op(source);
  return {context,
          std::make_shared<Definition>(Recipe{source, op.name}, op),
          bind_call(op, std::move(inputs)),
          {},
          {Backend::kCompiled}};
}

TEST_CASE_FIXTURE(FreshCache, "a run allocates nothing") {
  constexpr int kCount = 1 << 20;
  const Plan plan = plan_of(cpu_context(), R"(
      op total(x[N]; gain = 1.0) -> u[] {
        require gain > 0 and N > 0, "positive"
        u += sum(gain * x[n] for n < N)
      })",
                            {row_major(DType::kF32, {kCount})});
  const std::vector<float> x(kCount, 1);
  std::vector<char> workspace(plan.workspace_bytes());
  alignas(kBufferAlignment) float u = 0;
  const void* input = x.data();
  void* output = &u;
  const double gain = 2;

  plan.run(&input, &output, nullptr, workspace.data(), nullptr);  // It may start the threads.
  const std::int64_t before = allocations_left;
  plan.run(&input, &output, &gain, workspace.data(), nullptr);
  const std::int64_t after = allocations_left;
  CHECK(after == before);
  CHECK(u == 2 * kCount);
}

TEST_CASE_FIXTURE(FreshCache, "misaligned buffers on the CPU need no other kernels") {
  constexpr int kCount = 4096;
  const Plan plan = plan_of(cpu_context(), "op moved(x[N]) -> y[N] { y[n] = 2 * x[n] }",
                            {row_major(DType::kF32, {kCount})});
  const auto loads = [] { return value_of(Counter::kCompiles) + value_of(Counter::kDiskHits); };
  const auto before = loads();
  const std::vector<float> x(kCount + 1, 3);
  std::vector<float> y(kCount + 3);
  const void* input = &x[1];
  void* output = &y[3];
  plan.run(&input, &output, nullptr, nullptr, nullptr);
  CHECK(std::ranges::count(y, 6.0F) == kCount);
  CHECK(loads() == before);
}

TEST_CASE_FIXTURE(FreshCache, "what a run writes may not share memory with another buffer") {
  constexpr std::ptrdiff_t kCount = 1 << 22;
  const Plan plan = plan_of(cpu_context(), R"(
      op both(x[N]) -> reversed[N], u[] {
        reversed[n] = x[N - 1 - n]
        u = sum(x[n] for n < N)
      })",
                            {row_major(DType::kF32, {kCount})});
  REQUIRE(plan.workspace_bytes() > 0);
  std::vector<float> memory(2 * kCount + 4 + plan.workspace_bytes(), 1);
  const auto run = [&](std::ptrdiff_t reversed, std::ptrdiff_t u, std::ptrdiff_t workspace) {
    const void* input = memory.data();
    const std::array<void*, 2> outputs = {&memory[reversed], &memory[u]};
    plan.run(&input, outputs.data(), nullptr, &memory[workspace], nullptr);
  };
  constexpr std::ptrdiff_t kEnd = 2 * kCount;
  CHECK_FAILS(run(0, kEnd, kEnd + 4), ArgumentError, "both: reversed shares memory with x, but");
  CHECK_FAILS(run(kCount - 1, kEnd, kEnd + 4), ArgumentError, "reversed shares memory with x");
  CHECK_FAILS(run(kCount, kEnd - 1, kEnd + 4), ArgumentError, "u shares memory with reversed");
  CHECK_FAILS(run(kCount, kEnd, kEnd), ArgumentError, "the workspace shares memory with u");
  CHECK_FAILS(run(kCount, kEnd, 0), ArgumentError, "the workspace shares memory with x");
  run(kCount, kEnd, kEnd + 4);
  CHECK(memory[kEnd] == kCount);
}

}  // namespace
}  // namespace og::test
