#include "jit/contraction/loops.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "jit/program/table_list.h"
#include "jit/support/text.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// An index that steps by one with the loop, and by one with the row.
std::optional<Linear> moving_index(const Value& term, const Value& loop, const Value& row) {
  for (const TensorAccess& read : reads_in({term})) {
    for (const Value& index : read.indices) {
      Linear linear(index);
      if (std::abs(linear.coefficient_of(loop)) == 1 && std::abs(linear.coefficient_of(row)) == 1)
        return linear;
    }
  }
  return {};
}

/// How far `direction * loop` is above its lowest value.
Value above_lowest(const Value& loop, std::int64_t direction, const Value& value) {
  return direction > 0 ? value : extent_of(loop) - int_value(1) - value;
}

}  // namespace

FoldChain static_chain_of(const Value& folded) {
  const auto [loops, term] = chain_of(folded);
  const auto dynamic = std::ranges::find_if(loops, is_dynamic);
  return {Values(loops.begin(), dynamic),
          fold_over(folded->combine, Values(dynamic, loops.end()), term)};
}

MergedLoops merge(const Values& loops, const Values& taken) {
  const std::string label = join(loops, "_", [](const Value& loop) { return loop->label; });
  const Value whole = first_free_variable(product_of(extents_of(loops)), taken, label);
  Substitution::Bindings digits;
  Value rest = whole;
  for (const Value& loop : loops | std::views::reverse) {
    digits.emplace_back(loop, loops.size() == 1 ? rest : modulo(rest, extent_of(loop)));
    rest = floor_divide(rest, extent_of(loop));
  }
  return {whole, std::move(digits)};
}

std::optional<FoldChain> unskew(FoldChain chain, Combine combine, const Value& row) {
  for (Value& loop : chain.variables) {
    const std::optional<Linear> index = moving_index(chain.term, loop, row);
    if (!index) continue;
    const Value whole =
        first_free_variable(extent_of(loop) + extent_of(row) - int_value(1),
                            joined(chain.term.variables(), chain.variables), loop->label);
    const Value step = above_lowest(loop, index->coefficient_of(loop),
                                    whole - above_lowest(row, index->coefficient_of(row), row));
    const Value inside = within(step, extent_of(loop));
    chain.term =
        filtered(combine, inside, {Substitution({{loop, step}}, inside)(chain.term)}).value;
    loop = whole;
    return chain;
  }
  return {};
}

}  // namespace og
