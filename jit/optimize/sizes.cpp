#include "jit/optimize/sizes.h"

#include <algorithm>
#include <numeric>

#include "jit/optimize/estimate.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

/// A stride that steps over a whole other axis grows with that axis. Any other is a constant.
Values strides_for(const Layout& layout, const Values& shape) {
  std::vector<std::size_t> inside_out(shape.size());
  std::iota(inside_out.rbegin(), inside_out.rend(), 0);
  std::stable_sort(inside_out.begin(), inside_out.end(), [&](std::size_t a, std::size_t b) {
    return layout.strides[a] < layout.strides[b];
  });
  Values strides = shape;
  Value span = int_value(1);
  for (const std::size_t axis : inside_out) {
    const bool packed = typical(span) == static_cast<double>(layout.strides[axis]);
    strides[axis] = packed ? span : int_value(layout.strides[axis]);
    if (layout.strides[axis] > 0 && int_constant(shape[axis]) != 1)
      span = strides[axis] * shape[axis];
  }
  return strides;
}

BufferRef describe(Buffer::Role role, std::size_t number, const std::string& name,
                   const std::vector<Expr>& declared, const Layout& layout, const Sizes& sizes) {
  const std::size_t leading = layout.shape.size() - declared.size();
  Values shape;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const Value actual = int_value(layout.shape[axis]);
    const Value size = axis < leading ? actual : size_value(declared[axis - leading], sizes);
    const bool usable = size.is_static() && size->bounds.low >= 1 && !size.is(Kind::kConstant);
    shape.push_back(usable ? size : actual);
  }
  return std::make_shared<const Buffer>(Buffer{role, static_cast<int>(number), name, layout.dtype,
                                               shape, strides_for(layout, shape)});
}

bool fits(const std::vector<BufferRef>& buffers, const std::vector<Layout>& layouts,
          std::span<const std::int64_t> open) {
  const auto is = [&](const Value& assumed, std::int64_t actual) {
    return evaluate_size(assumed, open) == actual;
  };
  return std::equal(buffers.begin(), buffers.end(), layouts.begin(), layouts.end(),
                    [&](const BufferRef& buffer, const Layout& layout) {
                      return buffer->dtype == layout.dtype &&
                             std::equal(buffer->shape.begin(), buffer->shape.end(),
                                        layout.shape.begin(), layout.shape.end(), is) &&
                             std::equal(buffer->strides.begin(), buffer->strides.end(),
                                        layout.strides.begin(), is);
                    });
}

}  // namespace

Sizes assume_sizes(const Op& op, const Call& call, const std::vector<OpenSize>& open) {
  Sizes sizes{.open = open, .leading = call.leading};
  for (std::size_t number = 0; number < open.size(); ++number) {
    // Counting in multiples of the divisor lets linear arithmetic see it.
    const OpenSize& size = open[number];
    const Value multiples({.kind = Kind::kParameter,
                           .type = Type::kInt,
                           .constant = call.integers.at(size.name) / size.divisor,
                           .number = static_cast<std::int64_t>(number),
                           .bounds = {size.smallest / size.divisor, size.largest / size.divisor},
                           .label = size.name});
    sizes.integers.emplace(size.name, multiples * int_value(size.divisor));
  }
  for (const auto& [name, number] : call.integers) sizes.integers.emplace(name, int_value(number));
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    sizes.inputs.push_back(describe(Buffer::Role::kInput, i, op.inputs[i].name, op.inputs[i].shape,
                                    call.inputs[i], sizes));
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    sizes.outputs.push_back(describe(Buffer::Role::kOutput, i, op.outputs[i].name,
                                     op.outputs[i].shape, call.outputs[i], sizes));
  }
  return sizes;
}

std::optional<std::vector<std::int64_t>> admit(const Sizes& sizes, const Call& call) {
  std::vector<std::int64_t> open;
  for (const OpenSize& size : sizes.open) {
    const std::int64_t actual = call.integers.at(size.name);
    if (actual < size.smallest || actual > size.largest) return std::nullopt;
    open.push_back(actual / size.divisor);
  }
  for (const auto& [name, assumed] : sizes.integers) {
    if (evaluate_size(assumed, open) != call.integers.at(name)) return std::nullopt;
  }
  if (!fits(sizes.inputs, call.inputs, open) || !fits(sizes.outputs, call.outputs, open)) {
    return std::nullopt;
  }
  return open;
}

Value size_value(const Expr& expr, const Sizes& sizes) {
  switch (expr.kind()) {
    case Expr::Kind::kLiteral: return constant(expr.value());
    case Expr::Kind::kVariable: {
      const Value& number = sizes.integers.at(expr.name());
      return expr.type() == Type::kBool ? !equal(number, int_value(0)) : number;
    }
    case Expr::Kind::kChoice: return equal(sizes.integers.at(expr.name()), constant(expr.value()));
    default: {
      Values operands;
      for (const Expr& operand : expr.operands()) operands.push_back(size_value(operand, sizes));
      return simplified(expr.prim(), operands);
    }
  }
}

}  // namespace og
