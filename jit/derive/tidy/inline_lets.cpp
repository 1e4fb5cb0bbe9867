#include "jit/derive/tidy/inline_lets.h"

#include <algorithm>
#include <unordered_map>

#include "jit/derive/walk.h"
#include "jit/ir/state.h"

namespace og {
namespace {

// Keeps lines short, and a long chain of lets from becoming one deep expression.
constexpr int kMostOperations = 12;

bool is_leaf(const Expr& expr) {
  return expr.kind() != Expr::Kind::kRead && expr.kind() != Expr::Kind::kApply;
}

/// An int that is read keeps its name, which makes the indices that hold it easier to follow.
bool is_free(const Expr& expr) {
  const bool is_real_read = expr.kind() == Expr::Kind::kRead && expr.type() == Type::kReal;
  return is_leaf(expr) || ((is_real_read || expr.is(Prim::kToReal)) &&
                           std::ranges::all_of(expr.operands(), is_leaf));
}

/// Takes the operations of `expr`, as it is printed, from `budget`.
bool fits(const Expr& expr, int& budget) {
  if (expr.operands().empty()) return true;
  if (--budget < 0) return false;
  return std::ranges::all_of(expr.operands(),
                             [&](const Expr& operand) { return fits(operand, budget); });
}

class Inliner {
 public:
  explicit Inliner(const Block& body) : states_(carried_tensors(body)) {
    states_.merge(open_accumulators(body));
  }

  void count(const Block& block, int loops) {
    for (const Stmt& stmt : block) {
      const auto parts = parts_of(stmt);
      const int inner_loops = loops + static_cast<int>(parts.repeats);
      for (const Expr* head : parts.heads) count(*head, loops);
      for (const Block* inner : parts.blocks) count(*inner, inner_loops);
      for (const Expr* result : parts.results) count(*result, inner_loops);
    }
  }

  void substitute(Block& block, int loops) {
    Block result;
    for (Stmt& stmt : block) {
      const auto parts = parts_of(stmt);
      for (Expr* head : parts.heads) *head = substituted(*head);
      for (Block* inner : parts.blocks) substitute(*inner, loops + static_cast<int>(parts.repeats));
      for (Expr* last : parts.results) *last = substituted(*last);
      const auto* let = std::get_if<Let>(&stmt.node);
      if (let != nullptr && (!stmt.is_kept || is_free(let->value)) && should_inline(*let, loops)) {
        values_.emplace(let->name, let->value);
      } else {
        result.push_back(std::move(stmt));
      }
    }
    block = std::move(result);
  }

 private:
  struct Uses {
    int count = 0;  // Exact up to two.
    int loops = 0;  // Around the deepest.
  };

  void count(const Expr& root, int loops) {
    std::unordered_map<Expr, int> visits;
    const auto walk = [&](const auto& self, const Expr& expr) -> void {
      if (++visits[expr] > 2) return;
      if (expr.kind() == Expr::Kind::kVariable) {
        Uses& uses = uses_[expr.name()];
        uses = {uses.count + 1, std::max(uses.loops, loops)};
      }
      for (const Expr& operand : expr.operands()) self(self, operand);
    };
    walk(walk, root);
  }

  bool should_inline(const Let& let, int loops) {
    const Uses& uses = uses_[let.name];
    int budget = kMostOperations;
    // In a loop, a read of state would have to follow that loop's variable.
    if (is_free(let.value)) return uses.loops <= loops || !states_.contains(let.value.name());
    return uses.count == 1 && uses.loops == loops && fits(let.value, budget);
  }

  [[nodiscard]] Expr substituted(const Expr& expr) const {
    return transform(expr, [&](const Expr& node) {
      if (node.kind() != Expr::Kind::kVariable) return node;
      const auto value = values_.find(node.name());
      return value == values_.end() ? node : value->second;
    });
  }

  Names states_;
  std::unordered_map<std::string, Uses> uses_;
  std::unordered_map<std::string, Expr> values_;
};

}  // namespace

Block inline_lets(Block body) {
  Inliner inliner(body);
  inliner.count(body, 0);
  inliner.substitute(body, 0);
  return body;
}

}  // namespace og
