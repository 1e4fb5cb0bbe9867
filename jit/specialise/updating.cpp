#include "jit/specialise/updating.h"

#include "jit/specialise/define.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {

Formula define_update(const BufferRef& input, std::vector<Contribution> writes, bool replaces,
                      bool is_in_place) {
  double points = 0;
  for (const Contribution& write : writes) points += typical_count(write.loops);
  const bool is_sparse = is_in_place && points < typical(product_of(input->shape));
  Formula formula = define(type_of(input->dtype), input->shape, writes,
                           is_sparse ? Gathering::kNothing : Gathering::kWhereCheap);
  const Value old = element(input, formula.at);
  if (!replaces) {
    formula.starts_in_place = is_in_place && is_zero(formula.gathered);
    formula.gathered = add_terms(old, formula.gathered);
    return formula;
  }
  if (formula.scattered.empty()) {
    std::vector<Contribution> marks = writes;
    for (Contribution& mark : marks) mark.value = constant(true);
    const Formula touched = define(Type::kBool, input->shape, marks, Gathering::kEverything);
    formula.gathered = select(touched.gathered, formula.gathered, old);
    return formula;
  }
  return {formula.at, old, {}, std::move(writes), is_in_place};
}

}  // namespace og
