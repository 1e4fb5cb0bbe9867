// Tuning, with made-up times in place of a clock.
#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/runtime/plan.h"
#include "jit/runtime/tuning/agreement.h"
#include "jit/runtime/tuning/session.h"
#include "jit/runtime/variants/tuning_record.h"
#include "jit/runtime/variants/variant_cache.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

struct RowSums : FreshCache {
  explicit RowSums(const std::string& name)
      : recipe{"op " + name + "(x[R, C]) -> y[R] { y[r] = sum(x[r, c] for c < C) }", name} {}

  /// Runs the plan in a session, and gives what that reports.
  std::string tune(const std::function<double(const LoadedVariant&)>& seconds_of) {
    std::string report;
    const TuningSession session(
        recipe, {[&](const std::string& line) { report += line + '\n'; }, seconds_of});
    run();
    return report;
  }

  void run() {
    std::vector<float> y(64);
    const void* input = x.data();
    void* output = y.data();
    plan.run_on_host(&input, &output, nullptr);
    CHECK(std::ranges::count(y, 100 * x[0]) == 64);
  }

  Recipe recipe;
  std::shared_ptr<const Definition> definition =
      std::make_shared<const Definition>(recipe, build(recipe));
  Call call = bind_call(definition->op, {row_major(DType::kF32, {64, 100})});
  Plan plan{cpu_context(), definition, call, {}, {}};
  const LoadedVariant& usual = variant_for(cpu_context(), *definition, call, {});
  std::vector<float> x = std::vector<float>(6400, 1);
};

TEST_CASE("the fastest candidate is kept, and is found again on disk") {
  RowSums op("second_wins");
  // The default, a better one, the best, and others that are no more than noise ahead of that.
  constexpr std::array kSeconds{1e-3, 8e-4, 5e-4, 4.9e-4};
  std::map<std::vector<int>, std::size_t> arrivals;
  const std::string report = op.tune([&](const LoadedVariant& loaded) {
    return kSeconds.at(std::min<std::size_t>(
        arrivals.emplace(ranks_of(loaded), arrivals.size()).first->second, 3));
  });
  CHECK_CONTAINS(report, ": 800.0 us, the best so far\n");
  CHECK_CONTAINS(report, ": 490.0 us\n");
  CHECK_CONTAINS(report, "kept: 500.0 us, where the default takes 1000.0 us");
  REQUIRE(op.usual.tuned.get() != nullptr);
  const LoadedVariant& winner = *op.usual.tuned.get();
  CHECK(winner.variant.source != op.usual.variant.source);
  op.run();
  CHECK_CONTAINS(op.tune({}), "it has been tuned already");

  static const LoadedVariant later{op.usual.variant, op.usual.module, op.call, op.usual.options};
  restore_tuning(cpu_context(), *op.definition, later);
  REQUIRE(later.tuned.get() != nullptr);
  CHECK(later.tuned.get()->variant.source == winner.variant.source);
}

TEST_CASE("a plan that was made before tuning runs the winner") {
  RowSums op("replaced");
  // A kernel that doubles the sums shows which one runs.
  const Recipe doubled{"op replaced(x[R, C]) -> y[R] { y[r] = 2 * sum(x[r, c] for c < C) }",
                       "replaced"};
  op.usual.tuned.set(variant_for(cpu_context(), {doubled, build(doubled)}, op.call, {}));
  float y[64];
  const void* input = op.x.data();
  void* output = y;
  op.plan.run_on_host(&input, &output, nullptr);
  CHECK(y[63] == 200);
}

TEST_CASE("a candidate whose result differs is not kept, however fast") {
  RowSums op("differs");
  const std::string report = op.tune([&](const LoadedVariant& loaded) {
    std::ranges::fill(op.x, 2);  // After the default's result has been taken.
    return loaded.options.picks.empty() ? 1.0 : 0.1;
  });
  CHECK_CONTAINS(report, ": its result differs, so it is not used");
  CHECK_CONTAINS(report, "kept the default");
  CHECK(op.usual.tuned.get() == &op.usual);
}

TEST_CASE("a kernel can be given a placement in place of a rank") {
  RowSums op("given");
  std::vector<Placement> placements;
  const auto source_with = [&](Pick pick) {
    const auto note = [&](std::string_view /*pass*/, const Stage& stage) {
      if (const auto* placed = std::get_if<const PlacedKernel*>(&stage))
        placements.push_back((*placed)->placement);
    };
    return compile(op.definition->op, op.call, cpu_context().target(), {.picks = {std::move(pick)}},
                   note)
        .source;
  };
  const std::string cheapest = source_with(0);
  Placement placement = placements.front();
  CHECK(source_with(placement) == cheapest);
  std::ranges::fill(placement.splits, Split{.unroll = 2});
  placements.clear();
  CHECK(source_with(placement) != cheapest);
  CHECK(placements == std::vector{placement});
  placement.smallest_block = 2 * kLargestBlock;
  CHECK_THROWS_WITH(source_with(placement), "broken invariant: a picked placement is legal");
}

TEST_CASE("results agree if they differ by rounding alone") {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const auto agrees = [](const std::array<float, 3>& other, DType dtype = DType::kF32) {
    const std::array<float, 3> usual{1000, 0, kNan};
    return agree(dtype, DType::kF32, std::as_bytes(std::span(usual)),
                 std::as_bytes(std::span(other)));
  };
  CHECK(agrees({1000.01F, 0.01F, kNan}));
  CHECK_FALSE(agrees({1000, 1, kNan}));
  CHECK_FALSE(agrees({1000, 0, 0}));
  CHECK_FALSE(agrees({1000.01F, 0, kNan}, DType::kI32));
}

}  // namespace
}  // namespace og::test
