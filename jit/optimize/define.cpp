#include "jit/optimize/define.h"

#include <algorithm>

#include "jit/optimize/algebra.h"
#include "jit/optimize/estimate.h"
#include "jit/optimize/fold.h"
#include "jit/optimize/linear.h"
#include "jit/optimize/simplify.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// How many times the work of scattering a gather may take, for needing no atomics or clearing.
constexpr double kGatherAllowance = 4;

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

}  // namespace

Formula define(Type type, const Values& shape, const std::vector<Contribution>& contributions,
               Gathering gathering) {
  Formula formula{variables_for(shape, contributions), zero_of(type), {}};
  const double elements = typical(product_of(shape));
  double scattering = elements;
  for (const Contribution& contribution : contributions) {
    scattering += typical_count(contribution.loops);
  }
  for (const Contribution& contribution : contributions) {
    const Gathered gathered = gather(contribution, formula.at);
    const bool cheap =
        is_true(contribution.check) && gathered.terms * elements <= kGatherAllowance * scattering;
    if (cheap || gathering == Gathering::kEverything) {
      formula.gathered = add_terms(formula.gathered, gathered.sum);
    } else {
      formula.scattered.push_back(contribution);
    }
  }
  return formula;
}

Store covering_store(const BufferRef& buffer, const Values& at, Value value) {
  Store store{.buffer = buffer, .indices = at, .value = std::move(value), .owned = at};
  std::erase(store.owned, int_value(0));
  // A fold that ignores an owned variable would be repeated for each of its values.
  const auto is_own_loop = [&](const Value& folded) {
    return folded.is(Kind::kFold) && !is_dynamic(folded[0]) &&
           !partial_of(folded->combine, folded->operands).position &&
           (store.folded.empty() || folded->combine == store.combine) &&
           folded.variables().size() == store.loops().size();
  };
  while (is_own_loop(store.value)) {
    store.combine = store.value->combine;
    store.folded.push_back(store.value[0]);
    store.value = Value(store.value[1]);
  }
  return store;
}

}  // namespace og
