#include "jit/value/algebra.h"

#include <cmath>

#include "jit/value/fold.h"
#include "jit/value/memo.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Products are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepestProduct = 8;
constexpr double kModest = 16;

bool points_backwards(const Value& value) { return value.is(Prim::kSub) && value[1] < value[0]; }

Value oriented(const Value& value, Rewritten& done) {
  if (const auto found = done.find(value); found != done.end()) return found->second;
  Values operands;
  for (const Value& operand : value->operands) operands.push_back(oriented(operand, done));
  Value node = rebuild(value, std::move(operands));
  const bool square = node.is(Prim::kMul) && node->type == Type::kReal && node[0] == node[1];
  if (square && points_backwards(node[0])) {
    const Value difference = node[0][1] - node[0][0];
    node = (difference * difference).labelled(value->label);
  }
  return done.emplace(value, node).first->second;
}

struct Scaled {
  double coefficient;
  Value rest;
};

Scaled without_coefficient(const Value& term, int depth = 0) {
  if (term.is(Kind::kConstant)) {
    // A larger or a smaller one may be there to keep a product from overflowing.
    const double number = std::get<double>(term->constant);
    if (std::abs(number) >= 1 / kModest && std::abs(number) <= kModest)
      return {number, constant(1.0)};
  }
  if (points_backwards(term)) return {-1, term[1] - term[0]};
  if (term.is(Prim::kNeg)) {
    const Scaled inner = without_coefficient(term[0], depth);
    return {-inner.coefficient, inner.rest};
  }
  if (!term.is(Prim::kMul) || depth == kDeepestProduct) return {1, term};
  const Scaled a = without_coefficient(term[0], depth + 1);
  const Scaled b = without_coefficient(term[1], depth + 1);
  return {a.coefficient * b.coefficient, a.rest * b.rest};
}

}  // namespace

Value add_terms(const Value& a, const Value& b) {
  const Combine addition = addition_of(a->type);
  const auto adds_up = [&](const Value& v) { return v.is(Kind::kFold) && v->combine == addition; };
  if (adds_up(a) && adds_up(b) && a[0] == b[0]) return fold(addition, a[0], add_terms(a[1], b[1]));
  if (a->type == Type::kBool) return either(a, b);
  if (a.is(Prim::kSelect) && b.is(Prim::kSelect) && a[0] == b[0]) {
    return select(a[0], add_terms(a[1], b[1]), add_terms(a[2], b[2]));
  }
  const auto is_product = [](const Value& v) { return v.is(Prim::kMul) || v.is(Prim::kNeg); };
  if (a->type == Type::kReal && is_product(a) && is_product(b) && a.variables() == b.variables()) {
    const Scaled x = without_coefficient(orient_squares(a));
    const Scaled y = without_coefficient(orient_squares(b));
    // Terms of opposite signs stay apart, since infinity minus infinity must stay NaN.
    if (x.rest == y.rest && x.coefficient * y.coefficient > 0) {
      return constant(x.coefficient + y.coefficient) * x.rest;
    }
  }
  return a + b;
}

Value orient_squares(const Value& value) {
  return oriented(value, *Memo::of(Digest().add("orient squares")));
}

Factors factor_out(const Value& term, const Values& variables) {
  const Value one = constant(1.0);
  if (!term.depends_on_any(variables)) return {term, one};
  if (term.is(Prim::kNeg)) {
    const Factors inner = factor_out(term[0], variables);
    return {-inner.invariant, inner.rest};
  }
  for (std::size_t side = 0; term.is(Prim::kMul) && side < 2; ++side) {
    if (term[side].depends_on_any(variables)) continue;
    const Factors inner = factor_out(term[1 - side], variables);
    return {term[side] * inner.invariant, inner.rest};
  }
  return {one, term};
}

}  // namespace og
