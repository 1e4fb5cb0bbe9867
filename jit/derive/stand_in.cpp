#include "jit/derive/stand_in.h"

#include "jit/derive/rename.h"
#include "jit/derive/walk.h"

namespace og {
namespace {

Expr both(const Expr& a, const Expr& b) { return Expr::apply(Prim::kAnd, {a, b}); }

Block for_select(const Let& let, int line) {
  const auto add = [&](const Expr& side) { return Block{{Write{let.name, {}, side}, line}}; };
  return {{If{let.value.operand(0), add(let.value.operand(1)), add(let.value.operand(2))}, line}};
}

/// At one index of `reduce`: if the filter holds, runs `before` and adds `addend` of the term.
Block add_term(const Reduce& reduce, Block before, const Expr& addend, int line) {
  extend(before, reduce.term.body);
  before.push_back({Write{reduce.name, {}, addend}, line});
  Block block = reduce.filter.body;
  block.push_back({If{reduce.filter.result, std::move(before), {}}, line});
  return block;
}

/// The term at the winner. The index of an empty search is an int like any other, so it is the
/// range and the filter that tell whether there is a winner.
Block for_extremum(const Reduce& reduce, int line, NameSupply& names) {
  Reduce search = reduce;
  search.name = names.fresh("best");
  search.reduction = reduce.reduction == Reduction::kMax ? Reduction::kArgMax : Reduction::kArgMin;
  const Expr best = Expr::variable(search.name, Type::kInt);
  const Expr in_range = both(Expr::apply(Prim::kLessEqual, {reduce.range.begin, best}),
                             Expr::apply(Prim::kLess, {best, reduce.range.end}));
  Block at_best{{Let{reduce.range.variable, best}, line}};
  extend(at_best, add_term(reduce, {}, reduce.term.result, line));
  return {{std::move(search), line}, {If{in_range, std::move(at_best), {}}, line}};
}

/// Each term times the product of the others. Dividing the whole product by the term would take
/// linear time, but fails at a zero.
Block for_product(const Reduce& reduce, int line, NameSupply& names) {
  Block before = rename_locals({{reduce, line}}, names);
  auto& others = std::get<Reduce>(before.front().node);
  others.name = names.fresh("others");
  const Expr differs =
      Expr::apply(Prim::kNotEqual, {Expr::variable(others.range.variable, Type::kInt),
                                    Expr::variable(reduce.range.variable, Type::kInt)});
  others.filter.result = both(differs, others.filter.result);
  const Expr addend = Expr::variable(others.name, Type::kReal) * reduce.term.result;
  return {{For{reduce.range, add_term(reduce, std::move(before), addend, line)}, line}};
}

}  // namespace

std::optional<Block> stand_in(const Stmt& stmt, NameSupply& names) {
  if (const auto* reduce = std::get_if<Reduce>(&stmt.node)) {
    return reduce->reduction == Reduction::kProd ? for_product(*reduce, stmt.line, names)
                                                 : for_extremum(*reduce, stmt.line, names);
  }
  const auto* let = std::get_if<Let>(&stmt.node);
  if (let != nullptr && let->value.is(Prim::kSelect)) return for_select(*let, stmt.line);
  return std::nullopt;
}

}  // namespace og
