#include "jit/specialise/separate.h"

#include <algorithm>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A shorter loop is unrolled, and then shares its products with its neighbours.
constexpr double kLongLoop = 32;
/// Terms are shared graphs, so following one without a limit could take exponential time.
constexpr int kMostSteps = 256;

/// Moves a sum over one loop in through whatever is linear in the part that the loop changes.
class Sinker {
 public:
  Sinker(Value loop, Value guard) : loop_(std::move(loop)), guard_(std::move(guard)) {}

  Value sum_of(const Value& term) {
    Values operands = term->operands;
    const std::vector<std::size_t> linear =
        --steps_ > 0 ? linear_operands(term) : std::vector<std::size_t>{};
    if (linear.empty())
      return sums_.emplace_back(fold(Combine::kAdd, loop_, only_if(guard_, term)));
    for (const std::size_t which : linear) operands[which] = sum_of(operands[which]);
    return rebuild(term, std::move(operands));
  }

  /// Whether each of the sums is the same all along some long one of `loops`.
  [[nodiscard]] bool saves_one_of(const Values& loops) const {
    return std::ranges::all_of(sums_, [&](const Value& sum) {
      return !sum.is(Kind::kFold) || std::ranges::any_of(loops, [&](const Value& other) {
        return typical(extent_of(other)) >= kLongLoop && !sum.depends_on(other);
      });
    });
  }

 private:
  [[nodiscard]] std::vector<std::size_t> linear_operands(const Value& term) const {
    const auto stays = [&](std::size_t which) { return !term[which].depends_on(loop_); };
    if (!term.depends_on(loop_)) return {};
    if (term.is(Prim::kNeg)) return {0};
    if (term.is(Prim::kAdd) || term.is(Prim::kSub)) return {0, 1};
    if (term.is(Prim::kSelect) && stays(0)) return {1, 2};
    if (term.is(Prim::kMul) && stays(0)) return {1};
    if ((term.is(Prim::kMul) || term.is(Prim::kDiv) || term.is(Kind::kAfter)) && stays(1))
      return {0};
    return {};
  }

  Value loop_;
  Value guard_;
  Values sums_;
  int steps_ = kMostSteps;
};

void separate(Contribution& contribution, const Value& loop) {
  const auto moves = [&](const Value& value) { return value.depends_on(loop); };
  Values others = contribution.loops;
  std::erase(others, loop);
  if (typical(extent_of(loop)) < kLongLoop || !moves(contribution.value) ||
      moves(contribution.check) || std::ranges::any_of(contribution.indices, moves) ||
      std::ranges::any_of(others, moves)) {
    return;
  }
  Values inner;
  Values outer;
  for (const Value& condition : conjuncts(contribution.guard)) {
    (moves(condition) ? inner : outer).push_back(condition);
  }
  Sinker sinker(loop, all_of(inner));
  const Value value = sinker.sum_of(contribution.value);
  if (!sinker.saves_one_of(others)) return;
  // A sum of no terms must not meet an infinite factor.
  outer.push_back(fold(Combine::kOr, loop, all_of(inner)));
  contribution = {others, contribution.indices, value, all_of(outer), contribution.check};
}

}  // namespace

Contribution separate_loops(Contribution contribution) {
  if (contribution.value->type != Type::kReal) return contribution;
  const Values loops = contribution.loops;
  std::for_each(loops.rbegin(), loops.rend(),
                [&](const Value& loop) { separate(contribution, loop); });
  return contribution;
}

}  // namespace og
