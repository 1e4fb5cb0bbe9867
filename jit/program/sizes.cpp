#include "jit/program/sizes.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "jit/call/layout.h"
#include "jit/call/open_axes.h"
#include "jit/ir/presence.h"
#include "jit/ir/primitives.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

using Int = std::int64_t;
using enum SizePlace::Kind;

struct Nesting {
  std::size_t axis;
  /// The stride is the span of the axes inside it (1), its negative (-1), or neither (0).
  Int packing;
};

/// From the innermost axis out, but for those that are broadcast. An axis whose stride says nothing
/// is taken to be packed around all those that follow it.
std::vector<Nesting> nesting_of(const Layout& layout) {
  std::vector<Nesting> axes;
  std::vector<Int> steps(layout.shape.size());
  Int longest = 0;
  for (std::size_t axis = steps.size(); axis-- > 0;) {
    const bool matters = stride_matters(layout, axis);
    steps[axis] = matters ? std::abs(layout.strides[axis]) : longest;
    longest = std::max(longest, steps[axis]);
    if (!matters || steps[axis] != 0) axes.push_back({axis, 1});
  }
  std::ranges::stable_sort(axes, {}, [&](const Nesting& each) { return steps[each.axis]; });
  std::uint64_t span = 1;
  for (auto& [axis, packing] : axes) {
    if (!stride_matters(layout, axis)) continue;
    const auto step = static_cast<std::uint64_t>(steps[axis]);
    packing = step == span ? layout.strides[axis] / steps[axis] : 0;
    span = step * static_cast<std::uint64_t>(layout.shape[axis]);
  }
  return axes;
}

std::string stride_name(const std::string& tensor, std::size_t axis) {
  return concat(tensor, ".stride[", axis, ']');
}

class Assumptions {
 public:
  Assumptions(const Op& op, const Call& call, const std::vector<OpenSize>& open)
      : call_(call),
        sizes_{.open = open, .arithmetic = call.arithmetic, .overwrites = call.overwrites} {
    if (!open.empty()) declare_parameters(sizes_of(op, call));
    for (const auto& [name, number] : call.integers) {
      sizes_.integers.emplace(name, value_of(name, number));
    }
    for (std::size_t axis = 0; axis < call.leading.size(); ++axis) {
      sizes_.leading.push_back(value_of(leading_name(axis), call.leading[axis]));
    }
    sizes_.inputs = describe(Buffer::Role::kInput, op.inputs, call.inputs);
    sizes_.outputs = describe(Buffer::Role::kOutput, op.outputs, call.outputs);
    // Equal addresses show that a thread overwrites only what it has read itself.
    for (const auto& [output, input] : call.overwrites) {
      Buffer same = *sizes_.outputs[output];
      if (same.shape == sizes_.inputs[input]->shape) same.strides = sizes_.inputs[input]->strides;
      sizes_.outputs[output] = std::make_shared<const Buffer>(std::move(same));
    }
  }

  Sizes sizes() && { return std::move(sizes_); }

 private:
  void declare_parameters(const std::vector<CallSize>& all) {
    for (const OpenSize& size : sizes_.open) {
      const auto actual = std::ranges::find(all, size.name, &CallSize::name);
      ensure(actual != all.end(), "an open size is one of its call's");
      // Counting in multiples of the divisor lets linear arithmetic see it.
      const Int typical = size.typical.value_or(actual->value) / size.divisor;
      const Value multiples({.kind = Kind::kParameter,
                             .type = Type::kInt,
                             .parameter = static_cast<int>(sizes_.places.size()),
                             .typical = typical,
                             .bounds = {size.smallest / size.divisor, size.largest / size.divisor},
                             .label = size.name});
      parameters_.emplace(size.name, multiples * int_value(size.divisor));
      sizes_.places.push_back(actual->place);
      sizes_.typical.push_back(typical);
    }
  }

  [[nodiscard]] Value value_of(const std::string& name, Int actual) const {
    const auto parameter = parameters_.find(name);
    return parameter != parameters_.end() ? parameter->second : int_value(actual);
  }

  [[nodiscard]] Values shape_of(const std::vector<Expr>& declared, const Layout& layout) const {
    const std::size_t leading = layout.shape.size() - declared.size();
    Values shape;
    for (std::size_t axis = 0; axis < leading; ++axis) {
      const std::size_t joint = call_.leading.size() - leading + axis;
      const bool broadcast = layout.shape[axis] != call_.leading[joint];
      shape.push_back(broadcast ? int_value(1) : sizes_.leading[joint]);
    }
    for (const Expr& expr : declared) {
      const Value size = size_value(expr, sizes_);
      const bool usable = size.is_static() && size->bounds.low >= 1 && !size.is(Kind::kConstant);
      shape.push_back(usable ? size : int_value(layout.shape[shape.size()]));
    }
    return shape;
  }

