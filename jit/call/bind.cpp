#include "jit/call/bind.h"

#include <algorithm>
#include <stdexcept>

#include "jit/call/layout.h"
#include "jit/ir/limits.h"
#include "jit/ir/names.h"
#include "jit/ir/presence.h"
#include "jit/ir/print/print.h"
#include "jit/ir/signature.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/ir/static_value.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;
using Shape = std::vector<Int>;

/// "x[..., N, 8]".
std::string declaration(const Input& input) {
  const std::string sizes = join(input.shape, ", ", [](const Expr& size) { return print(size); });
  const char* dots = sizes.empty() ? "..." : "..., ";
  return concat(input.name, '[', input.mapped ? dots : "", sizes, ']');
}

std::string_view formats_of(Type type) {
  if (type == Type::kReal) return "real (f16, bf16, f32 or f64)";
  return type == Type::kInt ? "of an integer type" : "bool";
}

/// In the arithmetic of the body, whose loops over this size must agree with it.
StaticValue value_in(const Call& call, const Expr& expr) {
  const auto lookup = [&](const std::string& name) {
    const auto found = call.integers.find(name);
    return found == call.integers.end() ? std::optional<Scalar>{} : found->second;
  };
  return static_value(expr, lookup, call.arithmetic);
}

class Binder {
 public:
  Binder(const Op& op, std::vector<Layout> inputs) : op_(op), sources_(size_sources(op)) {
    call_.inputs = std::move(inputs);
    if (std::ranges::count(op.outputs, DType::kF64, &Output::format) > 0)
      call_.arithmetic = DType::kF64;
  }

  Call bind(const Attributes& attributes, const std::vector<OutputChoice>& choices) && {
    check_count("inputs", op_.inputs, call_.inputs.size());
    if (!choices.empty()) check_count("outputs", op_.outputs, choices.size());
    call_.integers = integer_attributes(op_, attributes);
    for (std::size_t input = 0; input < op_.inputs.size(); ++input) admit(input);
    for (const Input& input : op_.inputs) {
      if (input.optional) call_.integers.emplace(presence_of(input.name).name(), 1);
    }
    for (const SizeSource& source : sources_) bind_size(source);
    // A requirement is read in terms of the names, and may be what makes the other sizes mean
    // something.
    check_sizes([](const Expr& size) { return size.kind() == Expr::Kind::kVariable; });
    check_integer_requirements(op_, call_);
    check_sizes([](const Expr& size) { return size.kind() != Expr::Kind::kVariable; });
    broadcast();
    for (std::size_t output = 0; output < op_.outputs.size(); ++output) {
      const OutputChoice choice = choices.empty() ? OutputChoice{} : choices[output];
      call_.outputs.push_back(choice.overwrites ? overwriting(output, *choice.overwrites, choice)
                                                : layout_of(op_.outputs[output], choice));
    }
    check_body();
    return std::move(call_);
  }

  Call bind_types(const Attributes& attributes) && {
    check_count("inputs", op_.inputs, call_.inputs.size());
    call_.integers = integer_attributes(op_, attributes);
    for (std::size_t input = 0; input < op_.inputs.size(); ++input) {
      admit_type_and_rank(input, [](const Shape& shape) { return concat("has ", shape.size()); });
    }
    for (const Output& output : op_.outputs) call_.outputs.push_back({natural_format(output)});
    return std::move(call_);
  }

