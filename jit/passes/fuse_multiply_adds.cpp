#include "jit/passes/fuse_multiply_adds.h"

#include <unordered_map>

#include "jit/program/exact.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A loop this short is all but always unrolled.
constexpr double kUnrolledSum = 4;

class Contraction {
 public:
  explicit Contraction(const Program& program) : exact_(find_exactness(program).values) {
    visit(program.roots(), [&](const Value& node) {
      for (const Value& operand : node->operands) ++uses_[operand];
    });
  }

  Value operator()(const Value& value) {
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    const Value contracted = contract(value).labelled(value->label);
    return done_.emplace(value, contracted).first->second;
  }

 private:
  Value contract(const Value& value) {
    if (value->type == Type::kReal && !exact_.contains(value)) {
      if (auto started = as_started_sum(value)) return *std::move(started);
      if (auto fused = as_multiply_add(value)) return *std::move(fused);
    }
    Values operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    return rebuild(value, std::move(operands));
  }

  std::optional<Value> as_multiply_add(const Value& value) {
    const bool subtracts = value.is(Prim::kSub);
    if (!subtracts && !value.is(Prim::kAdd)) return {};
    // Of two products, the one with more variables is the one that cannot be hoisted.
    const auto rank = [&](const Value& side) {
      return is_free_product(side) ? side.variables().size() + 1 : 0;
    };
    const std::size_t side = rank(value[1]) >= rank(value[0]) ? 1 : 0;
    if (rank(value[side]) == 0) return {};
    const Value a = (*this)(value[side][0]);
    const Value c = (*this)(value[1 - side]);
    return multiply_add(subtracts && side == 1 ? -a : a, (*this)(value[side][1]),
                        subtracts && side == 0 ? -c : c);
  }

  /// The first product of a short sum has nothing to be added to, so it can take in a uniform
  /// addend: `r2 + eps` then costs what `r2` does.
  std::optional<Value> as_started_sum(const Value& value) {
    for (std::size_t side = 0; value.is(Prim::kAdd) && side < 2; ++side) {
      const Value& sum = value[side];
      if (!is_sum(sum) || uses_[sum] > 1 || is_dynamic(sum[0]) ||
          typical(extent_of(sum[0])) > kUnrolledSum || !is_free_product(sum[1]) ||
          !is_uniform(value[1 - side])) {
        continue;
      }
      const Value start = only_if(equal(sum[0], int_value(0)), (*this)(value[1 - side]));
      return fold(Combine::kAdd, sum[0],
                  multiply_add((*this)(sum[1][0]), (*this)(sum[1][1]), start));
    }
    return {};
  }

  [[nodiscard]] bool is_free_product(const Value& value) const {
    return value.is(Prim::kMul) && !exact_.contains(value);
  }

  ValueSet exact_;
  std::unordered_map<Value, int> uses_;
  std::unordered_map<Value, Value> done_;
};

}  // namespace

Program fuse_multiply_adds(Program program) {
  Contraction contraction(program);
  for (Nest& nest : program.nests) nest = map_values(std::move(nest), std::ref(contraction));
  return program;
}

}  // namespace og
