#include "jit/derive/value_and_grad.h"

#include "jit/derive/rename.h"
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

  // The gradient takes the int and bool outputs under their own names, so now it reads those.
  Op both = requiring(op, inputs_named(op, wrt, "wrt"));
  both.name += "_value_and_grad";
  both.outputs.insert(both.outputs.end(), gradient.outputs.begin(), gradient.outputs.end());
  NameSupply names = supply_avoiding(signature_names(both));
  both.body = rename_locals(std::move(both.body), names);
  extend(both.body, rename_locals(std::move(gradient.body), names));
  return both;
}

}  // namespace og
