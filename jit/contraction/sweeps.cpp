#include "jit/contraction/sweeps.h"

#include <algorithm>
#include <unordered_map>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

Values outermost(const Values& values, const TileAxes& axes, bool with_rows) {
  Values found;
  descend(values, [&](const Value& node) {
    if (!(with_rows ? node.depends_on(axes.row) : axes.spans(node))) return false;
    if (how_swept(node, axes) != Swept::kNot) found.push_back(node);
    return !node.is(Kind::kFold);
  });
  return found;
}

void note_sweeps(const Value& folded, const TileAxes& axes,
                 std::unordered_map<Value, Swept>& sweeps) {
  if (!sweeps.emplace(folded, how_swept(folded, axes)).second) return;
  const TileAxes inside = axes.along(folded[0]);
  for (const Value& inner : swept_tiles({folded[1]}, inside)) note_sweeps(inner, inside, sweeps);
}

}  // namespace

bool may_be_swept(const Value& value) {
  return value.is(Kind::kFold) && value->type == Type::kReal && !is_dynamic(value[0]) &&
         (is_sum(value) || value->combine == Combine::kMax || value->combine == Combine::kMin);
}

Swept how_swept(const Value& folded, const TileAxes& axes) {
  if (!may_be_swept(folded) || typical(extent_of(folded[0])) < axes.shortest_sweep ||
      !folded.depends_on(axes.row)) {
    return Swept::kNot;
  }
  if (!axes.spans(folded))
    return swept_tiles({folded[1]}, axes.along(folded[0])).empty() ? Swept::kNot : Swept::kRow;
  if (factors_of(folded, axes)) return Swept::kProduct;
  return operands_of_pairs(folded, axes) ? Swept::kPairs : Swept::kNot;
}

Values swept_tiles(const Values& values, const TileAxes& axes) {
  return outermost(values, axes, false);
}

Values swept_folds(const Values& values, const TileAxes& axes) {
  return outermost(values, axes, true);
}

FoldWork work_of_folds(const Value& value, const TileAxes& axes) {
  constexpr double kOnTensorCores = 0.125;
  std::unordered_map<Value, Swept> sweeps;
  for (const Value& folded : swept_folds({value}, axes)) note_sweeps(folded, axes, sweeps);
  FoldWork work;
  visit({value}, [&](const Value& node) {
    if (!node.is(Kind::kFold)) return;
    const double terms = typical_count(node.variables()) * typical(extent_of(node[0]));
    const auto sweep = sweeps.find(node);
    if (sweep == sweeps.end()) {
      work.plain += terms;
    } else {
      work.swept += terms * (sweep->second == Swept::kProduct ? kOnTensorCores : 1);
    }
  });
  return work;
}

Guarded peel_guards(Combine combine, Value term) {
  const Value none = identity(combine, term->type).value;
  Value guard = constant(true);
  while (term.is(Prim::kSelect) && (term[1] == none || term[2] == none)) {
    const bool holds = term[2] == none;
    guard = guard & (holds ? term[0] : !term[0]);
    term = Value(term[holds ? 1 : 2]);
  }
  return {guard, term};
}

std::optional<Value> read_behind(const Value& value) {
  if (value.is(Kind::kAfter)) return read_behind(value[0]);
  if (is_guarded(value)) return read_behind(value[1]);
  return value.is(Kind::kElement) ? std::optional(value) : std::nullopt;
}

std::optional<ProductFactors> factors_of(const Value& folded, const TileAxes& axes) {
  if (!is_sum(folded)) return {};
  const auto [guard, term] = peel_guards(Combine::kAdd, folded[1]);
  const Value product = term.is(Prim::kNeg) ? term[0] : term;
  if (!product.is(Prim::kMul)) return {};
  const std::size_t side = product[0].depends_on(axes.row) ? 0 : 1;
  ProductFactors factors{term == product ? product[side] : -product[side], product[1 - side]};
  if (factors.left.depends_on(*axes.column) || factors.right.depends_on(axes.row) ||
      !factors.left.depends_on(folded[0]) || !factors.right.depends_on(folded[0])) {
    return {};
  }
  for (const Value& condition : conjuncts(guard)) {
    if (axes.spans(condition)) return {};
    // Both, where they can be: zero times a NaN that is masked would take the slow way.
    if (!condition.depends_on(*axes.column)) factors.left = only_if(condition, factors.left);
    if (!condition.depends_on(axes.row)) factors.right = only_if(condition, factors.right);
  }
  return factors;
}

std::optional<Values> operands_of_pairs(const Value& folded, const TileAxes& axes) {
  Values operands;
  bool is_separable = true;
  descend({folded[1]}, [&](const Value& node) {
    if (!node.depends_on(folded[0]) || !node.depends_on_data() ||
        !node.depends_on_any({axes.row, *axes.column})) {
      return false;
    }
    if (!axes.spans(node) && node->type == Type::kReal) {
      operands.push_back(node);
      return false;
    }
    const bool is_opaque = node->buffer || node.is(Kind::kFold);
    is_separable &= !is_opaque || !axes.spans(node);
    return !is_opaque;
  });
  const auto is_left = [&](const Value& operand) { return operand.depends_on(axes.row); };
  if (!is_separable || std::ranges::all_of(operands, is_left) ||
      std::ranges::none_of(operands, is_left)) {
    return {};
  }
  return operands;
}

}  // namespace og
