#include "jit/derive/shared_selects.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <vector>

namespace og {
namespace {

using enum Prim;

/// What `node` tests before it evaluates operand `which`, if anything.
std::optional<Expr> guard_of(const Expr& node, std::size_t which) {
  if (which == 0 || !(node.is(kSelect) || node.is(kAnd) || node.is(kOr))) return std::nullopt;
  return node.is(kOr) || which == 2 ? Expr::apply(kNot, {node.operand(0)}) : node.operand(0);
}

/// Whether the two are `p and c` and `p and not c`.
bool are_halves(const Expr& a, const Expr& b) {
  const auto denies = [](const Expr& x, const Expr& y) { return x.is(kNot) && x.operand(0) == y; };
  return a.is(kAnd) && b.is(kAnd) && a.operand(0) == b.operand(0) &&
         (denies(a.operand(1), b.operand(1)) || denies(b.operand(1), a.operand(1)));
}

/// How the root leads to one node.
struct Routes {
  std::vector<Expr> conditions;   // It is evaluated if any holds.
  std::unordered_set<int> sides;  // The outermost guarded sides that it is in, and 0 for none.

  void add(const Expr& condition) {
    if (std::ranges::count(conditions, condition) > 0) return;
    const auto is_other_half = [&](const Expr& other) { return are_halves(condition, other); };
    if (std::erase_if(conditions, is_other_half) > 0) {
      add(condition.operand(0));
    } else {
      conditions.push_back(condition);
    }
  }

  [[nodiscard]] Expr condition() const {
    if (std::ranges::count(conditions, boolean(true)) > 0) return boolean(true);
    Expr any = conditions.front();
    for (std::size_t at = 1; at < conditions.size(); ++at) {
      any = Expr::apply(kOr, {any, conditions[at]});
    }
    return any;
  }
};

}  // namespace

std::unordered_map<Expr, Expr> find_shared_selects(const Expr& root, Activity& activity) {
  std::vector<Expr> holders;  // Of an active select, operands first.
  std::unordered_map<Expr, Routes> routes;
  visit(root, [&](const Expr& node) {
    const auto holds = [&](const Expr& operand) { return routes.contains(operand); };
    if ((node.is(kSelect) && activity.of(node)) || std::ranges::any_of(node.operands(), holds)) {
      holders.push_back(node);
      routes.try_emplace(node);
    }
  });
  routes[root] = {{boolean(true)}, {0}};

  std::unordered_map<Expr, Expr> shared;
  int last_side = 0;
  std::for_each(holders.rbegin(), holders.rend(), [&](const Expr& node) {
    const Routes& to_node = routes.at(node);
    const Expr condition = to_node.condition();
    int side = *to_node.sides.begin();
    if (to_node.sides.size() > 1) {
      if (activity.of(node)) shared.emplace(node, condition);
      side = condition == boolean(true) ? 0 : ++last_side;
    }
    for (std::size_t which = 0; which < node.operands().size(); ++which) {
      const auto onward = routes.find(node.operand(which));
      if (onward == routes.end()) continue;
      const std::optional<Expr> guard = guard_of(node, which);
      onward->second.add(guard ? Expr::apply(kAnd, {condition, *guard}) : condition);
      onward->second.sides.insert(guard && side == 0 ? ++last_side : side);
    }
  });
  return shared;
}

}  // namespace og
