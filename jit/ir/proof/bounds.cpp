#include "jit/ir/proof/bounds.h"

#include <algorithm>

namespace og {
namespace {

using Side = Bounds::Side;

/// Each `min` or `max` doubles the ways to go on.
constexpr int kMostSubstitutions = 64;

Side opposite(Side side) { return side == Side::kLower ? Side::kUpper : Side::kLower; }

std::int64_t tighter(Side side, std::int64_t a, std::int64_t b) {
  return side == Side::kLower ? std::max(a, b) : std::min(a, b);
}

/// The term with the newest of the unwanted atoms. Its bounds may cancel the older ones.
const Monomial* newest_term(const Polynomial& value, const std::function<bool(Atom)>& unwanted) {
  const Monomial* newest = nullptr;
  for (const auto& [monomial, coefficient] : value.terms) {
    if (std::ranges::none_of(monomial, unwanted)) continue;
    if (newest == nullptr || monomial.back() > newest->back()) newest = &monomial;
  }
  return newest;
}

}  // namespace

void Bounds::add(Atom atom, Side side, Polynomial bound) {
  std::vector<Polynomial>& bounds = known_[{atom, side}];
  if (std::ranges::count(bounds, bound) == 0) bounds.push_back(std::move(bound));
}

void Bounds::add_extreme(Atom atom, Side side, const Polynomial& a, const Polynomial& b) {
  add(atom, side, a);
  add(atom, side, b);
  const auto of_a = constant(a, opposite(side));
  const auto of_b = constant(b, opposite(side));
  if (of_a && of_b) add(atom, opposite(side), Polynomial::of(tighter(side, *of_a, *of_b)));
}

std::vector<Polynomial> Bounds::without(const Polynomial& value, Side side,
                                        const std::function<bool(Atom)>& unwanted) const {
  std::vector<Polynomial> found;
  std::vector<Polynomial> waiting = {value};
  for (int round = 0; !waiting.empty() && round < kMostSubstitutions; ++round) {
    Polynomial next = std::move(waiting.back());
    waiting.pop_back();
    const Monomial* term = newest_term(next, unwanted);
    if (term == nullptr) {
      found.push_back(std::move(next));
      continue;
    }
    const std::int64_t coefficient = next.terms.at(*term);
    const auto bounds = known_.find({term->front(), coefficient > 0 ? side : opposite(side)});
    if (term->size() > 1 || bounds == known_.end()) continue;
    next.terms.erase(Monomial(*term));
    for (const Polynomial& bound : bounds->second)
      waiting.push_back(next + Polynomial::of(coefficient) * bound);
  }
  return found;
}

std::optional<std::int64_t> Bounds::constant(const Polynomial& value, Side side) const {
  std::optional<std::int64_t> best;
  for (const Polynomial& bound : without(value, side, [](Atom /*atom*/) { return true; })) {
    const std::int64_t number = *bound.constant();
    best = tighter(side, best.value_or(number), number);
  }
  return best;
}

}  // namespace og
