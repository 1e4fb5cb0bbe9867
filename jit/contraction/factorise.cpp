#include "jit/contraction/factorise.h"

#include <algorithm>
#include <cmath>

#include "jit/contraction/sweeps.h"
#include "jit/value/algebra.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Values are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepestTerm = 10;

bool is_finite_constant(const Value& value) {
  return value.is(Kind::kConstant) && std::isfinite(std::get<double>(value->constant));
}

class Factoriser {
 public:
  Factoriser(const Values& loops, const TileAxes& axes) : loops_(loops), axes_(axes) {}

  /// Returns whether each summand of `scale * value if known else 0` is a product.
  bool add(const Value& value, const Value& known, const Value& scale, int depth) {
    const auto [own_guard, term] = peel_guards(Combine::kAdd, value);
    const Value guard = known & own_guard;
    if (depth == 0 || !axes_.spans(term)) return false;
    if (term.is(Prim::kNeg)) return add(term[0], guard, -scale, depth - 1);
    if (term.is(Prim::kAdd) || term.is(Prim::kSub)) {
      return add(term[0], guard, scale, depth - 1) &&
             add(term[1], guard, term.is(Prim::kSub) ? -scale : scale, depth - 1);
    }
    std::optional<Factorised> found = split(term, depth);
    if (!found || !varies(found->left, axes_.row) || !varies(found->right, *axes_.column))
      return false;
    found->guard = guard;
    found->outside = found->outside * scale;
    if (!keep_under_guard(*found)) return false;
    if (!merge(*found)) products.push_back(*found);
    return true;
  }

  std::vector<Factorised> products;

 private:
  [[nodiscard]] bool varies(const Value& factor, const Value& axis) const {
    return factor.depends_on(axis) && factor.depends_on_any(loops_);
  }

  /// As `d_y[j, d] / total[j]` is. Without its divisor, it can be copied as it is.
  [[nodiscard]] bool is_a_scaled_read(const Value& term) const {
    return term.is(Prim::kDiv) && read_behind(term[0]) && !varies(term[1], axes_.row) &&
           !varies(term[1], *axes_.column);
  }

  [[nodiscard]] std::optional<Factorised> split(const Value& term, int depth) const {
    const Value one = constant(1.0);
    if ((!axes_.spans(term) && !is_a_scaled_read(term)) || !term.depends_on_any(loops_)) {
      const auto [outside, rest] = factor_out(term, loops_);
      const bool is_right = rest.depends_on(*axes_.column);
      return Factorised{constant(true), outside, is_right ? one : rest, is_right ? rest : one};
    }
    if (depth == 0 || !(term.is(Prim::kMul) || term.is(Prim::kDiv) || term.is(Prim::kNeg)))
      return {};
    const bool is_negated = term.is(Prim::kNeg);
    const auto a = split(term[0], depth - 1);
    const auto b = a ? split(is_negated ? constant(-1.0) : term[1], depth - 1) : a;
    if (!b) return {};
    const auto both = [&](const Value& x, const Value& y) {
      return term.is(Prim::kDiv) ? simplified(Prim::kDiv, {x, y}) : x * y;
    };
    return Factorised{constant(true), both(a->outside, b->outside), both(a->left, b->left),
                      both(a->right, b->right)};
  }

  /// A guard that fails for every term must keep out an infinite factor too.
  bool keep_under_guard(Factorised& product) const {
    const auto varies_in_every_way = [&](const Value& condition) {
      return axes_.spans(condition) && condition.depends_on_any(loops_);
    };
    if (std::ranges::any_of(conjuncts(product.guard), varies_in_every_way)) return false;
    if (!product.guard.depends_on_any(loops_) || is_finite_constant(product.outside)) return true;
    if (axes_.spans(product.outside)) return false;
    Value& side = product.outside.depends_on(*axes_.column) ? product.right : product.left;
    side = side * std::exchange(product.outside, constant(1.0));
    return true;
  }

  /// Adds its left factor to that of an earlier product with the same right one.
  bool merge(const Factorised& later) {
    const auto earlier = std::ranges::find(products, later.right, &Factorised::right);
    if (earlier == products.end()) return false;
    Values common = conjuncts(earlier->guard);
    std::erase_if(common, [&](const Value& part) { return !implies(later.guard, part); });
    const auto own_guard = [&](const Factorised& product) {
      Values own = conjuncts(product.guard);
      std::erase_if(own, [&](const Value& part) { return contains(common, part); });
      return all_of(own);
    };
    const auto own_left = [&](const Factorised& product) {
      return only_if(own_guard(product), product.outside * product.left);
    };
    const Value left = own_left(*earlier) + own_left(later);
    if (left.depends_on(*axes_.column)) return false;
    *earlier = {all_of(common) & (own_guard(*earlier) | own_guard(later)), constant(1.0), left,
                later.right};
    return true;
  }

  const Values& loops_;
  const TileAxes& axes_;
};

}  // namespace

std::vector<Factorised> factorise(const Value& term, const Values& loops, const TileAxes& axes) {
  Factoriser factoriser(loops, axes);
  if (!factoriser.add(term, constant(true), constant(1.0), kDeepestTerm)) return {};
  return std::move(factoriser.products);
}

}  // namespace og
