#include "jit/emit/describe.h"

#include "jit/optimize/estimate.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::int64_t whole(double number) { return static_cast<std::int64_t>(number); }

std::string names_of(const Values& variables) {
  return join(variables, ", ", [](const Value& variable) { return variable->label; });
}

std::string describe_axis(const Axis& axis, const Split& split, const Target& target) {
  if (is_dynamic(axis.variable))
    return concat(axis.variable->label, ": serial, with bounds known only at run time");
  const Counts counts = counts_of(axis, split);
  std::vector<std::string> digits;
  const auto digit = [&](double count, std::string_view level) {
    if (count > 1) digits.push_back(concat(whole(count), ' ', level));
  };
  digit(counts.spread, target.is_cuda() ? "teams" : "tasks");
  digit(counts.serial, "serial");
  digit(split.unroll, "unrolled");
  digit(split.threads, "threads");
  digit(split.vector, "lanes");
  return concat(axis.variable->label, " < ", whole(axis.extent), ": ", join(digits, " x "));
}

std::string describe_store(const Store& store, const Kernel& kernel, const Placement& placement) {
  std::string text = concat(store.buffer->name, ": ");
  if (!store.accumulates) {
    text += "each element stored once";
  } else {
    const bool atomic = may_collide(kernel, placement, store) && store.value->type != Type::kBool;
    text += atomic ? "atomic adds" : "plain adds";
    if (!store.scattered.empty())
      text += concat(", since the index does not determine ", names_of(store.scattered));
  }
  if (!store.owned.empty()) text += concat("; owned by ", names_of(store.owned));
  if (!store.folded.empty()) text += concat("; folded over ", names_of(store.folded));
  double parts = 1;
  for (const Value& variable : store.folded) {
    const std::size_t axis = kernel.axis_of(variable);
    parts *= counts_of(kernel.axes[axis], placement.splits[axis]).spread;
  }
  if (parts > 1 && !store.accumulates)
    text += concat(", into ", whole(parts), " partial results that a later kernel combines");
  return text;
}

}  // namespace

std::string describe(const std::string& name, const ScheduledKernel& scheduled,
                     const Target& target) {
  const auto& [kernel, choice, code] = scheduled;
  const Placement& placement = choice.placement;
  const std::int64_t blocks = whole(typical(extent_of(code.ids.block)));
  std::string text = concat("kernel ", name, ": ", blocks,
                            target.is_cuda() ? concat(" blocks of ", placement.block(),
                                                      " threads, in teams of ", placement.team())
                                             : " tasks",
                            "; moves ", whole(choice.bytes_moved), " bytes\n");
  for (const std::size_t axis : placement.order) {
    text +=
        concat("  for ", describe_axis(kernel.axes[axis], placement.splits[axis], target), '\n');
  }
  std::string previous;
  for (const Store& store : kernel.nest.stores) {
    std::string line = describe_store(store, kernel, placement);
    if (line != previous) text += concat("  write ", line, '\n');
    previous = std::move(line);
  }
  return text;
}

}  // namespace og
