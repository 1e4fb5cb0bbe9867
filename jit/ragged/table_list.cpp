#include "jit/ragged/table_list.h"

#include <algorithm>
#include <limits>

#include "jit/ragged/segments.h"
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

TableList::Table TableList::add(const Scratch::Use& use, const Values& axes, const Value& entry,
                                std::vector<Contribution> scattered) {
  const Values shape = extents_of(axes);
  const Values at = variables_over(shape);
  Substitution::Bindings renamed;
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    renamed.emplace_back(axes[axis],
                         at[axis].is(Kind::kIndex)
                             ? loop_variable(at[axis]->loop, shape[axis], axes[axis]->label)
                             : at[axis]);
  const Value gathered = Substitution(renamed)(entry);
  Digest key = gathered.digest();
  for (const Value& index : at) key.add(index.digest());

  BufferRef& buffer = known_[key];
  if (!buffer) {
    const bool is_narrow = entry->type == Type::kInt && entry->bounds.fits_32_bits();
    buffer = formulas_.scratch.allocate(
        use, is_narrow ? DType::kI32 : formulas_.scratch.format_of(entry->type), shape);
    Formula formula{{}, gathered, std::move(scattered)};
    for (const auto& [axis, variable] : renamed) formula.at.push_back(variable);
    formulas_.tensors.emplace_back(Formulas::Tensor{buffer, std::move(formula)});
  }
  return {buffer, entry->bounds};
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
