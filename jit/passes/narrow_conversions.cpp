#include "jit/passes/narrow_conversions.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "jit/program/table_list.h"
#include "jit/value/real_range.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Each proof goes through the whole nest.
constexpr std::size_t kMostProofs = 32;

bool is_conversion(const Value& value) {
  return value.is(Prim::kToInt) && value[0]->type == Type::kReal;
}

/// Clamping a loaded int takes about as long as this many operations in 64 bits lose.
constexpr int kUsesWorthClamping = 4;

bool is_wide(const Value& value) {
  return value->type == Type::kInt && !value->bounds.fits_32_bits();
}

/// Whether it is an int of a tensor, and many operations of the nest are wide on its account.
bool widens_much(const Value& loaded, const Nest& nest) {
  if (!loaded.is(Kind::kElement) || !is_wide(loaded)) return false;
  std::unordered_set<Value> widened{loaded};
  int uses = 0;
  visit(nest.roots(), [&](const Value& node) {
    const auto is_widened = [&](const Value& operand) { return widened.contains(operand); };
    if (node->buffer || std::ranges::none_of(node->operands, is_widened)) return;
    if (is_wide(node)) widened.insert(node);
    uses += node.is(Kind::kApply) ? 1 : 0;
  });
  return uses > kUsesWorthClamping;
}

Value narrow_int(const Value& real) {
  return Value({.kind = Kind::kNarrowInt,
                .type = Type::kInt,
                .operands = {real},
                .bounds = {-kNarrowIntLimit, kNarrowIntLimit}});
}

/// Supposes that a conversion gives some int of a range that lies beyond the narrow one, and lets
/// the simplifier show that it does not matter which.
class Supposition {
 public:
  Supposition(const Value& conversion, Interval range)
      : conversion_(conversion),
        unknown_({.kind = Kind::kUnknown,
                  .type = Type::kInt,
                  .operands = conversion->operands,
                  .bounds = range}) {}

  /// Whether the int, though no result depends on it, may be in the message of a range error.
  [[nodiscard]] bool is_reported() const { return is_reported_; }

  bool decides(const Nest& nest) {
    const auto supposed = rewriter([&](const Value& node) { return suppose(node); });
    Values results;
    for (const Store& store : map_values(nest, supposed).stores) {
      for (const Value& loop : store.loops()) results.push_back(loop);
      results.push_back(store.guard);
      Values stored = store.indices;
      stored.push_back(store.value);
      if (!is_false(store.guard)) results.insert(results.end(), stored.begin(), stored.end());
      visit(stored, [&](const Value& node) {
        if (node.is(Kind::kCheck)) results.push_back(node);
      });
    }
    return !is_folded_ && unknowns_in(results).empty();
  }

 private:
  /// It may change only what holds the unknown, or the conversion would no longer be recognised.
  Value suppose(const Value& node) {
    if (node == conversion_) return unknown_;
    if (node.is(Kind::kCheck)) is_reported_ |= !unknowns_in({node[1]}).empty();
    if (node.is(Kind::kFold)) {
      // Only some of its terms may be beyond, so what its range now shows need not hold.
      for (const Value& unknown : unknowns_in({node})) is_folded_ |= unknown.depends_on(node[0]);
    }
    for (std::size_t axis = 0; node.is(Kind::kElement) && axis < node->operands.size(); ++axis) {
      if (is_false(within(node[axis], node->buffer->shape[axis])) &&
          !unknowns_in({node[axis]}).empty())
        return zero_of(node->type);
    }
    return node;
  }

  /// Those that a result may depend on, which the index in a check's message is not. There may be
  /// several, since a fold that is rebuilt renames its variable.
  static Values unknowns_in(Values waiting) {
    Values found;
    std::unordered_set<Value> seen;
    while (!waiting.empty()) {
      const Value node = waiting.back();
      waiting.pop_back();
      if (!seen.insert(node).second) continue;
      if (node.is(Kind::kUnknown)) found.push_back(node);
      if (node.is(Kind::kCheck)) {
        waiting.push_back(node[0]);
      } else {
        waiting.insert(waiting.end(), node->operands.begin(), node->operands.end());
      }
    }
    return found;
  }

  Value conversion_;
  Value unknown_;
  bool is_folded_ = false;
  bool is_reported_ = false;
};

/// Narrows one conversion, but leaves a range error the true index to report.
class Narrowing {
 public:
  Narrowing(Value conversion, bool is_reported)
      : conversion_(std::move(conversion)), is_reported_(is_reported) {}

  Value operator()(const Value& value) {
    if (value == conversion_) {
      const Value narrow = is_conversion(value)
                               ? narrow_int(value[0])
                               : with_bounds(value, {-kNarrowIntLimit, kNarrowIntLimit});
      return narrow.labelled(value->label);
    }
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    Values operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    if (is_reported_ && value.is(Kind::kCheck)) operands[1] = as_reported(value[1]);
    return done_.emplace(value, rebuild(value, std::move(operands))).first->second;
  }

 private:
  Value as_reported(const Value& index) {
    if (!index.is(Kind::kLinear)) return index == conversion_ ? index : (*this)(index);
    Values terms;
    for (const Value& term : index->operands) terms.push_back(as_reported(term));
    return rebuild(index, std::move(terms));
  }

  Value conversion_;
  bool is_reported_;
  std::unordered_map<Value, Value> done_;
};

Nest narrow_where_unseen(Nest nest) {
  std::unordered_set<Value> seen;
  for (std::size_t proofs = 0; !nest.recurrence && proofs < kMostProofs; ++proofs) {
    std::optional<Value> next;
    visit(nest.roots(), [&](const Value& node) {
      if (!next && seen.insert(node).second && (is_conversion(node) || widens_much(node, nest)))
        next = node;
    });
    if (!next) break;
    Supposition above(*next, {kNarrowIntLimit, (*next)->bounds.high});
    Supposition below(*next, {(*next)->bounds.low, -kNarrowIntLimit});
    if (above.decides(nest) && ((*next)->bounds.low >= 0 || below.decides(nest))) {
      nest =
          map_values(std::move(nest), Narrowing(*next, above.is_reported() || below.is_reported()));
    }
  }
  return nest;
}

}  // namespace

Program narrow_conversions(Program program) {
  const DType arithmetic = program.scratch.format_of(Type::kReal);
  const auto narrow_by_range = rewriter([&](const Value& node) {
    const bool fits =
        is_conversion(node) && range_of(node[0], arithmetic).is_within(kNarrowIntLimit);
    return fits ? narrow_int(node[0]) : node;
  });
  for (Nest& nest : program.nests) {
    nest = narrow_where_unseen(map_values(std::move(nest), narrow_by_range));
  }
  return program;
}

}  // namespace og
