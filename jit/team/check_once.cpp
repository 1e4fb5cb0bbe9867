#include "jit/team/check_once.h"

#include <algorithm>
#include <unordered_map>

#include "jit/ordered/accesses.h"
#include "jit/team/policy.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The check that stands for a condition, and the store that makes it.
struct Checked {
  Value check;
  const Store* by;
};

/// Whether every store that holds the check makes it at the same points.
bool is_made_once_a_step(const Value& check) {
  return std::ranges::all_of(check.variables(), [](const Value& loop) {
    return loop->loop == kMemberLoop || loop->loop >= kLowLoops;
  });
}

void drop_repeats(Body& body) {
  std::unordered_map<Value, Checked> checked;
  for (Work& work : body) {
    auto* store = std::get_if<Store>(&work.node);
    if (store == nullptr) {
      drop_repeats(std::get<Sweep>(work.node).body);
      checked.clear();
      continue;
    }
    // What stands in a loop that may be empty may never be checked.
    bool always_runs = true;
    visit(roots_of(*store), [&](const Value& node) {
      always_runs &= !node.is(Kind::kIndex) || !is_dynamic(node) || node->loop >= kLowLoops;
    });
    if (always_runs) {
      *store = map_values(*store, rewriter([&](const Value& node) {
        if (!node.is(Kind::kCheck) || !is_made_once_a_step(node)) return node;
        const Checked& first = checked.try_emplace(node[0], Checked{node, store}).first->second;
        return first.by == store ? first.check : node[0];
      }));
    }
    std::erase_if(checked,
                  [&](const auto& entry) { return reads_any(entry.first, {store->buffer}); });
  }
}

}  // namespace

Program check_once(Program program) {
  for_each_recurrence(program, [](Recurrence& each) { drop_repeats(each.body); });
  return program;
}

}  // namespace og
