#include "capi/signature.h"

#include <algorithm>

#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/overloaded.h"

namespace og::capi {
namespace {

static_assert(static_cast<og_type>(Type::kBool) == OG_TYPE_BOOL &&
              static_cast<og_type>(Type::kInt) == OG_TYPE_INT &&
              static_cast<og_type>(Type::kReal) == OG_TYPE_REAL);

/// Functions can make an extent exponentially long, but nobody writes one like that.
constexpr std::size_t kLongestExtent = 1 << 16;

og_type c_type_of(const Attribute& attribute) {
  return attribute.options.empty() ? static_cast<og_type>(attribute.type) : OG_TYPE_CHOICE;
}

og_value default_of(const Attribute& attribute) {
  og_value value = {.type = c_type_of(attribute)};
  match(
      *attribute.fallback, [&](double real) { value.real = real; },
      [&](auto integer) { value.integer = integer; });
  if (value.type == OG_TYPE_CHOICE) value.choice = attribute.options.at(value.integer).c_str();
  return value;
}

/// The input whose whole shape the output has, or -1.
int shape_model_of(const Op& op, const Output& output) {
  if (output.form != Output::Form::kLike && output.form != Output::Form::kSumLike) return -1;
  return static_cast<int>(model_of(op, output));
}

}  // namespace

template <class T>
const T* Signature::keep(T value) {
  auto kept = std::make_shared<const T>(std::move(value));
  kept_.push_back(kept);
  return kept.get();
}

/// An array of the pointers `describe(0)`, `describe(1)` and so on.
template <class Describe>
auto Signature::keep_each(std::size_t count, const Describe& describe) {
  std::vector<decltype(describe(0))> pointers;
  for (std::size_t i = 0; i < count; ++i) pointers.push_back(describe(i));
  return keep(std::move(pointers))->data();
}

Signature::Signature(const Definition& definition) {
  const Op& op = definition.op;
  const std::vector<SizeSource>& sizes = *keep(size_sources(op));
  view_.name = op.name.c_str();
  const Recipe& recipe = definition.recipe;
  view_.comment =
      keep(recipe.is_derived() ? "" : comment_above(recipe.source, recipe.name))->c_str();
  view_.input_count = op.inputs.size();
  view_.inputs = keep_each(op.inputs.size(), [&](std::size_t i) {
    const Input& input = op.inputs[i];
    return keep(og_input_info{.name = input.name.c_str(),
                              .type = static_cast<og_type>(input.type),
                              .is_mapped = input.mapped,
                              .is_read = definition.reads[i],
                              .rank = input.shape.size(),
                              .is_optional = input.optional,
                              .is_kept = input.is_residual});
  });
  view_.output_count = op.outputs.size();
  view_.outputs = keep_each(op.outputs.size(),
                            [&](std::size_t i) { return keep(describe(op, op.outputs[i])); });
  view_.attribute_count = op.attributes.size();
  view_.attributes = keep_each(op.attributes.size(),
                               [&](std::size_t i) { return keep(describe(op.attributes[i])); });
  view_.size_count = sizes.size();
  view_.sizes = keep_each(sizes.size(), [&](std::size_t i) {
    const auto& [size, input, axis, excess] = sizes[i];
    return keep(og_size_info{size.c_str(), input, axis, excess});
  });
}

og_output_info Signature::describe(const Op& op, const Output& output) {
  const auto extent = [&](std::size_t axis) {
    return keep(print(output.shape[axis], op, kLongestExtent))->c_str();
  };
  const std::optional<std::size_t> format_model = format_source(op, output);
  return {.name = output.name.c_str(),
          .type = static_cast<og_type>(output.type),
          .like = shape_model_of(op, output),
          .is_mapped = output.form == Output::Form::kMapped,
          .rank = output.shape.size(),
          .extents = keep_each(output.shape.size(), extent),
          .dtype_of = format_model ? static_cast<int>(*format_model) : -1,
          .dtype = output.format ? static_cast<int>(*output.format) : -1,
          .order_of = output.like ? static_cast<int>(model_of(op, output)) : -1,
          .updates = output.updates ? static_cast<int>(model_of(op, output)) : -1};
}

og_attribute_info Signature::describe(const Attribute& attribute) {
  const std::string tuple(tuple_of(attribute.name));
  const auto choice = [&](std::size_t i) { return attribute.options[i].c_str(); };
  return {.name = attribute.name.c_str(),
          .type = c_type_of(attribute),
          .default_value = attribute.fallback ? keep(default_of(attribute)) : nullptr,
          .choice_count = attribute.options.size(),
          .choices = keep_each(attribute.options.size(), choice),
          .tuple = tuple.empty() ? nullptr : keep(tuple)->c_str()};
}

}  // namespace og::capi
