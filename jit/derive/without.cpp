#include "jit/derive/without.h"

#include <algorithm>

#include "jit/derive/signature.h"
#include "jit/derive/tidy/tidy.h"
#include "jit/derive/walk.h"
#include "jit/ir/presence.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// Answers each test for one of `inputs`.
void decide_presence(Op& op, const Names& inputs, bool present) {
  const auto decide = [&](const Expr& node) {
    const std::optional<std::string> tested = input_tested_by(node.name());
    if (tested && inputs.contains(*tested)) return boolean(present);
    const bool is_lost =
        !present && node.kind() == Expr::Kind::kRead && inputs.contains(node.name());
    return is_lost ? absent_value(node.type()) : node;
  };
  transform_expressions(op.body, decide);
  for (Requirement& requirement : op.requirements) {
    requirement.condition = transform(requirement.condition, decide);
  }
}

}  // namespace

Op without(const Op& op, const std::vector<std::string>& absent) {
  const std::string argument = concat("without of ", op.name, ": absent");
  for (const Input& input : inputs_named(op, absent, argument)) {
    if (!input.optional) {
      throw ArgumentError(concat(argument, " names '", input.name, "', which is not optional"));
    }
  }
  const Names names(absent.begin(), absent.end());
  Op result = op;
  std::erase_if(result.inputs, [&](const Input& input) { return names.contains(input.name); });
  decide_presence(result, names, false);
  return tidy(std::move(result));
}

Op requiring(Op op, const std::vector<Input>& inputs) {
  Names names;
  for (const Input& input : inputs) {
    if (input.optional) names.insert(input.name);
  }
  if (names.empty()) return op;
  for (Input& input : op.inputs) input.optional &= !names.contains(input.name);
  decide_presence(op, names, true);
  return op;
}

}  // namespace og
