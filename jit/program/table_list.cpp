#include "jit/program/table_list.h"

#include <algorithm>
#include <limits>

#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {

Value with_bounds(const Value& value, Interval bounds) {
  if (value->type != Type::kInt || bounds.is_unbounded()) return value;
  return maximum(minimum(value, int_value(bounds.high)), int_value(bounds.low));
}

std::string name_for(const Value& folded) {
  return folded->label.empty() ? "total" : folded->label;
}

Value TableList::Table::at(Values indices) const {
  return with_bounds(element(buffer, std::move(indices)), bounds);
}

namespace {

/// `entry`, over the variables that every table of its shape has.
Formula over_usual_variables(const Values& axes, const Value& entry) {
  const Values shape = extents_of(axes);
  Values at = variables_over(shape);
  Substitution::Bindings renamed;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (at[axis].is(Kind::kIndex))
      at[axis] = loop_variable(at[axis]->loop, shape[axis], axes[axis]->label);
    renamed.emplace_back(axes[axis], at[axis]);
  }
  return {std::move(at), Substitution(renamed)(entry), {}};
}

/// `is_alone` says that the table holds nothing but `entry`.
DType format_for(const Value& entry, bool is_alone, const Scratch& scratch) {
  if (entry->type != Type::kInt || !entry->bounds.fits_32_bits())
    return scratch.format_of(entry->type);
  const bool fits_a_byte =
      entry->bounds.low >= 0 && entry->bounds.high <= std::numeric_limits<std::uint8_t>::max();
  return is_alone && fits_a_byte ? DType::kU8 : DType::kI32;
}

Digest digest_of(const Formula& formula) {
  Digest key = formula.gathered.digest();
  for (const Value& index : formula.at) key.add(index.digest());
  return key;
}

}  // namespace

Digest key_of_table(const Value& entry) {
  return digest_of(over_usual_variables(axes_for(entry), entry));
}

TableList::Table TableList::add(const Scratch::Use& use, const Values& axes, const Value& entry,
                                std::vector<Contribution> replacing) {
  Formula formula = over_usual_variables(axes, entry);
  BufferRef& buffer = known_[digest_of(formula)];
  if (!buffer) {
    buffer = formulas_.scratch.allocate(
        use, format_for(entry, replacing.empty(), formulas_.scratch), extents_of(axes));
    formula.replacing = std::move(replacing);
    formulas_.tensors.emplace_back(Formulas::Tensor{buffer, std::move(formula)});
  }
  return {buffer, entry->bounds};
}

std::vector<TensorAccess> reads_in(const Values& roots) {
  std::vector<TensorAccess> reads;
  visit(roots, [&](const Value& node) {
    if (node.is(Kind::kElement)) reads.push_back({node->buffer, node->operands});
  });
  return reads;
}

Values axes_for(const Value& value) {
  std::unordered_map<Value, double> strides;
  for (const auto& [buffer, indices] : reads_in({value})) {
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      // An int that is looked up mostly picks a row of something else.
      const double stride = type_of(buffer->dtype) == Type::kInt
                                ? std::numeric_limits<double>::infinity()
                                : std::abs(typical(buffer->strides[axis]));
      for (const Value& variable : indices[axis].variables())
        strides[variable] = std::max(strides[variable], stride);
    }
  }
  Values axes = value.variables();
  std::ranges::stable_sort(axes, std::greater{}, [&](const Value& axis) { return strides[axis]; });
  return axes;
}

}  // namespace og
