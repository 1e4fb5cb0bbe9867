#include "jit/describe/operations.h"

#include <algorithm>

#include "jit/describe/wording.h"
#include "jit/lower/digits.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

/// How often a piece of code runs.
struct Trips {
  double factor;
  std::size_t power;  // Of the length of a loop that data bounds.
};

/// Data that is clamped to a few trips, as to a window, does not make a loop grow.
constexpr std::int64_t kFewTrips = 16;

Trips inside(const Value& loop, Trips outside) {
  const Value& extent = extent_of(loop);
  const Values variables = extent.variables();
  const bool is_one_run =
      !extent.is_static() && std::ranges::any_of(variables, [&](const Value& outer) {
        return counts_runs(outer) && outer->loop == loop->loop - 1;
      });
  if (is_one_run) return {outside.factor * kDynamicRun, outside.power};
  if (!extent.depends_on_data() || extent->bounds.high <= (counts_runs(loop) ? 0 : kFewTrips)) {
    return {outside.factor * typical(extent), outside.power};
  }
  // A loop over runs or chunks has fewer trips than the data says.
  const auto divisor = extent.is(Prim::kFloorDiv) ? int_constant(extent[1]) : std::nullopt;
  return {
      outside.factor / static_cast<double>(counts_runs(loop) ? kDynamicRun : divisor.value_or(1)),
      outside.power + 1};
}

class Counter {
 public:
  Counter(const ThreadIds& ids, Operations& total) : ids_(ids), total_(total) {}

  void count(const Code& code, Trips trips) {
    for (const Instruction& instruction : code) {
      match(
          instruction.action,
          [&](const Loop& loop) {
            count(loop.body, loop.variable == ids_.block ? trips : inside(loop.original, trips));
          },
          [&](const Branch& branch) {
            count(branch.body, {trips.factor * branch.likelihood, trips.power});
            count(branch.otherwise, {trips.factor * (1 - branch.likelihood), trips.power});
          },
          [&](const ThreadStore& store) {
            add(lanes_of(store.value) + operations_in(store.address) + operations_in(store.value) +
                    operations_in(store.guard),
                trips);
          },
          [](const Barrier& /*barrier*/) {},
          [&](const AsyncCopy& copy) { add(operations_in(copy.load), trips); },
          [&](const MatrixProduct& product) { add(product.terms() / kWarp, trips); },
          [&](const auto& assignment) { add(operations_in(assignment.value), trips); });
    }
  }

 private:
  [[nodiscard]] double lanes_of(const Value& value) const {
    return value.depends_on(ids_.lane) ? typical(extent_of(ids_.lane)) : 1;
  }

  /// A kernel's values are trees.
  [[nodiscard]] double operations_in(const Value& value) const {
    if (value->operands.empty() || value.is_static() || is<Intrinsic::Variable>(value) ||
        value.is(Kind::kIndex)) {
      return 0;
    }
    double operations = lanes_of(value);
    for (const Value& operand : value->operands) operations += operations_in(operand);
    return operations;
  }

  void add(double operations, Trips trips) {
    total_.resize(std::max(total_.size(), trips.power + 1));
    total_[trips.power] += operations * trips.factor;
  }

  const ThreadIds& ids_;
  Operations& total_;
};

}  // namespace

Operations count_operations(const Schedule& schedule) {
  Operations total{0};
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    const ThreadIds& ids = scheduled.code.ids;
    double threads = typical_count({ids.block, ids.thread});
    for (const Repeat& repeat : scheduled.kernel.nest.repeats) threads *= typical(repeat.count);
    Counter(ids, total).count(scheduled.code.body, {threads, 0});
  }
  return total;
}

std::string describe_operations(const Operations& operations) {
  std::string text = show_count(operations[0]);
  for (std::size_t power = 1; power < operations.size(); ++power) {
    text += concat(" + ", show_count(operations[power]), " n", power > 1 ? concat('^', power) : "");
  }
  return concat(text, " operations",
                operations.size() > 1 ? ", if each loop that data bounds runs n times" : "");
}

}  // namespace og
