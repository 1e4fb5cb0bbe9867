#include "jit/kernel/kernel.h"

#include <algorithm>
#include <unordered_set>

#include "jit/support/error.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"

namespace og {
namespace {

/// The variables of folds that threads may reach a different number of times: those that run
/// inside a loop that data bounds.
Values divergent_variables(const Nest& nest, const Values& folds) {
  Values divergent;
  for (const Store& store : nest.stores) {
    const Values loops = store.loops();
    if (std::any_of(loops.begin(), loops.end(), is_dynamic)) {
      divergent.insert(divergent.end(), store.folded.begin(), store.folded.end());
    }
  }
  const auto diverges = [&](const Value& variable) {
    return is_dynamic(variable) || contains(divergent, variable);
  };
  for (bool grew = true; grew;) {
    grew = false;
    for (const Value& folded : folds) {
      const Values outer = folded.variables();
      if (contains(divergent, folded[0]) || std::none_of(outer.begin(), outer.end(), diverges))
        continue;
      divergent.push_back(folded[0]);
      grew = true;
    }
  }
  return divergent;
}

}  // namespace

std::size_t Kernel::axis_of(const Value& variable) const {
  const auto found = std::find_if(axes.begin(), axes.end(),
                                  [&](const Axis& axis) { return axis.variable == variable; });
  ensure(found != axes.end(), "every variable of a kernel is one of its axes");
  return static_cast<std::size_t>(found - axes.begin());
}

Kernel describe_kernel(Nest nest, const Target& target, bool may_leave_partials) {
  Values variables;
  Values folds;
  visit(nest.roots(), [&](const Value& node) {
    if (node.is(Kind::kIndex)) variables.push_back(node);
    if (node.is(Kind::kFold)) folds.push_back(node);
  });
  const Values divergent = divergent_variables(nest, folds);

  std::vector<Axis> axes;
  for (const Value& variable : variables) {
    Axis& axis = axes.emplace_back(Axis{variable, typical(extent_of(variable))});
    axis.is_in_order = std::ranges::any_of(folds, [&](const Value& folded) {
      return folded[0] == variable && is_in_order(folded->combine);
    });
    axis.may_cooperate =
        target.has_cooperating_threads() && !axis.is_in_order && !contains(divergent, variable);
    if (is_dynamic(variable)) continue;
    if (const Value& extent = extent_of(variable); !int_constant(extent)) {
      axis.longest = static_cast<double>(extent->bounds.high);
    }
    const auto must_meet = [&](const Store& store) {
      if (contains(store.owned, variable) || !contains(store.loops(), variable)) return false;
      return store.accumulates ? !target.has_atomics() : !may_leave_partials;
    };
    axis.may_spread = std::none_of(nest.stores.begin(), nest.stores.end(), must_meet) &&
                      std::none_of(folds.begin(), folds.end(),
                                   [&](const Value& folded) { return folded[0] == variable; });
    axis.may_vectorise = std::none_of(variables.begin(), variables.end(), [&](const Value& other) {
      return extent_of(other).depends_on(variable);
    });
  }
  return {std::move(nest), std::move(axes)};
}

FoldChain chain_of(const Value& folded) {
  FoldChain chain{{folded[0]}, folded[1]};
  for (Value outer = folded;
       continues_fold(outer, chain.term) && !contains(chain.variables, chain.term[0]);) {
    outer = chain.term;
    chain.variables.push_back(outer[0]);
    chain.term = outer[1];
  }
  return chain;
}

}  // namespace og
