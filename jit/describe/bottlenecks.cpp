#include "jit/describe/bottlenecks.h"

#include <algorithm>

#include "jit/describe/wording.h"
#include "jit/lower/digits.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

bool is_a_fallback(const Value& extent) {
  return std::ranges::any_of(buffers_in({extent}), [](const BufferRef& buffer) {
    return buffer->holds == Buffer::Holds::kRareFallback;
  });
}

/// A kernel that is expected to take fewer launches' time than this is not worth a remark.
constexpr double kShortKernel = 3;
constexpr double kContendedAtomics = 1000;  // Adds to each element.
constexpr double kArithmeticOverMemory = 2;

using Lines = std::vector<std::string>;

void add_serial_loops(const Op& op, const Kernel& kernel, const Placement& placement,
                      Lines& lines) {
  for (const Axis& axis : kernel.axes) {
    if (!is_dynamic(axis.variable) || placement.splits[kernel.axis_of(axis.variable)].threads > 1)
      continue;
    const Value& extent = extent_of(axis.variable);
    if (extent->bounds.high <= kLongestRun || is_a_fallback(extent)) continue;
    std::string bounds = tensors_behind(extent);
    if (bounds.empty()) bounds = loop_names(kernel, extent.variables());
    std::string line = concat(
        "one thread runs each loop over ", axis.variable->label, ", since its bound depends on ",
        bounds.empty() ? "the sizes and attributes" : bounds, lines_looping(op, axis.variable));
    if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
}

void add_low_occupancy(const ScheduledKernel& scheduled, const Target& target, Lines& lines) {
  const double blocks = typical(extent_of(scheduled.code.ids.block));
  if (target.has_cooperating_threads()) {
    if (blocks >= target.processors) return;
    lines.push_back(concat("low occupancy: only ", counted(blocks, "block"), " for ",
                           target.processors, " multiprocessors"));
  } else if (blocks == 1) {
    const bool scatters = std::ranges::any_of(
        scheduled.kernel.nest.stores, [](const Store& store) { return !store.scattered.empty(); });
    lines.push_back(concat("only 1 task, and so 1 thread",
                           scatters ? ", since tasks may not add to the same element" : ""));
  }
}

void add_contended_atomics(const ScheduledKernel& scheduled, const TensorUse& use, Lines& lines) {
  double adds = 0;
  for (const Store& store : scheduled.kernel.nest.stores) {
    if (use.both_ways && store.buffer == use.buffer &&
        may_collide(scheduled.kernel, scheduled.choice.placement, store)) {
      adds += typical_count(store.owned) * typical_count(store.scattered);
    }
  }
  const double each = adds * size_in_bytes(use.buffer->dtype) / use.bytes;
  if (adds == 0 || each < kContendedAtomics) return;
  lines.push_back(
      concat("about ", whole(each), " atomic adds contend for each element of ", use.buffer->name));
}

void add_arithmetic(const Cost& cost, double bytes, const Machine& machine, Lines& lines) {
  const double computing = cost.instructions / machine.warp / machine.instructions_per_cycle;
  if (computing <= kArithmeticOverMemory * bytes / machine.memory_bytes_per_cycle) return;
  lines.push_back(concat("compute-bound: about ", whole(64 * cost.instructions / bytes),
                         " instructions for each 64 bytes moved"));
}

}  // namespace

Lines describe_bottlenecks(const Op& op, const ScheduledKernel& scheduled,
                           const std::vector<TensorUse>& uses, const Target& target) {
  const Machine machine = machine_for(target);
  const Cost& cost = scheduled.choice.cost;
  Lines lines;
  add_serial_loops(op, scheduled.kernel, scheduled.choice.placement, lines);
  const bool work_is_known =
      std::ranges::none_of(scheduled.kernel.axes, is_dynamic, &Axis::variable);
  for (const TensorUse& use : uses) add_contended_atomics(scheduled, use, lines);
  // The cost model knows neither how long such a loop is, nor that atomics contend.
  if (lines.empty() && cost.cycles < kShortKernel * machine.cycles_per_launch) return lines;
  add_low_occupancy(scheduled, target, lines);
  if (work_is_known) add_arithmetic(cost, bytes_moved(uses), machine, lines);
  return lines;
}

}  // namespace og
