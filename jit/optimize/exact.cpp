#include "jit/optimize/exact.h"

#include "jit/ir/primitives.h"

namespace og {
namespace {

/// What a value is computed from, if not by a reduction. An array may have gone through scratch.
Values sources_of(const Value& value, const Program& program) {
  if (value.is(Kind::kApply) || value.is(Kind::kAfter)) return value->operands;
  Values stored;
  for (const Nest& nest : program.nests) {
    for (const Store& store : nest.stores) {
      if (store.buffer == value->buffer && store.folded.empty() && !store.accumulates) {
        stored.push_back(store.value);
      }
    }
  }
  return stored;
}

void add_arithmetic(const Value& value, const Program& program, ValueSet& exact) {
  if (value->type != Type::kReal || !exact.insert(value).second) return;
  for (const Value& source : sources_of(value, program)) add_arithmetic(source, program, exact);
}

/// `x * s - max(x * s)` must be zero at the maximum, however large that is: fused, it would be the
/// product's rounding error, whose exponential can overflow.
void add_product(const Value& term, ValueSet& exact) {
  if (term.is(Prim::kMul)) exact.insert(term);
  if (term.is(Prim::kNeg) || term.is(Kind::kAfter)) add_product(term[0], exact);
  if (term.is(Prim::kSelect)) add_product(term[1], exact);
}

}  // namespace

ValueSet must_be_exact(const Program& program) {
  ValueSet feeds_jumps;
  ValueSet extremes;
  visit(program.roots(), [&](const Value& node) {
    if (node.is(Kind::kApply) && primitive(node->prim).jumps) {
      for (const Value& operand : node->operands) add_arithmetic(operand, program, feeds_jumps);
    }
    if (node.is(Kind::kFold) && node->combine != Combine::kAdd) add_product(node[1], extremes);
    if (node.is(Prim::kMax) || node.is(Prim::kMin)) {
      for (const Value& operand : node->operands) add_product(operand, extremes);
    }
  });
  feeds_jumps.merge(extremes);
  return feeds_jumps;
}

}  // namespace og
