#include "jit/specialise/define.h"

#include <algorithm>

#include "jit/specialise/separate.h"
#include "jit/specialise/single_trip.h"
#include "jit/specialise/unfold.h"
#include "jit/support/text.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// How many times the work of scattering a gather may take, for needing no atomics or clearing.
constexpr double kGatherAllowance = 4;
constexpr double kBearableAllowance = 32;

Values variables_for(const Values& shape, const std::vector<Contribution>& contributions) {
  Values at;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::string label = concat("i", axis);
    for (const Contribution& contribution : contributions) {
      for (const Linear::Term& term : Linear(contribution.indices[axis]).terms) {
        if (term.value.is(Kind::kIndex)) label = term.value->label;
      }
    }
    Values taken = at;
    std::erase(taken, int_value(0));
    at.push_back(int_constant(shape[axis]) == 1 ? int_value(0)
                                                : first_free_variable(shape[axis], taken, label));
  }
  return at;
}

double terms_of_folds(const Value& value) {
  double terms = 0;
  visit({value}, [&](const Value& node) {
    if (node.is(Kind::kFold)) terms += typical_count(node[1].variables());
  });
  return terms;
}

/// A gather evaluates its folds at every element, also where it then adds nothing. That is far more
/// work if the writes reach only a small part of the tensor.
bool multiplies_folds(const Contribution& contribution, const Gathered& gathered, const Values& at,
                      double allowed) {
  constexpr double kFarMore = 4 * kGatherAllowance;
  Values element = at;
  std::erase(element, int_value(0));
  if (gathered.terms * typical_count(element) <= kFarMore * typical_count(contribution.loops))
    return false;
  Values outside = gathered.sum.variables();
  std::erase_if(outside, [&](const Value& variable) { return contains(at, variable); });
  return terms_of_folds(gathered.sum) >
         kFarMore * (terms_of_folds(contribution.value) + allowed * typical_count(outside));
}

/// Adds up first over an innermost dynamic loop that stays at one element, as a store can only
/// over the others.
Contribution with_inner_sums(Contribution contribution) {
  while (!contribution.loops.empty() && is_dynamic(contribution.loops.back())) {
    const Value loop = contribution.loops.back();
    const auto moves = [&](const Value& value) { return value.depends_on(loop); };
    if (std::ranges::any_of(contribution.indices, moves) || moves(contribution.check)) break;
    Values inner;
    Values outer;
    for (const Value& condition : conjuncts(contribution.guard)) {
      (moves(condition) ? inner : outer).push_back(condition);
    }
    contribution.value = fold(addition_of(contribution.value->type), loop,
                              only_if(all_of(inner), contribution.value));
    contribution.guard = all_of(outer);
    contribution.loops.pop_back();
  }
  return contribution;
}

}  // namespace

Formula define(Type type, const Values& shape, std::vector<Contribution> contributions,
               Gathering gathering) {
  contributions = remove_single_trips(std::move(contributions));
  for (Contribution& each : contributions) each = separate_loops(std::move(each));
  Formula formula{variables_for(shape, contributions), zero_of(type), {}};
  const double elements = typical(product_of(shape));
  double scattering = elements;
  for (const Contribution& contribution : contributions) {
    scattering += typical_count(contribution.loops);
  }
  const auto gathered_if_cheap = [&](const Contribution& contribution) -> std::optional<Value> {
    const Gathered gathered = gather(contribution, formula.at);
    // Beside a larger scatter a gather may be long, but not with a check that each element repeats.
    const double allowed =
        is_true(contribution.check) ? scattering : elements + typical_count(contribution.loops);
    const double times =
        gathering == Gathering::kWhereBearable ? kBearableAllowance : kGatherAllowance;
    const bool cheap = gathered.terms * elements <= times * allowed &&
                       !multiplies_folds(contribution, gathered, formula.at, allowed);
    return cheap || gathering == Gathering::kEverything ? std::optional(gathered.sum)
                                                        : std::nullopt;
  };
  const auto add = [&](const Contribution& contribution, const std::optional<Value>& sum) {
    if (sum) {
      formula.gathered = add_terms(formula.gathered, *sum);
    } else {
      formula.scattered.push_back(with_inner_sums(contribution));
    }
  };
  for (const Contribution& contribution : contributions) {
    if (gathering == Gathering::kNothing) {
      add(contribution, std::nullopt);
      continue;
    }
    const auto [inside, edges] = unfold_edges(contribution);
    const std::optional<Value> sum = gathered_if_cheap(inside);
    add(contribution, sum);
    if (!sum) continue;
    for (const Contribution& edge : edges) {
      // Every element would pay for an edge's terms, though few have any.
      const Gathered gathered = gather(edge, formula.at);
      add(edge, terms_of_folds(gathered.sum) == 0 || gathering == Gathering::kEverything
                    ? std::optional(gathered.sum)
                    : std::nullopt);
    }
  }
  return formula;
}

}  // namespace og
