#include "jit/passes/regroup.h"

#include <algorithm>
#include <unordered_map>

#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The terms of a shorter sum tend to be unrolled, and to share their products with its neighbours.
constexpr double kLongSum = 32;

class Regrouper {
 public:
  explicit Regrouper(std::vector<BufferRef> seeds) : seeds_(std::move(seeds)) {}

  /// The same term, with the factors that `loop` does not change outermost.
  Value operator()(const Value& term, const Value& loop) {
    if (term->type != Type::kReal || typical(extent_of(loop)) < kLongSum || !is_seeded(term)) {
      return term;
    }
    const Factors factors = split(term, loop);
    return is_constant(factors.invariant, 1.0) ? term : factors.invariant * factors.rest;
  }

 private:
  bool is_seeded(const Value& value) {
    if (const auto found = seeded_.find(value); found != seeded_.end()) return found->second;
    const bool seeded = std::ranges::count(seeds_, value->buffer) != 0 ||
                        std::ranges::any_of(value->operands, [&](const Value& operand) {
                          return operand->type == Type::kReal && is_seeded(operand);
                        });
    return seeded_.emplace(value, seeded).first->second;
  }

  /// Follows the seed in through a product. It stops at a guard, which must keep out an infinite
  /// factor. A slope that comes from data stays, since it may be what scales the next one.
  Factors split(const Value& term, const Value& loop) {
    if (!term.depends_on(loop)) return {term, constant(1.0)};
    if (term.is(Prim::kNeg)) {
      const Factors inner = split(term[0], loop);
      return {-inner.invariant, inner.rest};
    }
    const std::size_t sides = term.is(Prim::kMul) ? 2 : term.is(Prim::kDiv) ? 1 : 0;
    for (std::size_t side = 0; side < sides; ++side) {
      const Value& slope = term[1 - side];
      if (!is_seeded(term[side]) || is_seeded(slope)) continue;
      Factors factors = split(term[side], loop);
      Value& scaled = is_uniform(slope) ? factors.invariant : factors.rest;
      scaled = simplified(term->prim, {scaled, slope});
      return factors;
    }
    return {constant(1.0), term};
  }

  std::vector<BufferRef> seeds_;
  std::unordered_map<Value, bool> seeded_;
};

}  // namespace

Program regroup(Program program) {
  if (program.seeds.empty()) return program;
  Regrouper regrouped(program.seeds);
  const auto in_folds = rewriter([&](const Value& node) {
    if (!is_sum(node)) return node;
    return fold(Combine::kAdd, node[0], regrouped(node[1], node[0]));
  });
  for (Nest& nest : program.nests) {
    nest = map_values(std::move(nest), in_folds);
    for (Store& store : nest.stores) {
      if (store.combine != Combine::kAdd || store.folded.empty()) continue;
      const Value longest = std::ranges::max(
          store.folded, {}, [](const Value& loop) { return typical(extent_of(loop)); });
      store.value = regrouped(store.value, longest);
    }
  }
  return program;
}

}  // namespace og
