#include "jit/ir/presence.h"

#include <unordered_map>

#include "jit/ir/statements.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::string_view kOpening = "present(";

/// Which values of a condition show that the input is present.
struct Evidence {
  bool if_true = false;
  bool if_false = false;
};

class GuardFinder {
 public:
  GuardFinder(const std::string& input, const ReadChange& change)
      : input_(&input), change_(&change), evidence_{{presence_of(input), {.if_true = true}}} {}

  void walk(Block& block) {
    for (Stmt& stmt : block) {
      const auto parts = parts_of(stmt);
      for (Expr* head : parts.heads) *head = changed(*head, stmt.line);
      if (auto* branch = std::get_if<If>(&stmt.node)) {
        const Evidence shown = evidence(branch->condition);
        if (!shown.if_true) walk(branch->then_body);
        if (!shown.if_false) walk(branch->else_body);
      } else if (auto* reduce = std::get_if<Reduce>(&stmt.node)) {
        walk(reduce->filter, stmt.line);
        if (!evidence(reduce->filter.result).if_true) walk(reduce->term, stmt.line);
      } else {
        for (Block* inner : parts.blocks) walk(*inner);
        for (Expr* result : parts.results) *result = changed(*result, stmt.line);
        learn_from(stmt);
      }
    }
  }

 private:
  void walk(Computation& computation, int line) {
    walk(computation.body);
    computation.result = changed(computation.result, line);
  }

  /// A bool accumulator is evidence until a write that is not guarded could set it.
  void learn_from(const Stmt& stmt) {
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      const Evidence shown = evidence(let->value);
      evidence_[Expr::variable(let->name, Type::kBool)] = shown;
    } else if (const auto* acc = std::get_if<Acc>(&stmt.node)) {
      evidence_[Expr::read(acc->name, Type::kBool, {})] = {.if_true = true};
    } else if (const auto* write = std::get_if<Write>(&stmt.node)) {
      if (!evidence(write->value).if_true)
        evidence_[Expr::read(write->target, Type::kBool, {})] = {};
    }
  }

  Evidence evidence(const Expr& condition) {
    if (const auto known = evidence_.find(condition); known != evidence_.end())
      return known->second;
    if (!condition.is(Prim::kNot) && !condition.is(Prim::kAnd) && !condition.is(Prim::kOr))
      return {};
    const Evidence a = evidence(condition.operands().front());
    const Evidence b = evidence(condition.operands().back());
    Evidence shown{a.if_false, a.if_true};
    if (condition.is(Prim::kAnd)) shown = {a.if_true || b.if_true, a.if_false && b.if_false};
    if (condition.is(Prim::kOr)) shown = {a.if_true && b.if_true, a.if_false || b.if_false};
    return evidence_[condition] = shown;
  }

  /// Whether the first operand of `expr` lets another be evaluated only if the input is present.
  bool guards(const Expr& expr, std::size_t operand) {
    const bool chooses = expr.is(Prim::kSelect) || expr.is(Prim::kAnd) || expr.is(Prim::kOr);
    if (!chooses || operand == 0) return false;
    const Evidence shown = evidence(expr.operand(0));
    return expr.is(Prim::kOr) || operand == 2 ? shown.if_false : shown.if_true;
  }

  Expr changed(const Expr& expr, int line) {
    if (const auto known = changed_.find(expr); known != changed_.end()) return known->second;
    std::vector<Expr> operands = expr.operands();
    for (std::size_t which = 0; which < operands.size(); ++which) {
      if (!guards(expr, which)) operands[which] = changed(operands[which], line);
    }
    Expr result = expr.with_operands(std::move(operands));
    if (expr.kind() == Expr::Kind::kRead && expr.name() == *input_)
      result = (*change_)(result, line);
    changed_.emplace(expr, result);
    return result;
  }

  const std::string* input_;
  const ReadChange* change_;
  std::unordered_map<Expr, Evidence> evidence_;
  std::unordered_map<Expr, Expr> changed_;
};

}  // namespace

Expr presence_of(std::string_view input) {
  return Expr::variable(concat(kOpening, input, ')'), Type::kBool);
}

std::optional<std::string> input_tested_by(std::string_view variable) {
  if (!variable.starts_with(kOpening)) return std::nullopt;
  return std::string(variable.substr(kOpening.size(), variable.size() - kOpening.size() - 1));
}

Expr absent_value(Type type) {
  if (type == Type::kBool) return boolean(false);
  return type == Type::kInt ? integer(0) : real(0);
}

void change_unguarded_reads(Block& body, const std::string& input, const ReadChange& change) {
  GuardFinder(input, change).walk(body);
}

Op with_guarded_reads(Op op) {
  for (const Input& input : op.inputs) {
    if (!input.optional) continue;
    change_unguarded_reads(op.body, input.name, [&](const Expr& read, int /*line*/) {
      return select(presence_of(input.name), read, absent_value(input.type));
    });
  }
  return op;
}

}  // namespace og