  [[nodiscard]] Values strides_of(const std::string& tensor, const Layout& layout,
                                  const Values& shape) const {
    Values strides(shape.size(), int_value(0));
    Value span = int_value(1);
    for (const auto& [axis, packing] : nesting_of(layout)) {
      const bool backwards = packing == 0 ? layout.strides[axis] < 0 : packing < 0;
      if (packing == 0) {
        strides[axis] = value_of(stride_name(tensor, axis), layout.strides[axis]);
        span = backwards ? -strides[axis] : strides[axis];
      } else {
        strides[axis] = backwards ? -span : span;
      }
      if (layout.shape[axis] > 0) span = span * shape[axis];
    }
    return strides;
  }

  template <class Tensor>
  [[nodiscard]] std::vector<BufferRef> describe(Buffer::Role role,
                                                const std::vector<Tensor>& tensors,
                                                const std::vector<Layout>& layouts) const {
    std::vector<BufferRef> buffers;
    for (const Tensor& tensor : tensors) {
      const Layout& layout = layouts[buffers.size()];
      const Values shape = shape_of(tensor.shape, layout);
      buffers.push_back(std::make_shared<const Buffer>(
          Buffer{role, static_cast<int>(buffers.size()), tensor.name, layout.dtype, shape,
                 strides_of(tensor.name, layout, shape)}));
    }
    return buffers;
  }

  const Call& call_;
  Sizes sizes_;
  std::map<std::string, Value> parameters_;
};

/// A size is a graph that shares its parts, as when lets are inlined.
Value translate(const Expr& expr, const Sizes& sizes, std::unordered_map<Expr, Value>& done) {
  switch (expr.kind()) {
    case Expr::Kind::kLiteral:
      if (expr.type() != Type::kReal) return constant(expr.value());
      return constant(round_to(sizes.arithmetic, std::get<double>(expr.value())));
    case Expr::Kind::kVariable: {
      const Value& number = sizes.integers.at(expr.name());
      return expr.type() == Type::kBool ? !equal(number, int_value(0)) : number;
    }
    case Expr::Kind::kChoice: return equal(sizes.integers.at(expr.name()), constant(expr.value()));
    default: break;
  }
  if (const auto found = done.find(expr); found != done.end()) return found->second;
  Values operands;
  for (const Expr& operand : expr.operands()) operands.push_back(translate(operand, sizes, done));
  return done.emplace(expr, simplified(expr.prim(), operands, sizes.arithmetic)).first->second;
}

}  // namespace

std::vector<CallSize> sizes_of(const Op& op, const Call& call) {
  std::vector<CallSize> sizes;
  for (const auto& [name, value] : call.integers) {
    if (input_tested_by(name)) continue;
    const auto attribute = std::ranges::find(op.attributes, name, &Attribute::name);
    if (attribute == op.attributes.end() ||
        (attribute->type == Type::kInt && attribute->options.empty())) {
      sizes.push_back({name, {}, value});
    }
  }
  for (std::size_t axis = 0; axis < call.leading.size(); ++axis) {
    sizes.push_back({leading_name(axis), {.kind = kLeading, .axis = axis}, call.leading[axis]});
  }
  const auto add_strides = [&](SizePlace::Kind kind, const auto& tensors, const auto& layouts) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      for (const auto& [axis, packing] : nesting_of(layouts[i])) {
        if (packing != 0) continue;
        sizes.push_back(
            {stride_name(tensors[i].name, axis), {kind, i, axis}, layouts[i].strides[axis]});
      }
    }
  };
  add_strides(kInputStride, op.inputs, call.inputs);
  add_strides(kOutputStride, op.outputs, call.outputs);
  return sizes;
}

bool operator==(const Sizes& a, const Sizes& b) {
  const auto alike = [](const BufferRef& one, const BufferRef& other) {
    return one->dtype == other->dtype && one->shape == other->shape &&
           one->strides == other->strides;
  };
  // One may name its typical value, and the other leave that to its call.
  const auto same_range = [](OpenSize one, const OpenSize& other) {
    one.typical = other.typical;
    return one == other;
  };
  return std::ranges::equal(a.open, b.open, same_range) && a.typical == b.typical &&
         a.integers == b.integers && a.leading == b.leading && a.overwrites == b.overwrites &&
         std::ranges::equal(a.inputs, b.inputs, alike) &&
         std::ranges::equal(a.outputs, b.outputs, alike);
}

Sizes assume_sizes(const Op& op, const Call& call, const std::vector<OpenSize>& open) {
  return Assumptions(op, call, open).sizes();
}

Value size_value(const Expr& expr, const Sizes& sizes) {
  std::unordered_map<Expr, Value> done;
  return translate(expr, sizes, done);
}

Layout laid_out_like(const Layout& model, std::vector<Int> shape) {
  std::vector<Int> strides(shape.size());
  Int span = 1;
  for (const auto& [axis, packing] : nesting_of(model)) {
    strides[axis] = packing == 0 ? model.strides[axis] : packing * span;
    if (__builtin_mul_overflow(std::abs(strides[axis]), std::max<Int>(shape[axis], 1), &span))
      throw std::overflow_error("tensor too large");
  }
  return {model.dtype, std::move(shape), std::move(strides)};
}

}  // namespace og
