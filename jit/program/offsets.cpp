#include "jit/program/offsets.h"

#include "jit/program/recurrence.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {

Value Offsets::at(const Values& indices) const {
  const Value offset = only_if(!element(corrupt, {}), element(tensor, indices) - int_value(base));
  // This changes nothing, but tells range analysis.
  return minimum(maximum(offset, int_value(0)), maximum(limit, int_value(0)));
}

Value Offsets::check_all(int site) const {
  Values indices = variables_over(tensor->shape);
  Values earlier = indices;
  earlier.back() = earlier.back() - int_value(1);
  const Value offset = element(tensor, indices);
  const Value holds = (!less(offset, element(tensor, earlier))) & (!less(offset, int_value(base))) &
                      !less(limit + int_value(base), offset);
  const Value fails = !check(site, holds, indices.back(), limit);
  std::erase(indices, int_value(0));
  return fold_over(Combine::kOr, indices, fails);
}

}  // namespace og
