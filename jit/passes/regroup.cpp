#include "jit/passes/regroup.h"

#include <algorithm>
#include <unordered_map>

#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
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

  /// A sum whose term holds a cotangent that an earlier sweep over the same loops has added up. The
  /// parts with and without that cotangent become sums of their own, which need not wait for it.
  Value in_one_sweep(const Value& sum) {
    Values loops{sum[0]};
    Value last = sum;
    for (; continues_fold(last, last[1]); last = Value(last[1])) loops.push_back(last[1][0]);
    if (sum->type != Type::kReal || std::ranges::any_of(loops, is_dynamic) ||
        typical_count(loops) < kLongSum)
      return sum;
    const std::optional<Parts> parts = parts_of(last[1], loops, kDeepestTerm);
    if (!parts || !parts->total) return sum;
    const Value scaled = *parts->total * fold_over(Combine::kAdd, loops, parts->weight);
    return fold_over(Combine::kAdd, loops, parts->rest) + scaled;
  }

 private:
  /// Values are shared graphs, so following one without a limit could take exponential time.
  static constexpr int kDeepestTerm = 6;

  /// `rest + total * weight`.
  struct Parts {
    Value rest;
    std::optional<Value> total;
    Value weight = constant(0.0);
  };

  std::optional<Parts> parts_of(const Value& term, const Values& loops, int depth) {
    if (!is_seeded(term) || depth == 0) return Parts{term};
    if (!term.depends_on_any(loops))
      return sweeps(term, loops) ? Parts{constant(0.0), term, constant(1.0)} : Parts{term};
    if (term.is(Prim::kAdd) || term.is(Prim::kSub)) {
      const auto a = parts_of(term[0], loops, depth - 1);
      const auto b = parts_of(term[1], loops, depth - 1);
      if (!a || !b || (a->total && b->total && a->total != b->total)) return std::nullopt;
      const auto join = [&](const Value& x, const Value& y) {
        return term.is(Prim::kSub) && is_zero(x) ? -y : simplified(term->prim, {x, y});
      };
      return Parts{join(a->rest, b->rest), a->total ? a->total : b->total,
                   join(a->weight, b->weight)};
    }
    const std::size_t sides = term.is(Prim::kMul) ? 2 : term.is(Prim::kNeg) ? 1 : 0;
    for (std::size_t side = 0; side < sides; ++side) {
      const Value slope = term.is(Prim::kNeg) ? constant(-1.0) : term[1 - side];
      if (is_seeded(slope)) continue;
      std::optional<Parts> parts = parts_of(term[side], loops, depth - 1);
      if (!parts || !parts->total) return parts ? std::optional(Parts{term}) : parts;
      if (!is_zero(parts->rest)) parts->rest = parts->rest * slope;
      parts->weight = parts->weight * slope;
      return parts;
    }
    return Parts{term};
  }

  bool sweeps(const Value& value, const Values& loops) {
    return holds_any(value, [&](const Value& node) {
      return is_sum(node) && contains(loops, node[0]) && is_seeded(node);
    });
  }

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
  Extraction in_fewer_sweeps([&](const Value& node) {
    const Value changed = is_sum(node) ? regrouped.in_one_sweep(node) : node;
    return changed != node ? std::optional(changed) : std::nullopt;
  });
  for (Nest& nest : program.nests) {
    if (nest.tiling) continue;
    if (!nest.recurrence) nest = map_values(std::move(nest), std::ref(in_fewer_sweeps));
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
