// What is copied, and how much work is left, when outputs overwrite inputs.
#include <array>
#include <numeric>

#include "jit/call/layout.h"
#include "jit/derive/value_and_grad.h"
#include "jit/lang/read.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

const std::array<Target, 2> kTargets{Target{.kind = Target::Kind::kCpu, .vector_bytes = 32},
                                     named_target("sm_90")};

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }

/// Each output overwrites the input at its place.
Scheduled in_place(const char* source, const std::vector<Layout>& inputs, const Target& target) {
  const Op op = read_op(source);
  std::vector<OutputChoice> outputs;
  while (outputs.size() < op.outputs.size()) outputs.push_back({.overwrites = outputs.size()});
  return {op, bind_call(op, inputs, {}, outputs), target};
}

double operations_of(const Scheduled& scheduled) {
  const std::vector<double>& counts = scheduled.variant.operations;
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

TEST_CASE("a step of Adam in place is one kernel, with no copy") {
  constexpr const char* kAdam = R"(op adam(p[N], m[N], v[N], g[N]; rate = 1e-3)
      -> p2 updates p, m2 updates m, v2 like v {
    m2[i] = lerp(m[i], g[i], 0.1)
    v2[i] = lerp(v[i], g[i] ** 2, 0.001)
    p2[i] = p[i] - rate * m2[i] / (sqrt(v2[i]) + 1e-8)
  })";
  for (const Target& target : kTargets) {
    for (const std::int64_t size : {1, 1000, 1'000'003, 1 << 26}) {
      const Scheduled scheduled = in_place(kAdam, std::vector(4, f32({size})), target);
      CHECK(scheduled.schedule.kernels.size() == 1);
      CHECK(scheduled.scratch("").empty());
    }
  }
}

TEST_CASE("an input is copied only if another thread may overwrite it first") {
  for (const Target& target : kTargets) {
    const auto copies = [&](const char* source) {
      return in_place(source, {f32({4096, 64})}, target).scratch("_copy").size();
    };
    CHECK(copies("op f(x[R, D]) -> y like x { y[r, d] = 2 * x[r, d] }") == 0);
    CHECK(copies("op f(x[R, D]) -> y like x { y[r, d] = x[R - 1 - r, d] }") == 1);
  }
}

TEST_CASE("writing tokens into a cache takes work for the tokens alone") {
  constexpr const char* kAppend = R"(op append(cache[S, H, D], keys[T, H, D], slot[T]: index)
      -> new updates cache {
    for t < T, h < H, d < D { new[slot[t], h, d] = keys[t, h, d] }
  })";
  for (const Target& target : kTargets) {
    for (const std::int64_t tokens : {1, 32}) {
      const Scheduled scheduled = in_place(
          kAppend,
          {f32({1 << 18, 8, 128}), f32({tokens, 8, 128}), row_major(DType::kI64, {tokens})},
          target);
      CHECK(operations_of(scheduled) < 1e5 * static_cast<double>(tokens));
      CHECK(scheduled.schedule.cleared.empty());
    }
  }
}

TEST_CASE("an energy over pairs and its forces take one pass over the pairs") {
  const Op energy = read_op(R"(op f(x[N, 3]) -> e[] {
    e = sum(rsqrt(1e-3 + sum((x[i, k] - x[j, k]) ** 2 for k < 3)) for i < N, j < N)
  })");
  const Op both = value_and_grad(energy, {"x"});

  for (const Target& target : kTargets) {
    const Scheduled scheduled(both, bind_call(both, {f32({16384, 3})}), target);
    CHECK(scheduled.schedule.kernels[0].kernel.nest.stores.size() == 2);
    const std::string& source = scheduled.variant.source;
    CHECK(source.rfind("rsqrt(") < source.find("_kernel1"));
  }
}

}  // namespace
}  // namespace og::test
