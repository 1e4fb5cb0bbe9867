#include "jit/derive/tidy/apply_identities.h"

#include <optional>
#include <unordered_map>

#include "jit/derive/tidy/jumps.h"
#include "jit/derive/walk.h"
#include "jit/ir/primitives.h"

namespace og {
namespace {

using enum Prim;

bool is_number(const Expr& expr, int number) {
  return expr.kind() == Expr::Kind::kLiteral &&
         (expr.value() == Scalar(std::int64_t{number}) ||
          expr.value() == Scalar(static_cast<double>(number)));
}

bool is_negative(const Expr& expr) {
  const double* number = std::get_if<double>(&expr.value());
  return expr.is(kNeg) || (number != nullptr && *number < 0);
}

Expr negated(const Expr& expr) {
  if (!is_negative(expr)) return -expr;
  return expr.is(kNeg) ? expr.operand(0) : real(-std::get<double>(expr.value()));
}

Expr inverted(const Expr& condition) {
  if (condition.is(kNot)) return condition.operand(0);
  if (condition.is(kEqual)) return Expr::apply(kNotEqual, condition.operands());
  if (condition.is(kNotEqual)) return Expr::apply(kEqual, condition.operands());
  return Expr::apply(kNot, {condition});
}

/// The arithmetic is not known until the call, so both must give the same value.
std::optional<Expr> evaluated(const Expr& expr) {
  std::vector<Scalar> wide;
  std::vector<Scalar> narrow;
  for (const Expr& operand : expr.operands()) {
    if (operand.kind() != Expr::Kind::kLiteral) return std::nullopt;
    wide.push_back(operand.value());
    const double* number = std::get_if<double>(&operand.value());
    narrow.push_back(number != nullptr ? round_to(DType::kF32, *number) : operand.value());
  }
  const Scalar value = evaluate(expr.prim(), wide, DType::kF64);
  if (value != evaluate(expr.prim(), narrow, DType::kF32)) return std::nullopt;
  return Expr::literal(value);
}

/// `a and b` if `neutral` is true, `a or b` if it is false.
Expr connected(const Expr& expr, bool neutral) {
  const Expr& a = expr.operand(0);
  const Expr& b = expr.operand(1);
  if (a == boolean(neutral) || b == boolean(!neutral)) return b;
  if (b == boolean(neutral) || a == boolean(!neutral) || a == b) return a;
  return expr;
}

Expr multiplied(const Expr& expr) {
  const Expr& a = expr.operand(0);
  const Expr& b = expr.operand(1);
  if (is_number(a, 1)) return b;
  if (is_number(b, 1)) return a;
  if (is_number(a, -1)) return negated(b);
  if (is_number(b, -1)) return negated(a);
  return is_negative(a) && is_negative(b) ? negated(a) * negated(b) : expr;
}

/// Arithmetic on `value` where `condition` holds, without the selects that test it again.
Expr given(const Expr& condition, const Expr& value, int depth) {
  if (value.is(kSelect) && value.operand(0) == condition) return value.operand(1);
  if (depth == 0 || value.type() != Type::kReal || value.kind() != Expr::Kind::kApply) return value;
  std::vector<Expr> operands;
  for (const Expr& operand : value.operands())
    operands.push_back(given(condition, operand, depth - 1));
  return value.with_operands(std::move(operands));
}

Expr selected(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  constexpr int kDeepestSlope = 3;
  if (condition == boolean(true)) return if_true;
  if (condition == boolean(false) || if_true == if_false) return if_false;
  if (if_false == boolean(false)) return connected(Expr::apply(kAnd, {condition, if_true}), true);
  if (if_true == boolean(false)) return selected(inverted(condition), if_false, if_true);
  return select(condition, given(condition, if_true, kDeepestSlope), if_false);
}

/// The identities that hold to the last bit.
Expr exactly(const Expr& expr) {
  if (const std::optional<Expr> value = evaluated(expr)) return *value;
  const Expr& a = expr.operands().front();
  const Expr& b = expr.operands().back();
  switch (expr.prim()) {
    case kAdd: return is_negative(b) ? a - negated(b) : expr;
    case kSub: return is_negative(b) ? a + negated(b) : expr;
    case kMul: return multiplied(expr);
    case kDiv: return is_number(b, 1) ? a : expr;
    case kNeg: return negated(a);
    case kPowInt:
      if (is_number(b, 0)) return real(1);
      return is_number(b, 1) ? a : expr;
    case kNot: return inverted(a);
    case kAnd: return connected(expr, true);
    case kOr: return connected(expr, false);
    case kSelect: return selected(a, expr.operand(1), b);
    default: return expr;
  }
}

/// For reals these can change the sign of a zero, which a division would make plain.
Expr without_zero(const Expr& expr) {
  if (!expr.is(kAdd) && !expr.is(kSub)) return expr;
  if (is_number(expr.operand(1), 0)) return expr.operand(0);
  if (!is_number(expr.operand(0), 0)) return expr;
  return expr.is(kAdd) ? expr.operand(1) : negated(expr.operand(1));
}

class Simplifier {
 public:
  explicit Simplifier(const Block& body) : exact_(find_jump_inputs(body).expressions) {}

  void simplify(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      const auto parts = parts_of(stmt);
      for (Expr* head : parts.heads) *head = simplified(*head);
      for (Block* inner : parts.blocks) simplify(*inner);
      for (Expr* last : parts.results) *last = simplified(*last);
      extend(result, what_remains(std::move(stmt)));
    }
    block = std::move(result);
  }

 private:
  static Block what_remains(Stmt stmt) {
    if (const auto* write = std::get_if<Write>(&stmt.node)) {
      const bool is_zero = write->value == real(0) || write->value == boolean(false);
      if (is_zero && write->update == Update::kAdd) return {};
    } else if (auto* branch = std::get_if<If>(&stmt.node)) {
      if (branch->condition == boolean(true) ||
          digest_of(branch->then_body) == digest_of(branch->else_body)) {
        return std::move(branch->then_body);
      }
      if (branch->condition == boolean(false)) return std::move(branch->else_body);
      if (branch->then_body.empty()) {
        branch->condition = inverted(branch->condition);
        branch->then_body.swap(branch->else_body);
      }
    }
    Block block;
    block.push_back(std::move(stmt));
    return block;
  }

  Expr simplified(const Expr& expr) {
    if (expr.operands().empty()) return expr;
    if (const auto known = known_.find(expr); known != known_.end()) return known->second;
    std::vector<Expr> operands;
    operands.reserve(expr.operands().size());
    for (const Expr& operand : expr.operands()) operands.push_back(simplified(operand));
    Expr result = expr.with_operands(std::move(operands));
    if (result.kind() == Expr::Kind::kApply) result = exactly(result);
    if (expr.type() == Type::kInt || !exact_.contains(expr)) result = without_zero(result);
    known_.emplace(expr, result);
    return result;
  }

  std::unordered_set<Expr> exact_;
  std::unordered_map<Expr, Expr> known_;
};

}  // namespace

Block apply_identities(Block body) {
  Simplifier(body).simplify(body);
  return body;
}

}  // namespace og
