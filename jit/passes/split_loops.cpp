#include "jit/passes/split_loops.h"

#include "jit/value/fold.h"
#include "jit/value/loop_digits.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

Value split_fold(const Value& node) {
  if (!node.is(Kind::kFold)) return node;
  const auto digits = split_by_divisor(node[0], node->operands, node.variables());
  if (!digits) return node;
  const Partial term =
      partial_of(node->combine, node->operands).map(Substitution({{node[0], digits->whole}}));
  return fold(node->combine, digits->high, fold(node->combine, digits->low, term)).result();
}

Nest split_own_loops(Nest nest) {
  for (const Value& loop : nest.loops()) {
    Values taken = nest.loops();
    std::erase(taken, loop);
    if (const auto digits = split_by_divisor(loop, nest.roots(), taken)) {
      return split_own_loops(replace_loops(std::move(nest), {loop}, {digits->high, digits->low},
                                           Substitution({{loop, digits->whole}})));
    }
  }
  return nest;
}

}  // namespace

Program split_loops(Program program) {
  const auto split_folds = rewriter(split_fold);
  for (Nest& nest : program.nests) nest = map_values(split_own_loops(std::move(nest)), split_folds);
  return program;
}

}  // namespace og
