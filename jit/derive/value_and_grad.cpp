#include "jit/derive/value_and_grad.h"

#include "jit/derive/followed_by.h"
#include "jit/derive/signature.h"
#include "jit/derive/tidy/tidy.h"
#include "jit/derive/vjp.h"
#include "jit/derive/walk.h"
#include "jit/derive/without.h"

namespace og {

Op value_and_grad(const Op& op, const std::vector<std::string>& wrt) {
  Op gradient = vjp(op, wrt);
  Names cotangents;
  for (const Input& input : std::span(gradient.inputs).subspan(op.inputs.size())) {
    if (input.type == Type::kReal) cotangents.insert(input.name);
  }
  transform_expressions(gradient.body, [&](const Expr& node) {
    return node.kind() == Expr::Kind::kRead && cotangents.contains(node.name()) ? real(1) : node;
  });
  gradient = tidy(std::move(gradient));

  Op value = requiring(op, inputs_named(op, wrt, "wrt"));
  value.name += "_value_and_grad";
  return followed_by(std::move(value), gradient.outputs, std::move(gradient.body));
}

}  // namespace og
