#include "jit/contraction/arrange.h"

#include <algorithm>
#include <array>

#include "jit/contraction/factorise.h"
#include "jit/contraction/loops.h"
#include "jit/contraction/sweeps.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Values are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepestSharing = 4;

double length_of(const Value& loop) { return typical(extent_of(loop)); }

/// The parts of `guard` that need one of the loops, or with `need` false, those that need none.
Value conditions_that(bool need, const Values& loops, const Value& guard) {
  Values parts = conjuncts(guard);
  std::erase_if(parts, [&](const Value& part) { return part.depends_on_any(loops) != need; });
  return all_of(parts);
}

/// One loop for all of them, with the longest as the fastest, so that a chunk shares the others.
FoldChain as_one_loop(FoldChain chain) {
  if (chain.variables.size() == 1) return chain;
  std::ranges::stable_sort(chain.variables, {}, length_of);
  const MergedLoops merged =
      merge(chain.variables, joined(chain.term.variables(), chain.variables));
  return {{merged.whole}, Substitution(merged.digits)(chain.term)};
}

class Arranger {
 public:
  explicit Arranger(bool inner_rows) : inner_rows_(inner_rows) {}

  Value operator()(const Value& value, const TileAxes& axes, bool with_rows) {
    return Extraction([&](const Value& node) -> std::optional<Value> {
      if (!node.depends_on(axes.row)) return node;
      if (!node.is(Kind::kFold)) return std::nullopt;
      return axes.spans(node) || with_rows ? best_form(node, axes, with_rows) : node;
    })(value);
  }

 private:
  Value in_terms(const Value& term, const Value& loop, const TileAxes& axes) {
    return (*this)(term, axes.along(loop), inner_rows_);
  }

  Value best_form(const Value& folded, const TileAxes& axes, bool with_rows) {
    if (!may_be_swept(folded)) return folded;
    Digest key = folded.digest();
    if (axes.spans(folded)) key.add(axes.column->digest()).add(with_rows ? 1 : 0);
    if (const auto found = done_.find(key); found != done_.end()) return found->second;

    const auto first_swept = [&]() -> Value {
      const FoldChain as_written = static_chain_of(folded);
      std::array chains{std::optional(as_written), unskew(as_written, folded->combine, axes.row)};
      // A convolution is a product as it is written. A row's window is swept only once it is still.
      if (!axes.spans(folded)) std::swap(chains[0], chains[1]);
      for (const std::optional<FoldChain>& chain : chains) {
        for (const Value& form :
             chain ? forms_of(*chain, folded->combine, axes, with_rows) : Values{}) {
          if (!swept_folds({form}, axes).empty()) return form.labelled(folded->label);
        }
      }
      return folded;
    };
    return done_.emplace(key, first_swept()).first->second;
  }

  /// The better ones first.
  Values forms_of(FoldChain chain, Combine combine, const TileAxes& axes, bool with_rows) {
    Values forms;
    const bool is_per_row = !axes.column || !chain.term.depends_on(*axes.column) ||
                            contains(chain.variables, *axes.column);
    if (is_per_row) {
      std::ranges::stable_sort(chain.variables, std::greater(), length_of);
      for (const Value& loop : chain.variables)
        forms.push_back(along_row(chain, loop, combine, axes));
      return forms;
    }
    const std::optional<Value> products =
        combine == Combine::kAdd ? as_products(chain, axes, with_rows) : std::nullopt;
    return {products ? *products : across_tile(chain, combine, axes)};
  }

  /// Some of the products may share a factor, as in a second derivative: `(a * b + c * d) * p + e`.
  std::optional<Value> as_products(const FoldChain& chain, const TileAxes& axes, bool with_rows,
                                   int depth = kDeepestSharing) {
    Value total = constant(0.0);
    for (const Factorised& product : factorise(chain.term, chain.variables, axes))
      total = total + as_product(product, chain.variables, axes, with_rows);
    if (!is_zero(total)) return total;

    const Guarded peeled = peel_guards(Combine::kAdd, chain.term);
    if (depth == 0 || peeled.guard.depends_on_any(chain.variables)) return {};
    const Factors factors = factor_out(peeled.term, chain.variables);
    const Value& rest = factors.rest;
    if (!rest.is(Prim::kAdd) && !rest.is(Prim::kSub)) return {};
    Values sums;
    for (const Value& summand : rest->operands) {
      const auto sum = as_products({chain.variables, summand}, axes, with_rows, depth - 1);
      if (!sum) return {};
      sums.push_back(*sum);
    }
    return only_if(peeled.guard,
                   (*this)(factors.invariant, axes, with_rows) * rebuild(rest, std::move(sums)));
  }

  /// One fold, in whose term the parts that belong to the row are arranged in turn.
  Value across_tile(const FoldChain& loops, Combine combine, const TileAxes& axes) {
    const FoldChain chain = as_one_loop(loops);
    const Value& loop = chain.variables[0];
    Extraction arranged([&](const Value& node) -> std::optional<Value> {
      if (!node.depends_on(*axes.column)) return in_terms(node, loop, axes);
      return node.is(Kind::kFold) ? std::optional(node) : std::nullopt;
    });
    return fold(combine, loop, arranged(chain.term));
  }

  Value along_row(const FoldChain& chain, const Value& loop, Combine combine,
                  const TileAxes& axes) {
    Values inner = chain.variables;
    std::erase(inner, loop);
    const Value term = in_terms(fold_over(combine, inner, chain.term), loop, axes);
    if (combine != Combine::kAdd) return fold(combine, loop, term);
    const Guarded peeled = peel_guards(combine, term);
    return only_if(
        conditions_that(false, {loop}, peeled.guard),
        fold(combine, loop, only_if(conditions_that(true, {loop}, peeled.guard), peeled.term)));
  }

  Value as_product(Factorised product, const Values& loops, const TileAxes& axes, bool with_rows) {
    const Value guard = conditions_that(true, loops, product.guard);
    Values shared;
    for (const Value& loop : loops) {
      const bool on_left = product.left.depends_on(loop);
      if (guard.depends_on(loop) || on_left == product.right.depends_on(loop)) {
        shared.push_back(loop);
        continue;
      }
      Value& side = on_left ? product.left : product.right;
      side = fold(Combine::kAdd, loop, side);
    }
    const Value term = only_if(guard, product.left * product.right);
    const Value total = shared.empty() ? term : across_tile({shared, term}, Combine::kAdd, axes);
    return only_if(conditions_that(false, loops, product.guard),
                   (*this)(product.outside, axes, with_rows) * total);
  }

  bool inner_rows_;
  std::unordered_map<Digest, Value> done_;
};

}  // namespace

Value arrange(const Value& value, const TileAxes& axes, bool inner_rows) {
  return Arranger(inner_rows)(value, axes, true);
}

}  // namespace og