 private:
  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    throw ArgumentError(concat(op_.name, ": ", pieces...));
  }

  template <class Tensor>
  void check_count(const char* what, const std::vector<Tensor>& wanted, std::size_t given) const {
    if (given == wanted.size()) return;
    refuse("the number of ", what, " must be ", wanted.size(), " (",
           join(wanted, ", ", &Tensor::name), "), but got ", given);
  }

  /// Whether every offset into the tensor, dense or as strided, fits an int64.
  void check_fits(std::string_view name, DType dtype, const Shape& shape,
                  const Shape* strides = nullptr) const {
    try {
      footprint(row_major(dtype, shape));
      if (strides != nullptr) footprint({dtype, shape, *strides});
    } catch (const std::overflow_error&) {
      refuse(name, " is too large to address, with shape ", show_shape(shape),
             strides != nullptr ? " and strides " + show_shape(*strides) : "");
    }
  }

  void check_rank(const std::string& name, std::size_t rank) const {
    if (rank > kMaxRank)
      refuse(name, " may have at most ", kMaxRank, " dimensions, but has ", rank);
  }

  void check_strides(const std::string& name, const Layout& layout) const {
    if (layout.strides.size() != layout.shape.size()) {
      refuse(name, " needs a stride for each axis of its shape ", show_shape(layout.shape),
             ", but got ", show_shape(layout.strides));
    }
    check_fits(name, layout.dtype, layout.shape, &layout.strides);
  }

  /// `describe` ends the message about a wrong rank.
  void admit_type_and_rank(std::size_t which, std::string (*describe)(const Shape&)) {
    const Input& input = op_.inputs[which];
    const Layout& layout = call_.inputs[which];
    if (type_of(layout.dtype) != input.type) {
      refuse(input.name, " must be ", formats_of(input.type), ", but got ", name_of(layout.dtype));
    }
    check_rank(input.name, layout.shape.size());
    const std::size_t rank = input.shape.size();
    if (input.mapped ? layout.shape.size() < rank : layout.shape.size() != rank) {
      refuse(declaration(input), " must have ", input.mapped ? "at least " : "", rank,
             rank == 1 ? " dimension" : " dimensions", ", but ", describe(layout.shape));
    }
    if (layout.dtype == DType::kF64) call_.arithmetic = DType::kF64;
  }

  void admit(std::size_t which) {
    admit_type_and_rank(which, [](const Shape& shape) { return "got shape " + show_shape(shape); });
    const Input& input = op_.inputs[which];
    const Layout& layout = call_.inputs[which];
    if (std::ranges::any_of(layout.shape, [](Int extent) { return extent < 0; })) {
      refuse(input.name, " cannot have a negative size, but got shape ", show_shape(layout.shape));
    }
    check_strides(input.name, layout);
  }

  [[nodiscard]] std::span<const Int> leading_of(std::size_t input) const {
    const Shape& shape = call_.inputs[input].shape;
    return std::span(shape).first(shape.size() - op_.inputs[input].shape.size());
  }

  [[nodiscard]] Int extent_of(std::size_t input, std::size_t axis) const {
    return call_.inputs[input].shape[leading_of(input).size() + axis];
  }

  [[noreturn]] void refuse_extent(std::size_t input, std::size_t axis,
                                  const std::string& wanted) const {
    refuse("axis ", leading_of(input).size() + axis, " of ", declaration(op_.inputs[input]),
           " must be ", wanted, ", but got shape ", show_shape(call_.inputs[input].shape));
  }

  void bind_size(const SizeSource& source) {
    Int size = 0;
    if (__builtin_sub_overflow(extent_of(source.input, source.axis), source.excess, &size) ||
        size < 0) {
      refuse_extent(source.input, source.axis, concat("at least ", source.excess));
    }
    call_.integers.emplace(source.size, size);
  }

  [[nodiscard]] Int size_of(std::string_view tensor, const Expr& size,
                            bool may_wrap = false) const {
    const auto [value, wrapped] = value_in(call_, size);
    if (!value) throw InternalError("a size depends on more than sizes and attributes");
    if (wrapped && !may_wrap)
      refuse("the size ", print(size, op_), " of ", tensor, " does not fit 64 bits");
    const Int extent = std::get<Int>(*value);
    if (extent < 0) {
      refuse("the size ", print(size, op_), " of ", tensor, " cannot be negative, but is ", extent);
    }
    return extent;
  }

  /// "N = 2 (as in x)", "N + 1 = 3" or "8".
  [[nodiscard]] std::string explained(const Expr& size, Int value) const {
    if (size.kind() == Expr::Kind::kLiteral) return std::to_string(value);
    const auto source = std::ranges::find(sources_, size.name(), &SizeSource::size);
    return concat(
        print(size, op_), " = ", value,
        source == sources_.end() ? "" : concat(" (as in ", op_.inputs[source->input].name, ')'));
  }

  void check_sizes(bool (*chosen)(const Expr&)) const {
    for (std::size_t which = 0; which < op_.inputs.size(); ++which) {
      const Input& input = op_.inputs[which];
      for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
        const Expr& size = input.shape[axis];
        if (!chosen(size)) continue;
        const Int wanted = size_of(input.name, size);
        if (extent_of(which, axis) != wanted) refuse_extent(which, axis, explained(size, wanted));
      }
    }
  }

  void broadcast() {
    for (std::size_t input = 0; input < op_.inputs.size(); ++input) {
      const std::span<const Int> own = leading_of(input);
      Shape joint = call_.leading;
      if (own.size() > joint.size()) joint.insert(joint.begin(), own.size() - joint.size(), 1);
      const std::span<Int> aligned = std::span(joint).last(own.size());
      for (std::size_t axis = 0; axis < own.size(); ++axis) {
        if (aligned[axis] == 1) aligned[axis] = own[axis];
        if (own[axis] == 1 || own[axis] == aligned[axis]) continue;
        refuse("the leading dimensions of ", declaration(op_.inputs[input]),
               " must broadcast with ", show_shape(call_.leading),
               ", those of the inputs before it, but are ", show_shape(own));
      }
      call_.leading = std::move(joint);
    }
    check_fits("the broadcast of the inputs", DType::kBool, call_.leading);
  }

  [[nodiscard]] DType natural_format(const Output& output) const {
    if (output.format) return *output.format;
    if (const auto source = format_source(op_, output)) return call_.inputs[*source].dtype;
    if (output.type == Type::kReal) return call_.arithmetic;
    return output.type == Type::kInt ? DType::kI64 : DType::kBool;
  }

  [[nodiscard]] DType format_of(const Output& output, const OutputChoice& choice) const {
    const DType natural = natural_format(output);
    const DType dtype = choice.dtype.value_or(natural);
    if (checks_its_values(output) && dtype != natural) {
      refuse("output ", output.name, " must be ", name_of(natural), ", but got ", name_of(dtype));
    }
    const bool is_int = output.type == Type::kInt;
    if (is_int ? dtype != DType::kI32 && dtype != natural : type_of(dtype) != output.type) {
      refuse("output ", output.name, " must be ", is_int ? "i32 or i64" : formats_of(output.type),
             ", but got ", name_of(dtype));
    }
    return dtype;
  }

  [[nodiscard]] Layout natural_layout(const Output& output, DType dtype) const {
    if (output.form == Output::Form::kOwn || output.form == Output::Form::kMapped) {
      Shape shape = output.form == Output::Form::kMapped ? call_.leading : Shape{};
      for (const Expr& size : output.shape) shape.push_back(size_of(output.name, size));
      check_rank(output.name, shape.size());
      check_fits(output.name, dtype, shape);
      const Layout* model = output.like ? &call_.inputs[model_of(op_, output)] : nullptr;
      return model != nullptr && model->shape.size() == shape.size()
                 ? ordered_like(dtype, std::move(shape), *model)
                 : row_major(dtype, std::move(shape));
    }
    const std::size_t model = model_of(op_, output);
    const Input& input = op_.inputs[model];
    if (output.form == Output::Form::kLike && input.mapped &&
        !std::ranges::equal(leading_of(model), call_.leading)) {
      refuse("output ", output.name, " is like ", input.name, ", so the leading dimensions of ",
             input.name, " must be all of ", show_shape(call_.leading), ", but are ",
             show_shape(leading_of(model)));
    }
    check_fits(output.name, dtype, call_.inputs[model].shape);
    return ordered_like(dtype, call_.inputs[model].shape, call_.inputs[model]);
  }

  [[nodiscard]] Layout layout_of(const Output& output, const OutputChoice& choice) const {
    Layout layout = natural_layout(output, format_of(output, choice));
    if (choice.shape && *choice.shape != layout.shape) {
      refuse("output ", output.name, " must have shape ", show_shape(layout.shape), ", but got ",
             show_shape(*choice.shape));
    }
    if (!choice.strides) return layout;
    layout.strides = *choice.strides;
    check_strides(output.name, layout);
    if (footprint(layout).begin < 0 || may_overlap_itself(layout)) {
      refuse("the strides of output ", output.name,
             " must be positive and keep its elements apart, but got ", show_shape(layout.strides),
             " for shape ", show_shape(layout.shape));
    }
    return layout;
  }

  Layout overwriting(std::size_t output, std::size_t input, const OutputChoice& choice) {
    const std::string& name = op_.outputs[output].name;
    if (input >= op_.inputs.size())
      refuse("output ", name, " cannot overwrite input ", input, ", since there is none");
    const Layout& own = call_.inputs[input];
    bool agrees = choice.dtype.value_or(own.dtype) == own.dtype &&
                  choice.shape.value_or(own.shape) == own.shape;
    for (std::size_t axis = 0; agrees && choice.strides && axis < own.shape.size(); ++axis)
      agrees = !stride_matters(own, axis) || choice.strides->at(axis) == own.strides[axis];
    if (!agrees) {
      refuse("output ", name, " overwrites ", op_.inputs[input].name,
             ", so it must have its type, shape and strides");
    }
    if (std::ranges::count(call_.overwrites, input, &Overwrite::input) > 0)
      refuse("two outputs overwrite ", op_.inputs[input].name);
    call_.overwrites.push_back({output, input});
    return layout_of(op_.outputs[output], {own.dtype, own.shape, own.strides});
  }

  /// In one walk, since each new size of a call pays for it.
  void check_body() const {
    std::vector<const Acc*> arrays;
    bool stops = false;
    visit_statements(op_.body, [&](const Stmt& stmt) {
      check_search(stmt);
      if (const auto* scan = std::get_if<Scan>(&stmt.node)) stops |= may_stop(*scan);
      const auto* acc = std::get_if<Acc>(&stmt.node);
      if (acc != nullptr && !acc->shape.empty()) arrays.push_back(acc);
    });
    if (!arrays.empty()) check_arrays(arrays, stops);
  }

  /// Time is not stored whole where its length comes from data, or where a scan may stop.
  void check_arrays(const std::vector<const Acc*>& arrays, bool stops) const {
    const std::unordered_set<std::string> open = open_accumulators(op_.body);
    for (const Acc* acc : arrays) {
      Shape shape;
      for (const Expr& size : acc->shape) {
        const bool is_open = shape.empty() && open.contains(acc->name);
        // A trajectory is as long as its scan, whose bounds wrap round as any int does.
        shape.push_back(is_open ? 1 : size_of(stem_of(acc->name), size, /*may_wrap=*/true));
      }
      if (stops) shape.front() = 1;
      check_fits(stem_of(acc->name), DType::kF64, shape);
    }
  }

  void check_search(const Stmt& stmt) const {
    const auto* search = std::get_if<Reduce>(&stmt.node);
    if (search == nullptr || !gives_index(search->reduction)) return;
    const std::optional<Scalar> length =
        value_in(call_, search->range.end - search->range.begin).value;
    if (!length || std::get<Int>(*length) <= kMaxSearchTerms) return;
    refuse("the ", search->reduction == Reduction::kArgMax ? "argmax" : "argmin", " on line ",
           stmt.line, " may have at most ", kMaxSearchTerms, " terms, but has ",
           std::get<Int>(*length));
  }

  const Op& op_;
  std::vector<SizeSource> sources_;
  Call call_;
};

}  // namespace

