#include "jit/derive/step_counters.h"

#include <optional>

#include "jit/derive/walk.h"
#include "jit/ir/state.h"

namespace og {
namespace {

/// The int that the statement before `scan` declares, if nothing but its steps adds to it.
std::optional<std::string> counter_of(const Scan& scan, const Stmt& before, const Block& around) {
  const auto* acc = std::get_if<Acc>(&before.node);
  if (acc == nullptr || acc->type != Type::kInt || !acc->shape.empty()) return std::nullopt;
  const auto write_in = [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    return write != nullptr && write->target == acc->name ? write : nullptr;
  };
  int writes = 0;
  visit_statements(around, [&](const Stmt& stmt) { writes += write_in(stmt) != nullptr ? 1 : 0; });
  for (const Stmt& stmt : scan.body) {
    const Write* write = write_in(stmt);
    if (write != nullptr && writes == 1 && write->value == integer(1) &&
        write->update == Update::kAdd)
      return acc->name;
  }
  return std::nullopt;
}

}  // namespace

StepRanges count_steps(Block& block, NameSupply& names) {
  StepRanges ranges;
  for (std::size_t at = 0; at < block.size(); ++at) {
    auto* scan = std::get_if<Scan>(&block[at].node);
    if (scan == nullptr || !may_stop(*scan)) continue;
    const auto known = at > 0 ? counter_of(*scan, block[at - 1], block) : std::nullopt;
    const Expr steps = Expr::read(known ? *known : names.fresh("steps"), Type::kInt, {});
    Range& taken = ranges.emplace(scan->range.variable, scan->range).first->second;
    if (scan->backwards) {
      taken.begin = taken.end - steps;
    } else {
      taken.end = taken.begin == integer(0) ? steps : taken.begin + steps;
    }
    if (known) continue;
    const int line = block[at].line;
    scan->body.push_back({Write{steps.name(), {}, integer(1)}, line});
    block.insert(block.begin() + static_cast<std::ptrdiff_t>(at++),
                 {Acc{steps.name(), Type::kInt, {}}, line});
  }
  return ranges;
}

}  // namespace og
