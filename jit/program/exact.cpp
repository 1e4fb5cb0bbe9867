#include "jit/program/exact.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "jit/ir/primitives.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/real_range.h"

namespace og {
namespace {

constexpr double kShortFold = 16;

bool depends_on_order(const Value& value) {
  return value.is(Kind::kFold) && value->type == Type::kReal &&
         (value->combine == Combine::kAdd || value->combine == Combine::kMultiply);
}

bool jumps(const Value& value) {
  return value.is(Kind::kNarrowInt) || value.is(Kind::kKeyOf) || value.is(Kind::kRoundedSize) ||
         (value.is(Kind::kApply) && primitive(value->prim).jumps);
}

/// Those that a C library may have in two versions, and those that call one.
bool is_libm_call(const Value& value) {
  using enum Prim;
  return std::ranges::any_of(std::array{kExp, kLog, kSin, kCos, kPow, kSigmoid, kSoftplus},
                             [&](Prim prim) { return value.is(prim); });
}

/// Whether a comparison gives the same after any rounding: it asks for NaN, for infinity, or for
/// whether terms that cannot cancel are all zero.
bool ignores_rounding(const Value& jump) {
  if (!jump.is(Kind::kApply) || primitive(jump->prim).signature != Signature::kComparison ||
      jump[0]->type != Type::kReal) {
    return false;
  }
  const auto is_blunt = [](const Value& limit, const Value& tested) {
    if (!limit.is(Kind::kConstant)) return false;
    const double number = std::get<double>(limit->constant);
    return std::isinf(number) || (number == 0 && is_never_below_zero(tested));
  };
  return jump[0] == jump[1] || is_blunt(jump[0], jump[1]) || is_blunt(jump[1], jump[0]);
}

/// The digest of real arithmetic without its indices, and without the guards that those decide.
class Outlines {
 public:
  /// A read of the table then counts as what was stored, which another place may compute itself.
  void note_table(const BufferRef& table, const Value& entry) {
    const Digest outline = of(entry);
    tensors_.emplace(table, outline);
  }

  Digest of(const Value& value) {
    if (value->type != Type::kReal) return {};
    if (value->buffer)
      return tensors_.emplace(value->buffer, Digest().add(value->buffer->name)).first->second;
    if (value.is(Kind::kAfter)) return of(value[0]);
    if (is_guarded(value)) return of(value[1]);
    if (value->operands.empty()) return value.digest();
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    Digest outline;
    outline.add(static_cast<std::uint64_t>(value->kind))
        .add(static_cast<std::uint64_t>(value->prim));
    if (value.is(Kind::kFold) && !is_dynamic(value[0])) outline.add(extent_of(value[0]).digest());
    std::vector<Digest> parts;
    for (const Value& operand : value->operands) parts.push_back(of(operand));
    // The order of a sum's or a product's operands follows from their indices.
    std::sort(parts.begin(), parts.end());
    for (const Digest& part : parts) outline.add(part);
    return known_.emplace(value, outline).first->second;
  }

 private:
  std::unordered_map<Value, Digest> known_;
  std::unordered_map<BufferRef, Digest> tensors_;  // Each keeps the first outline that it gets.
};

/// `x * s - max(x * s)` must be zero at the maximum, however large that is: fused, it would be the
/// product's rounding error, whose exponential can overflow.
void add_product(const Value& term, ValueSet& exact) {
  if (term.is(Prim::kMul)) exact.insert(term);
  if (term.is(Prim::kNeg) || term.is(Kind::kAfter)) add_product(term[0], exact);
  if (term.is(Prim::kSelect)) add_product(term[1], exact);
}

/// For each outline of a long fold that a value is made from, a digest of the way to it. Nothing if
/// there are several ways.
using Routes = std::map<Digest, std::optional<Digest>>;

class Tracer {
 public:
  explicit Tracer(const Program& program)
      : roots_(program.roots()), is_derivative_(!program.seeds.empty()) {
    for (std::size_t nest = 0; nest < program.nests.size(); ++nest) {
      Values roots = program.nests[nest].roots();
      for (const Store& store : program.nests[nest].all_stores()) {
        roots.push_back(store.accumulates ? store.value : store.total());
        stored_[store.buffer].push_back(roots.back());
      }
      visit(roots, [&](const Value& node) {
        if (depends_on_order(node)) folds_[outlines_.of(node)].push_back({nest, node});
      });
      for (const Store& store : program.nests[nest].stores) {
        if (!store.accumulates) outlines_.note_table(store.buffer, store.total());
      }
    }
  }

