#include "jit/derive/shifts.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "jit/derive/walk.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

/// When the extreme grows by `c`, a value grows by `added * c`, or by a factor of `exp(power * c)`.
/// One of the two is 0.
struct Response {
  int added = 0;
  int power = 0;

  [[nodiscard]] bool is_none() const { return added == 0 && power == 0; }
  friend bool operator==(const Response&, const Response&) = default;
};

/// Beyond it, doubling at each step could overflow.
constexpr int kStrongestResponse = 64;

/// Follows one extreme through the statements in its scope.
class Tracker {
 public:
  explicit Tracker(const std::string& extreme) : of_names_{{extreme, Response{1, 0}}} {}

  bool cancels_in(std::span<const Stmt> scope) && {
    follow(scope);
    return holds_ && has_moved_anything_;
  }

 private:
  void follow(std::span<const Stmt> statements) {
    for (const Stmt& stmt : statements) {
      if (!holds_) return;
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        of_names_.emplace(let->name, of(let->value));
      } else if (const auto* acc = std::get_if<Acc>(&stmt.node)) {
        unwritten_.emplace(acc->name, Declared{acc, around_.size()});
      } else if (const auto* write = std::get_if<Write>(&stmt.node)) {
        follow(*write);
      } else {
        around_.push_back(&stmt);
        for (const Block* inner : parts_of(stmt).blocks) follow(*inner);
        around_.pop_back();
        for (const Expr& expr : expressions_of(stmt)) require(of(expr).is_none());
      }
    }
  }

  /// What was declared before the extreme may add up the terms of several extremes.
  void follow(const Write& write) {
    for (const Expr& index : write.indices) require(of(index).is_none());
    const Response term = of(write.value);
    // A sum would gain the shift once for each term, and an element without terms not at all.
    require(term.added == 0 || writes_each_element_once(write));
    if (unwritten_.erase(write.target) > 0) of_names_.emplace(write.target, term);
    const auto target = of_names_.find(write.target);
    require(term == (target != of_names_.end() ? target->second : Response{}));
  }

  [[nodiscard]] bool writes_each_element_once(const Write& write) const {
    const auto declared = unwritten_.find(write.target);
    if (declared == unwritten_.end() || !write.sole) return false;
    const auto& [acc, depth] = declared->second;
    if (around_.size() != depth + acc->shape.size()) return false;
    for (std::size_t axis = 0; axis < acc->shape.size(); ++axis) {
      const auto* loop = std::get_if<For>(&around_[depth + axis]->node);
      if (loop == nullptr || loop->range.begin != integer(0) ||
          loop->range.end != acc->shape[axis] ||
          write.indices[axis] != Expr::variable(loop->range.variable, Type::kInt))
        return false;
    }
    return true;
  }

  Response of(const Expr& expr) {
    if (const auto known = of_exprs_.find(expr); known != of_exprs_.end()) return known->second;
    std::vector<Response> operands;
    for (const Expr& operand : expr.operands()) operands.push_back(of(operand));
    Response response;
    if (is_place(expr)) {
      // As a scan may.
      require(!unwritten_.contains(expr.name()));
      require(std::ranges::all_of(operands, &Response::is_none));
      if (const auto named = of_names_.find(expr.name()); named != of_names_.end())
        response = named->second;
    } else if (!std::ranges::all_of(operands, &Response::is_none)) {
      response = applied(expr, operands);
      has_moved_anything_ = true;
    }
    require(std::abs(response.added + response.power) <= kStrongestResponse);
    return of_exprs_.emplace(expr, holds_ ? response : Response{}).first->second;
  }

  Response applied(const Expr& expr, const std::vector<Response>& operands) {
    const Response& a = operands.front();
    const Response& b = operands.back();
    const int sign = expr.is(Prim::kSub) || expr.is(Prim::kDiv) ? -1 : 1;
    switch (expr.prim()) {
      case Prim::kAdd:
      case Prim::kSub: require(a.power == b.power); return {a.added + sign * b.added, a.power};
      case Prim::kMul:
      case Prim::kDiv: require(a.added == 0 && b.added == 0); return {0, a.power + sign * b.power};
      case Prim::kNeg: return {-a.added, a.power};
      case Prim::kExp: require(a.power == 0); return {0, a.added};
      case Prim::kLog: require(a.added == 0); return {a.power, 0};
      case Prim::kSelect: {
        // Any factor leaves a zero as it is.
        const auto is_zero = [&](std::size_t side) { return expr.operand(side) == real(0); };
        const Response& chosen = operands[is_zero(1) ? 2 : 1];
        require(a.is_none() &&
                (operands[1] == b || ((is_zero(1) || is_zero(2)) && chosen.added == 0)));
        return chosen;
      }
      default: require(false); return {};
    }
  }

  void require(bool condition) { holds_ = holds_ && condition; }

  std::unordered_map<std::string, Response> of_names_;
  std::unordered_map<Expr, Response> of_exprs_;
  struct Declared {
    const Acc* acc;
    std::size_t depth;
  };

  std::vector<const Stmt*> around_;
  std::unordered_map<std::string, Declared> unwritten_;  // Accumulators that have no term yet.
  bool holds_ = true;
  bool has_moved_anything_ = false;
};

Reduce* as_extreme(Stmt& stmt) {
  auto* reduce = std::get_if<Reduce>(&stmt.node);
  const bool is_one =
      reduce != nullptr && reduce->term.result.type() == Type::kReal &&
      (reduce->reduction == Reduction::kMax || reduce->reduction == Reduction::kMin);
  return is_one ? reduce : nullptr;
}

/// With `has_result`, an expression after the block sees its names too.
void stop_in(Block& block, bool has_result, NameSupply& names) {
  for (std::size_t at = 0; at < block.size(); ++at) {
    const auto parts = parts_of(block[at]);
    for (Block* inner : parts.blocks) stop_in(*inner, !parts.results.empty(), names);
    Reduce* extreme = as_extreme(block[at]);
    if (extreme == nullptr || has_result ||
        !Tracker(extreme->name).cancels_in(std::span(block).subspan(at + 1)))
      continue;
    const std::string name = std::exchange(extreme->name, names.fresh(extreme->name));
    const Expr stopped =
        Expr::apply(Prim::kStopGradient, {Expr::variable(extreme->name, Type::kReal)});
    const Stmt shift{Let{name, stopped}, block[at].line};
    block.insert(block.begin() + static_cast<std::ptrdiff_t>(++at), shift);
  }
}

}  // namespace

Block stop_gradients_of_shifts(Block body, NameSupply& names) {
  stop_in(body, false, names);
  return body;
}

}  // namespace og
