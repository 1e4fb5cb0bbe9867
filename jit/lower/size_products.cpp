#include "jit/lower/size_products.h"

#include <algorithm>

#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

bool multiplies_by_sizes(const Value& value) {
  return value.is(Prim::kMul) && std::ranges::any_of(value->operands, &Value::is_static);
}

Value multiplied(const Values& factors) {
  return factors.size() > 1 ? as_written(Prim::kMul, factors) : factors[0];
}

}  // namespace

Value SizeProducts::operator()(const Value& value) {
  if (value->operands.empty()) return value;
  if (const auto found = done_.find(value); found != done_.end()) return found->second;
  const Value changed = change(value).labelled(value->label);
  return done_.emplace(value, changed).first->second;
}

Value SizeProducts::change(const Value& value) {
  if (value.is(Kind::kLinear)) return sum(value);
  if (multiplies_by_sizes(value)) return product(value, 1);
  Value::Node node = value.node();
  for (Value& operand : node.operands) operand = (*this)(operand);
  return Value(std::move(node));
}

Value SizeProducts::sum(const Value& linear) {
  Linear changed(int_value(linear->offset));
  for (const auto& [term, coefficient] : Linear(linear).terms) {
    // A term of sizes alone keeps its coefficient, of which each unrolled copy has another.
    if (multiplies_by_sizes(term) && !term.is_static()) {
      changed.add(product(term, coefficient), 1);
    } else {
      changed.add((*this)(term), coefficient);
    }
  }
  return changed.value();
}

Value SizeProducts::product(const Value& term, std::int64_t coefficient) {
  Values sizes;
  Values others;
  for (const Value& factor : term->operands) {
    if (factor.is_static()) {
      sizes.push_back(factor);
    } else {
      others.push_back((*this)(factor));
    }
  }
  if (coefficient != 1) sizes.push_back(int_value(coefficient));
  others.push_back(argument(multiplied(sizes)));
  return multiplied(others);
}

Value SizeProducts::argument(const Value& size) {
  if (size->operands.empty()) return size;
  const auto number = numbers_.emplace(size, std::ssize(numbers_)).first->second;
  return intrinsic(Intrinsic::HostProduct{number}, {size}, size);
}

ThreadProgram SizeProducts::operator()(ThreadProgram program) {
  for (auto& [loops, store] : program.tasks) {
    for (Value& loop : loops) loop = (*this)(loop);
    for (Value* value : {&store.address, &store.value, &store.guard}) *value = (*this)(*value);
  }
  program.ids.block = (*this)(program.ids.block);
  return program;
}

}  // namespace og
