#include "jit/derive/signature.h"

#include <algorithm>

#include "jit/ir/signature.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// `kind` is "input" or "output".
template <class Tensor>
std::vector<Tensor> named(const std::vector<Tensor>& tensors, std::string_view kind,
                          const std::vector<std::string>& names, std::string_view argument) {
  const std::string choices =
      tensors.empty() ? "the op has none"
                      : concat("the ", kind, "s are ", join(tensors, ", ", &Tensor::name));
  if (names.empty()) throw ArgumentError(concat(argument, " names no ", kind, "; ", choices));
  std::vector<Tensor> selected;
  Names seen;
  for (const std::string& name : names) {
    const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
    if (tensor == tensors.end()) {
      throw ArgumentError(
          concat(argument, " names '", name, "', which is not an ", kind, "; ", choices));
    }
    if (!seen.insert(name).second)
      throw ArgumentError(concat(argument, " names '", name, "' twice"));
    selected.push_back(*tensor);
  }
  return selected;
}

}  // namespace

std::vector<Input> inputs_named(const Op& op, const std::vector<std::string>& names,
                                std::string_view argument) {
  return named(op.inputs, "input", names, argument);
}

std::vector<Output> outputs_named(const Op& op, const std::vector<std::string>& names,
                                  std::string_view argument) {
  return named(op.outputs, "output", names, argument);
}

Names size_names(const Op& op) {
  Names names;
  for (const Input& input : op.inputs) {
    for (const Expr& size : input.shape) collect_names(size, names);
  }
  for (const Attribute& attribute : op.attributes) names.erase(attribute.name);
  return names;
}

Names signature_names(const Op& op) {
  Names names = size_names(op);
  for (const Attribute& attribute : op.attributes)
    names.insert({attribute.name, std::string(tuple_of(attribute.name))});
  names.erase("");
  for (const Input& input : op.inputs) names.insert(input.name);
  for (const Output& output : op.outputs) names.insert(output.name);
  return names;
}

std::string claim_name(std::string wanted, Names& taken) {
  while (!taken.insert(wanted).second) wanted += '_';
  return wanted;
}

NameSupply supply_avoiding(const Names& taken) {
  NameSupply names;
  for (const std::string& name : taken) names.reserve(name);
  return names;
}

bool is_mapped(const Op& op, const Output& output) {
  if (output.form == Output::Form::kOwn) return false;
  return output.form == Output::Form::kMapped ||
         std::ranges::any_of(op.inputs, [&](const Input& input) {
           return input.name == output.like && input.mapped;
         });
}

}  // namespace og
