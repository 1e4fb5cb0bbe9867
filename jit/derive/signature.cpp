#include "jit/derive/signature.h"

#include <algorithm>

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {

std::vector<Input> select_inputs(const Op& op, const std::vector<std::string>& names,
                                 std::string_view argument) {
  const std::string choices = op.inputs.empty()
                                  ? "the op has none"
                                  : concat("the inputs are ", join(op.inputs, ", ", &Input::name));
  if (names.empty()) throw ArgumentError(concat(argument, " names no input; ", choices));
  std::vector<Input> selected;
  Names seen;
  for (const std::string& name : names) {
    const auto input = std::ranges::find(op.inputs, name, &Input::name);
    if (input == op.inputs.end()) {
      throw ArgumentError(
          concat(argument, " names '", name, "', which is not an input; ", choices));
    }
    if (!seen.insert(name).second)
      throw ArgumentError(concat(argument, " names '", name, "' twice"));
    selected.push_back(*input);
  }
  return selected;
}

Names signature_names(const Op& op) {
  Names names;
  for (const Input& input : op.inputs) {
    names.insert(input.name);
    for (const Expr& size : input.shape) collect_names(size, names);
  }
  for (const Attribute& attribute : op.attributes) names.insert(attribute.name);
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
