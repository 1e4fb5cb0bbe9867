#include "jit/runtime/plan.h"

#include "jit/ir/bind.h"
#include "jit/ir/layout.h"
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

}  // namespace
}  // namespace og::test
