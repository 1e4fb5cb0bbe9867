// How ordered loops are scheduled at real sizes. Nothing here is run.
#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/derive/without.h"
#include "jit/lang/read.h"
#include "jit/program/guards.h"
#include "jit/runtime/device/targets.h"
#include "jit/value/estimate.h"
#include "jit/value/logic.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/ops.h"
#include "tests/cpp/support/scans.h"
#include "tests/cpp/support/scheduled.h"
#include "tests/cpp/support/work.h"

namespace og::test {
namespace {

using Layouts = std::vector<Layout>;

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }
Layout i32(Shape shape) { return row_major(DType::kI32, std::move(shape)); }

const Target kCpu{.kind = Target::Kind::kCpu, .vector_bytes = 32};

Scheduled forward(const Op& op, const Layouts& inputs, const Target& target = named_target("sm_90"),
                  const Attributes& attributes = {}) {
  return {op, bind_call(op, inputs, attributes), target};
}

Scheduled backward(const Op& op, Layouts inputs, const Target& target = named_target("sm_90"),
                   const CompileOptions& options = {}) {
  for (const Layout& output : bind_call(op, inputs, {}).outputs) inputs.push_back(output);
  const Op gradient = vjp(op, real_input_names(op));
  return {gradient, bind_call(gradient, inputs, {}), target, options};
}

Steps steps_of(const Scheduled& scheduled) {
  return steps_for(scheduled.variant, scheduled.variant.guards.typical);
}

double most_blocks(const Scheduled& scheduled) {
  double most = 0;
  for (const Variant::Launch& launch : scheduled.variant.launches)
    most = std::max(most, typical(launch.blocks));
  return most;
}

/// Where the arrays of this name live.
std::set<Buffer::Role> homes_of(const Scheduled& scheduled, std::string_view name) {
  std::set<Buffer::Role> roles;
  for (const ScheduledKernel& kernel : scheduled.schedule.kernels) {
    for (const LocalArray& array : kernel.code.arrays) {
      if (array.buffer->name == name) roles.insert(array.buffer->role);
    }
  }
  return roles;
}

Op mamba() { return without(builtin("selective_scan"), {"D", "z", "delta_bias", "first"}); }

Layouts mamba_layer() {
  return {f32({8, 1536, 2048}), f32({8, 1536, 2048}), f32({1536, 16}), f32({8, 1, 16, 2048}),
          f32({8, 1, 16, 2048})};
}

TEST_CASE("a narrow state stays in registers, and time is read and written 16 bytes at a time") {
  const Scheduled scheduled = forward(mamba(), mamba_layer());
  CHECK(scheduled.variant.launches.size() == 1);
  CHECK(steps_of(scheduled).workspace_bytes == 0);
  CHECK(homes_of(scheduled, "h_at") == std::set{Buffer::Role::kPrivate});
  for (const char* tensor : {"u", "B", "y"}) CHECK(scheduled.widths(tensor).contains(16));
}

TEST_CASE("a state that reads its neighbours is in shared memory") {
  const Scheduled scheduled =
      forward(builtin("ctc_loss"), {f32({1000, 32, 1024}), i32({32, 200}), i32({32}), i32({32})});
  CHECK(homes_of(scheduled, "alpha_at").contains(Buffer::Role::kShared));
  CHECK(scheduled.variant.launches[0].threads >= 401);
}

TEST_CASE("a gradient keeps checkpoints, within the budget, on every target and in every mode") {
  constexpr double kTrajectory = 4.0 * 8 * 1536 * 2048 * 16;
  for (const Scheduled& scheduled :
       {backward(mamba(), mamba_layer()), backward(mamba(), mamba_layer(), kCpu),
        backward(mamba(), mamba_layer(), named_target("sm_90"),
                 {.mode = {.deterministic = true}})}) {
    const Sizes& sizes = scheduled.variant.guards;
    const auto bytes = static_cast<double>(steps_of(scheduled).workspace_bytes);
    CHECK(bytes <= scratch_budget(sizes, sizes.typical));
    CHECK(bytes < 0.6 * kTrajectory);
    CHECK(most_blocks(scheduled) > 8);
  }
  CHECK(!backward(mamba(), mamba_layer(), named_target("sm_90"), {.mode = {.deterministic = true}})
             .uses_atomics());
}

TEST_CASE("a limit of a billion steps costs a gradient neither memory nor work") {
  const Op op = read_op(kNewtonRoot);
  CHECK(steps_of(backward(op, {f32({10000})})).workspace_bytes < 10'000'000);
  const Work few = work_of(op, {f32({10000})}, {}, 100);
  const Work many = work_of(op, {f32({10000})}, {}, 10000);
  CHECK(many.ratio() < 2 * few.ratio());
}

TEST_CASE("one long affine scan fills the device, unless its state feeds a jump") {
  CHECK(most_blocks(forward(read_op(kRunningTotal), {f32({1 << 26})})) > 500);
  CHECK(most_blocks(forward(read_op(kRecursiveFilter), {f32({1 << 26}), f32({3})})) > 500);
  CHECK(most_blocks(forward(read_op(kRunningTotal), {f32({1 << 26})}, kCpu)) > 8);
  const Scheduled jumping = forward(read_op(R"(op f(x[N]) -> y[N]: int {
    var total = 0.0
    scan i < N { total += x[i]; y[i] = int(total) }
  })"),
                                    {f32({1 << 26})});
  CHECK(jumping.scratch("map").empty());
}

TEST_CASE("a few lattices run by diagonals, and many by rows") {
  const auto threads_of_each = [](std::int64_t lattices) {
    const Scheduled scheduled = forward(read_op(kWarpCost), {f32({lattices, 100, 100})});
    const Team& team = scheduled.schedule.kernels[0].kernel.nest.recurrence.value().team;
    return team.threads / (team.member ? typical(extent_of(*team.member)) : 1);
  };
  CHECK(threads_of_each(4) >= 100);
  CHECK(threads_of_each(100'000) == 1);
}

TEST_CASE("a whole grid takes a launch for each step, and a small one a single kernel") {
  const auto launches = [](std::int64_t side) {
    return std::ssize(steps_of(forward(read_op(kWave), {f32({side, side}), f32({side, side})},
                                       named_target("sm_90"), {{"steps", std::int64_t{500}}}))
                          .list);
  };
  CHECK(launches(1024) >= 500);
  CHECK(launches(1024) < 1010);
  CHECK(launches(32) < 5);
}

TEST_CASE("explain tells who runs a scan, and where its state is") {
  const std::string text = forward(mamba(), mamba_layer()).variant.explanation;
  CHECK(text == containing("  for m < 8: in parallel\n"));
  CHECK(text == containing("side by side, in the threads of a warp\n"));
  CHECK(text == containing("  scan chunk < "));
  CHECK(text == containing("  keep h_at in each thread, "));
}

TEST_CASE("a count that indexes a trajectory is set before any step that may be masked") {
  const Op op = read_op(R"(op f(x[T]) -> y[] {
    var h = 1.0
    scan t < T {
      if x[t] < 0 { break }
      var v = x[t] + h
      scan k < 50 { if v < 0.3 { break }; v = 0.5 * sin(v) }
      h = v * h
    }
    y = h
  })");
  BufferSet counters;
  for (const ThreadStore& store : backward(op, {f32({100})}, kCpu).stores()) {
    if (store.buffer->holds != Buffer::Holds::kCounts || !counters.insert(store.buffer).second)
      continue;
    CHECK(is_true(store.guard));
  }
  CHECK(counters.size() > 1);
}

}  // namespace
}  // namespace og::test
