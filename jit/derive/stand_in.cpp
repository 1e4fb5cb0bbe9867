#include "jit/derive/stand_in.h"

#include "jit/derive/dependence.h"
#include "jit/derive/rename.h"
#include "jit/derive/walk.h"
#include "jit/ir/state.h"

namespace og {
namespace {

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
Block for_extremum(const Reduce& reduce, bool is_lag, int line, NameSupply& names) {
  Reduce search = reduce;
  search.name = names.fresh("best");
  search.reduction = reduce.reduction == Reduction::kMax ? Reduction::kArgMax : Reduction::kArgMin;
  const Expr best = Expr::variable(search.name, Type::kInt);
  if (is_lag) {
    const Range winner{reduce.range.variable, Expr::apply(Prim::kMax, {best, reduce.range.begin}),
                       Expr::apply(Prim::kMin, {best + integer(1), reduce.range.end})};
    return {{std::move(search), line},
            {For{winner, add_term(reduce, {}, reduce.term.result, line)}, line}};
  }
  const Expr in_range = both(Expr::apply(Prim::kLessEqual, {reduce.range.begin, best}),
                             Expr::apply(Prim::kLess, {best, reduce.range.end}));
  Block at_best{{Let{reduce.range.variable, best}, line}};
  extend(at_best, add_term(reduce, {}, reduce.term.result, line));
  return {{std::move(search), line}, {If{in_range, std::move(at_best), {}}, line}};
}

/// Each term times the product of the others. Dividing the whole product by the term would fail
/// at a zero.
Block for_short_product(const Reduce& reduce, int line, NameSupply& names) {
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

/// The same in linear time: the others are those before the term and those after it.
Block for_long_product(const Reduce& reduce, int line, NameSupply& names) {
  const Range& range = reduce.range;
  const Expr factor = Expr::read(names.fresh("factor"), Type::kReal, {});
  const std::string before = names.fresh("before");
  const std::string after = names.fresh("after");
  const auto so_far = [&](bool backwards) {
    return Expr::read(backwards ? after : before, Type::kReal, {steps_before(range, backwards)});
  };
  const auto sweep = [&](bool backwards, const Block& with_term) {
    const std::string& products = backwards ? after : before;
    Block taken = reduce.term.body;
    taken.push_back({Write{factor.name(), {}, reduce.term.result, true}, line});
    extend(taken, with_term);
    Block step = reduce.filter.body;
    step.push_back({Acc{factor.name(), Type::kReal, {}}, line});
    step.push_back({If{reduce.filter.result,
                       std::move(taken),
                       {{Write{factor.name(), {}, real(1), true}, line}}},
                    line});
    const Expr next = steps_before(range, backwards) + integer(1);
    step.push_back({Write{products, {next}, so_far(backwards) * factor, true}, line});
    Block scan = {{Scan{range, backwards, std::move(step)}, line}};
    Block block = {{Acc{products, Type::kReal, {length_of(range) + integer(1)}}, line},
                   {Write{products, {integer(0)}, real(1), true}, line}};
    // New names have no derivative.
    extend(block, with_term.empty() ? rename_locals(std::move(scan), names) : std::move(scan));
    return block;
  };
  Block block = sweep(false, {});
  const Expr addend = so_far(false) * so_far(true) * reduce.term.result;
  extend(block, sweep(true, {{Write{reduce.name, {}, addend}, line}}));
  return block;
}

/// Where the sizes give the length, the call chooses: a few terms are unrolled, and need no scan.
Block for_product(const Reduce& reduce, const Names& signature, int line, NameSupply& names) {
  if (is_short(reduce.range)) return for_short_product(reduce, line, names);
  const Expr length = length_of(reduce.range).operand(0);
  Names needed;
  collect_names(length, needed);
  bool is_size = !needed.empty();
  visit(length, [&](const Expr& node) {
    if (is_place(node))
      is_size &= node.kind() == Expr::Kind::kVariable && signature.contains(node.name());
  });
  Block scans = for_long_product(reduce, line, names);
  if (!is_size) return scans;
  return {{If{Expr::apply(Prim::kLessEqual, {length, integer(kShortLoop)}),
              for_short_product(reduce, line, names), std::move(scans)},
           line}};
}

}  // namespace

std::optional<Block> stand_in(const Stmt& stmt, const Surroundings& around, NameSupply& names) {
  if (const auto* reduce = std::get_if<Reduce>(&stmt.node)) {
    if (reduce->reduction == Reduction::kProd)
      return for_product(*reduce, around.signature, stmt.line, names);
    Block block =
        for_extremum(*reduce, around.lags.contains(reduce->range.variable), stmt.line, names);
    block.front().is_kept = stmt.is_kept;
    return block;
  }
  const auto* let = std::get_if<Let>(&stmt.node);
  if (let != nullptr && let->value.is(Prim::kSelect)) return for_select(*let, stmt.line);
  return std::nullopt;
}

}  // namespace og
