// `sum(term for i < N if condition)` and its kin.
#include <algorithm>
#include <limits>

#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

/// Lowers the term of a reduction, with its variables in scope.
using LowerTerm = std::function<Expr()>;

Expr lower_filter(Context& context, const Term& reduction) {
  if (reduction.operands.size() == 1) return boolean(true);
  return lower_as(context, reduction.operands[1], Type::kBool, "a filter");
}

/// Adds the terms into an accumulator of their type.
Expr accumulate(Context& context, const Term& reduction, std::string_view name,
                const LowerTerm& term) {
  Builder& builder = context.builder;
  const std::string total = builder.fresh(name);
  Type type = Type::kReal;
  const auto add = [&] {
    const Expr value = term();
    type = value.type();
    builder.emit(Write{total, {}, value});
  };
  Block loops = builder.capture([&] {
    lower_loops(context, reduction.ranges, [&] {
      if (reduction.operands.size() == 1) {
        add();
      } else {
        builder.emit(If{lower_filter(context, reduction), builder.capture(add), {}});
      }
    });
  });
  builder.emit(Acc{total, type, {}});
  builder.splice(std::move(loops));
  return Expr::read(total, type, {});
}

/// One `Reduce` for each range from number `first` on, the filter with the innermost.
Expr reduce(Context& context, const Term& reduction, std::string_view name, Reduction kind,
            const LowerTerm& term, std::size_t first = 0) {
  const Nesting nesting = context.enter(reduction.ranges[first].variable);
  Builder& builder = context.builder;
  const bool innermost = first + 1 == reduction.ranges.size();
  const std::string result = builder.fresh(name);
  context.scopes.open();
  Reduce node{.name = result,
              .reduction = kind,
              .range = lower_range(context, reduction.ranges[first]),
              .filter = builder.compute(
                  [&] { return innermost ? lower_filter(context, reduction) : boolean(true); }),
              .term = builder.compute([&] {
                return innermost ? term() : reduce(context, reduction, name, kind, term, first + 1);
              })};
  context.scopes.close();
  const Type type = gives_index(kind) ? Type::kInt : node.term.result.type();
  builder.emit(std::move(node));
  return Expr::variable(result, type);
}

/// Shifts by the largest term, which cancels and so needs no gradient. Where that is infinite it
/// is the answer, and the guards keep `inf - inf` out of the value and of the gradient.
Expr log_sum_exp(Context& context, const Term& reduction, const LowerTerm& number) {
  const auto term = [&] { return promote(number(), Type::kReal); };
  const Expr largest = context.builder.let(
      "shift", Expr::apply(Prim::kStopGradient,
                           {reduce(context, reduction, "largest", Reduction::kMax, term)}));
  const Expr infinite = Expr::apply(Prim::kEqual, {Expr::apply(Prim::kAbs, {largest}),
                                                   real(std::numeric_limits<double>::infinity())});
  const Expr total = accumulate(context, reduction, "total", [&] {
    return select(infinite, real(0), Expr::apply(Prim::kExp, {term() - largest}));
  });
  return select(infinite, largest, largest + Expr::apply(Prim::kLog, {total}));
}

}  // namespace

Expr lower_reduction(Context& context, const Term& reduction, std::string_view name) {
  const std::string_view kind = reduction.head.text;
  const Term& term = reduction.operands[0];
  const auto number = [&] { return promote(lower_term(context, term), Type::kInt); };
  const auto truth = [&] {
    return lower_as(context, term, Type::kBool, concat("a term of ", quoted(kind)));
  };
  const auto negate = [](const Expr& value) { return Expr::apply(Prim::kNot, {value}); };
  if (kind == "sum") return accumulate(context, reduction, name, number);
  if (kind == "any") return accumulate(context, reduction, name, truth);
  if (kind == "all")
    return negate(accumulate(context, reduction, "fails", [&] { return negate(truth()); }));
  if (kind == "logsumexp") return log_sum_exp(context, reduction, number);

  const auto* found = std::ranges::find(kReductionNames, kind);
  if (found == std::end(kReductionNames)) {
    const std::vector<std::string_view> known = reduction_names();
    fail(reduction.head, concat(quoted(kind), " is not a reduction"),
         habit(kind).value_or(
             did_you_mean(kind, known)
                 .value_or(concat("the reductions are ", join(known, ", "),
                                  "; a fn takes an array named with 'let v[i < N] = ...'"))));
  }
  if (kind.starts_with("arg") && reduction.ranges.size() > 1) {
    fail(reduction.ranges[1].variable, concat(quoted(kind), " takes one range"),
         "search over 'k < N * M', and take 'k // M' and 'k % M'");
  }
  return reduce(context, reduction, name,
                static_cast<Reduction>(found - std::begin(kReductionNames)), number);
}

std::vector<std::string_view> reduction_names() {
  std::vector<std::string_view> names = {"sum", "any", "all", "logsumexp"};
  names.insert(names.end(), std::begin(kReductionNames), std::end(kReductionNames));
  return names;
}

}  // namespace og::lang