Call bind_call(const Op& op, std::vector<Layout> inputs, const Attributes& attributes,
               const std::vector<OutputChoice>& choices) {
  return Binder(op, std::move(inputs)).bind(attributes, choices);
}

Call bind_types(const Op& op, std::vector<Layout> inputs, const Attributes& attributes) {
  return Binder(op, std::move(inputs)).bind_types(attributes);
}

Shape implied_shape(const Input& input, std::size_t rank, const Call& sizes) {
  Shape shape(sizes.leading.end() - static_cast<Int>(rank - input.shape.size()),
              sizes.leading.end());
  for (const Expr& size : input.shape) {
    const auto [value, wrapped] = value_in(sizes, size);
    shape.push_back(value && !wrapped ? std::max<Int>(std::get<Int>(*value), -1) : -1);
  }
  return shape;
}

Attributes attributes_of(const Op& op, const Call& call) {
  Attributes attributes;
  for (const Attribute& attribute : op.attributes) {
    const auto found = call.integers.find(attribute.name);
    if (found == call.integers.end()) continue;
    AttributeValue& value = attributes[attribute.name] = found->second;
    if (attribute.type == Type::kBool) value = found->second != 0;
    if (static_cast<std::size_t>(found->second) < attribute.options.size())
      value = attribute.options[found->second];
  }
  return attributes;
}

std::vector<OutputChoice> choices_of(const Call& call) {
  std::vector<OutputChoice> choices;
  for (const Layout& output : call.outputs)
    choices.push_back({output.dtype, output.shape, output.strides});
  for (const auto& [output, input] : call.overwrites) choices.at(output).overwrites = input;
  return choices;
}

}  // namespace og
