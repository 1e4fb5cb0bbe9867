#include "jit/ir/expr.h"

#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "jit/ir/primitives.h"
#include "jit/support/overloaded.h"

namespace og {

Expr::Expr(Node node) {
  const std::uint64_t bits = match(
      node.value, [](double value) { return std::bit_cast<std::uint64_t>(value); },
      [](auto value) { return static_cast<std::uint64_t>(value); });
  node.digest.add(static_cast<std::uint64_t>(node.kind))
      .add(static_cast<std::uint64_t>(node.type))
      .add(static_cast<std::uint64_t>(node.prim))
      .add(bits)
      .add(node.name);
  for (const Expr& operand : node.operands) node.digest.add(operand.digest());
  node_ = std::make_shared<const Node>(std::move(node));
}

Expr Expr::literal(Scalar value) {
  return Expr(Node{.kind = Kind::kLiteral, .type = type_of(value), .value = value});
}

Expr Expr::variable(std::string name, Type type) {
  return Expr(Node{.kind = Kind::kVariable, .type = type, .name = std::move(name)});
}

Expr Expr::choice(std::string attribute, std::int64_t option) {
  return Expr(Node{
      .kind = Kind::kChoice, .type = Type::kBool, .value = option, .name = std::move(attribute)});
}

Expr Expr::read(std::string tensor, Type type, std::vector<Expr> indices) {
  return Expr(Node{.kind = Kind::kRead,
                   .type = type,
                   .name = std::move(tensor),
                   .operands = std::move(indices)});
}

Expr Expr::apply(Prim prim, std::vector<Expr> operands) {
  std::vector<Type> types;
  types.reserve(operands.size());
  for (const Expr& operand : operands) types.push_back(operand.type());
  return Expr(Node{.kind = Kind::kApply,
                   .type = result_type(prim, types),
                   .prim = prim,
                   .operands = std::move(operands)});
}

Expr Expr::with_operands(std::vector<Expr> operands) const {
  if (operands == this->operands()) return *this;
  return kind() == Kind::kRead ? read(name(), type(), std::move(operands))
                               : apply(prim(), std::move(operands));
}

void visit(const Expr& root, const std::function<void(const Expr&)>& see) {
  std::unordered_set<Expr> seen;
  const auto walk = [&](const auto& self, const Expr& expr) -> void {
    if (!seen.insert(expr).second) return;
    for (const Expr& operand : expr.operands()) self(self, operand);
    see(expr);
  };
  walk(walk, root);
}

Expr transform(const Expr& root, const std::function<Expr(const Expr&)>& change) {
  std::unordered_map<Expr, Expr> changed;
  visit(root, [&](const Expr& expr) {
    std::vector<Expr> operands;
    operands.reserve(expr.operands().size());
    for (const Expr& operand : expr.operands()) operands.push_back(changed.at(operand));
    changed.emplace(expr, change(expr.with_operands(std::move(operands))));
  });
  return changed.at(root);
}

}  // namespace og
