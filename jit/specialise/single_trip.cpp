#include "jit/specialise/single_trip.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// A shorter loop is unrolled, and its comparisons cost less than a computed index would.
constexpr double kLongLoop = 32;

/// Terms are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepest = 6;
constexpr std::size_t kMostTrips = 8;

/// A condition outside which `value` is zero.
Value support_of(const Value& value, int depth = kDeepest) {
  const auto of = [&](std::size_t which) { return support_of(value[which], depth - 1); };
  if (depth == 0 || value->type != Type::kReal) return constant(true);
  if (is_guarded(value)) return value[0] & of(1);
  if (value.is(Prim::kSelect) && is_zero(value[1])) return (!value[0]) & of(2);
  if (value.is(Prim::kNeg) || value.is(Kind::kAfter)) return of(0);
  if (value.is(Prim::kAdd) || value.is(Prim::kSub)) return of(0) | of(1);
  for (std::size_t side = 0; value.is(Prim::kMul) && side < 2; ++side) {
    if (value[side].is(Kind::kConstant) && std::isfinite(std::get<double>(value[side]->constant))) {
      return of(1 - side);
    }
  }
  return constant(true);
}

/// The few values of `loop` outside which `condition` cannot hold. None if it does not show any.
Values trips_where(const Value& condition, const Value& loop, int depth = kDeepest) {
  if (depth == 0 || !condition.depends_on(loop)) return {};
  if (condition.is(Prim::kOr)) {
    Values trips = trips_where(condition[0], loop, depth - 1);
    const Values more = trips_where(condition[1], loop, depth - 1);
    if (trips.empty() || more.empty() || trips.size() + more.size() > kMostTrips) return {};
    std::ranges::copy_if(more, std::back_inserter(trips),
                         [&](const Value& trip) { return !contains(trips, trip); });
    return trips;
  }
  for (const Value& part : condition.is(Prim::kAnd) ? condition->operands : Values{}) {
    if (Values trips = trips_where(part, loop, depth - 1); !trips.empty()) return trips;
  }
  if (!condition.is(Prim::kEqual) || condition[0]->type != Type::kInt) return {};
  const Value gap = condition[0] - condition[1];
  const std::int64_t step = Linear(gap).coefficient_of(loop);
  const Value trip = loop - gap * int_value(step);
  return (step == 1 || step == -1) && !trip.depends_on(loop) ? Values{trip} : Values{};
}

/// As `k` in `y[32 * g + k]`. Each element then has one trip of it, which a gather finds at no
/// cost.
bool is_a_low_digit(const Value& loop, const Contribution& contribution) {
  return std::ranges::any_of(contribution.indices, [&](const Value& index) {
    const Linear sum(index);
    return sum.coefficient_of(loop) == 1 &&
           std::ranges::any_of(contribution.loops, [&](const Value& higher) {
             return sum.coefficient_of(higher) == int_constant(extent_of(loop));
           });
  });
}

std::vector<Contribution> by_trip(const Contribution& contribution, const Value& loop) {
  const auto is_bounded_by_it = [&](const Value& other) {
    return extent_of(other).depends_on(loop);
  };
  if (typical(extent_of(loop)) < kLongLoop || is_a_low_digit(loop, contribution) ||
      std::ranges::any_of(contribution.loops, is_bounded_by_it)) {
    return {};
  }
  Values others = contribution.loops;
  std::erase(others, loop);
  std::vector<Contribution> parts;
  const Values trips = trips_where(contribution.guard & support_of(contribution.value), loop);
  for (auto trip = trips.begin(); trip != trips.end(); ++trip) {
    Value valid = within(*trip, extent_of(loop));
    for (auto earlier = trips.begin(); earlier != trip; ++earlier)
      valid = valid & !equal(*earlier, *trip);
    Substitution at({{loop, *trip}}, valid);
    parts.push_back({others, at(contribution.indices), at(contribution.value),
                     at(contribution.guard) & valid, at(contribution.check)});
  }
  return parts;
}

}  // namespace

std::vector<Contribution> remove_single_trips(std::vector<Contribution> contributions) {
  std::vector<Contribution> done;
  for (Contribution& contribution : contributions) {
    std::vector<Contribution> parts;
    for (auto loop = contribution.loops.rbegin();
         loop != contribution.loops.rend() && parts.empty(); ++loop) {
      parts = remove_single_trips(by_trip(contribution, *loop));
    }
    if (parts.empty()) parts.push_back(std::move(contribution));
    std::ranges::move(parts, std::back_inserter(done));
  }
  return done;
}

}  // namespace og