  Exactness run() && {
    Values all_jumps;
    visit(roots_, [&](const Value& node) {
      if (jumps(node)) all_jumps.push_back(node);
    });
    Values sharp_jumps = all_jumps;
    std::erase_if(sharp_jumps, [](const Value& jump) {
      return jump.is(Prim::kLessAtKink) || ignores_rounding(jump);
    });
    if (is_derivative_) keep_long_folds_that_meet_themselves(sharp_jumps);
    for (const Value& jump : sharp_jumps) {
      for (const Value& operand : jump->operands) trace(operand, true);
    }
    found_.calls_libm = std::ranges::any_of(found_.values, is_libm_call);
    for (const Value& jump : all_jumps) {
      for (const Value& operand : jump->operands) trace(operand, false);
    }
    visit(roots_, [&](const Value& node) {
      if (node.is(Kind::kFold) && !is_sum(node)) add_product(node[1], found_.values);
      if (node.is(Prim::kMax) || node.is(Prim::kMin)) {
        for (const Value& operand : node->operands) add_product(operand, found_.values);
      }
    });
    return std::move(found_);
  }

 private:
  /// A derivative may order a long fold otherwise than its op does, so its outputs need not agree
  /// on one either. But `s[j] == max(s[k] for k < M)` must still hold somewhere, and so must
  /// the comparison of a term with the result of `max=`.
  void keep_long_folds_that_meet_themselves(const Values& jumps) {
    std::unordered_set<Digest> kept;
    for (const Value& jump : jumps) {
      for (const auto& [outline, route] : routes_through(jump->operands)) {
        if (!route || jump.is(Kind::kKeyOf)) kept.insert(outline);
      }
    }
    std::erase_if(folds_, [&](const auto& entry) {
      return !is_short(entry.second.front().fold) && !kept.contains(entry.first);
    });
  }

  Routes routes_through(const Values& sources) {
    Routes all;
    for (const Value& source : sources) {
      if (source->type != Type::kReal) continue;
      for (const auto& [outline, route] : routes_to(source)) {
        std::optional<Digest>& known = all.emplace(outline, route).first->second;
        if (known != route) known.reset();
      }
    }
    return all;
  }

  const Routes& routes_to(const Value& value) {
    if (const auto found = routes_.find(value); found != routes_.end()) return found->second;
    routes_[value];  // A recurrence leads back to itself.
    Routes routes = routes_through(sources_of(value));
    if (depends_on_order(value) && !is_short(value)) routes.emplace(outlines_.of(value), Digest{});
    for (auto& [outline, route] : routes) {
      if (route && (value->buffer || value.is(Kind::kFold))) route->add(value.digest());
    }
    return routes_[value] = std::move(routes);
  }

  /// An array may have gone through scratch.
  const Values& sources_of(const Value& value) {
    return value->buffer ? stored_[value->buffer] : value->operands;
  }

  void trace(const Value& value, bool through_folds) {
    if (value->type != Type::kReal || !found_.values.insert(value).second) return;
    if (value.is(Kind::kFold) && !through_folds) return;
    if (depends_on_order(value)) return trace_occurrences(value);
    for (const Value& source : sources_of(value)) trace(source, through_folds);
  }

  void trace_occurrences(const Value& fold) {
    const Occurrences occurrences = std::exchange(folds_[outlines_.of(fold)], {});
    for (const Occurrence& occurrence : occurrences) found_.compared.insert(occurrence.fold);
    if (occurrences.empty() || (occurrences.size() == 1 && !is_short(fold))) return;
    found_.folds.push_back(occurrences);
    for (const Occurrence& occurrence : occurrences) {
      found_.values.insert(occurrence.fold);
      trace(occurrence.fold[1], true);
    }
  }

  Values roots_;
  bool is_derivative_;
  Outlines outlines_;
  std::unordered_map<BufferRef, Values> stored_;
  std::unordered_map<Digest, Occurrences> folds_;  // By outline, until they have been traced.
  std::unordered_map<Value, Routes> routes_;
  Exactness found_;
};

}  // namespace

Exactness find_exactness(const Program& program) { return Tracer(program).run(); }

bool is_short(const Value& fold) { return typical(extent_of(fold[0])) <= kShortFold; }

}  // namespace og
