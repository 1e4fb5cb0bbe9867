#include "jit/optimize/contract.h"

#include <unordered_map>
#include <unordered_set>

#include "jit/ir/primitives.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

using ValueSet = std::unordered_set<Value>;

/// What a value is computed from, if not by a reduction. An array may have gone through scratch.
Values sources_of(const Value& value, const Program& program) {
  if (value.is(Kind::kApply) || value.is(Kind::kAfter)) return value->operands;
  Values stored;
  for (const Nest& nest : program.nests) {
    const Store& store = nest.stores[0];
    if (store.buffer == value->buffer && store.folded.empty() && !store.accumulates) {
      stored.push_back(store.value);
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

ValueSet must_be_exact(const Program& program) {
  Values roots;
  for (const Nest& nest : program.nests) {
    for (const Value& root : nest.roots()) roots.push_back(root);
  }
  ValueSet feeds_jumps;
  ValueSet extremes;
  visit(roots, [&](const Value& node) {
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

class Contraction {
 public:
  explicit Contraction(ValueSet exact) : exact_(std::move(exact)) {}

  Value operator()(const Value& value) {
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    const Value contracted = contract(value).labelled(value->label);
    return done_.emplace(value, contracted).first->second;
  }

 private:
  Value contract(const Value& value) {
    const bool subtracts = value.is(Prim::kSub);
    if (value->type == Type::kReal && (subtracts || value.is(Prim::kAdd)) &&
        !exact_.contains(value)) {
      // Of two products, the one with more variables is the one that cannot be hoisted.
      const auto rank = [&](const Value& side) {
        return side.is(Prim::kMul) && !exact_.contains(side) ? side.variables().size() + 1 : 0;
      };
      const std::size_t side = rank(value[1]) >= rank(value[0]) ? 1 : 0;
      if (rank(value[side]) > 0) {
        const Value a = (*this)(value[side][0]);
        const Value c = (*this)(value[1 - side]);
        return multiply_add(subtracts && side == 1 ? -a : a, (*this)(value[side][1]),
                            subtracts && side == 0 ? -c : c);
      }
    }
    Values operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    return rebuild(value, std::move(operands));
  }

  ValueSet exact_;
  std::unordered_map<Value, Value> done_;
};

}  // namespace

Program contract(Program program) {
  Contraction contraction(must_be_exact(program));
  for (Nest& nest : program.nests) nest = map_values(std::move(nest), std::ref(contraction));
  return program;
}

Partial accumulate(Combine how, const Partial& total, const Partial& term) {
  const bool negated = term.value.is(Prim::kNeg);
  const Value& product = negated ? term.value[0] : term.value;
  if (how != Combine::kAdd || product->type != Type::kReal || !product.is(Prim::kMul)) {
    return combine(how, total, term);
  }
  return {multiply_add(negated ? -product[0] : product[0], product[1], total.value)};
}

}  // namespace og
