#include "jit/derive/batch.h"

#include <algorithm>

#include "jit/derive/mirror_outputs.h"
#include "jit/derive/rename.h"
#include "jit/derive/signature.h"
#include "jit/derive/tidy/tidy.h"
#include "jit/derive/updates.h"
#include "jit/derive/walk.h"
#include "jit/derive/without.h"
#include "jit/ir/statements.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::vector<Expr> prefixed(const Expr& first, std::vector<Expr> rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

/// `output` with an axis of `size`, and with the format and leading dimensions that it had.
Output batch_output(const Op& op, Output output, const Expr& size, const Names& batched) {
  using enum Output::Form;
  if (output.type == Type::kReal && output.form == kOwn && output.shape.empty() && !output.like &&
      !output.format) {
    output.wide = true;
  }
  output.shape = prefixed(size, output.shape);
  if (!output.like || batched.contains(*output.like)) return output;

  // The input that it follows did not get the axis, so from now on it gives only the format.
  const bool mapped = is_mapped(op, output);
  if (mapped && output.form == kSumLike) {
    throw ArgumentError(concat("batch of ", op.name, ": which must name '", *output.like,
                               "', because ", output.name, " has its leading dimensions; repeat ",
                               *output.like, " along the new axis, with a stride of 0"));
  }
  output.form = mapped ? kMapped : kOwn;
  if (output.type != Type::kReal || output.format) output.like.reset();
  return output;
}

}  // namespace

Op batch(const Op& given, const std::vector<std::string>& which) {
  // Members that share an input cannot each update it.
  const bool shares_what_it_updates = std::ranges::any_of(given.outputs, [&](const Output& output) {
    return output.updates && std::ranges::count(which, output.like) == 0;
  });
  const Op op = shares_what_it_updates ? without_updates(given) : with_plain_updates(given);
  Names batched;
  const std::vector<Input> chosen =
      inputs_named(op, which, concat("batch of ", op.name, ": which"));
  for (const Input& input : chosen) batched.insert(input.name);
  Names taken = signature_names(op);
  const Expr size = Expr::variable(claim_name("B", taken), Type::kInt);

  Op result = requiring(op, chosen);
  result.name += "_batch";
  for (Input& input : result.inputs) {
    if (batched.contains(input.name)) input.shape = prefixed(size, input.shape);
  }
  for (Output& output : result.outputs) {
    output = batch_output(op, output, size, batched);
    batched.insert(output.name);
  }
  if (op.body.empty()) return result;

  NameSupply names = supply_avoiding(taken);
  Block body = mirror_outputs(rename_locals(result.body, names), op.outputs, names);
  const Expr index = Expr::variable(names.fresh("b"), Type::kInt);
  transform_expressions(body, [&](const Expr& node) {
    if (node.kind() != Expr::Kind::kRead || !batched.contains(node.name())) return node;
    return node.with_operands(prefixed(index, node.operands()));
  });
  visit_statements(body, [&](Stmt& stmt) {
    auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && batched.contains(write->target)) {
      write->indices = prefixed(index, write->indices);
    }
  });
  result.body = {{For{{index.name(), integer(0), size}, std::move(body)}, op.body.front().line}};
  return tidy(std::move(result));
}

}  // namespace og
