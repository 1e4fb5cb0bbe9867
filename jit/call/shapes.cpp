#include "jit/call/shapes.h"

#include <algorithm>
#include <unordered_map>

#include "jit/call/bind.h"
#include "jit/ir/print/print.h"
#include "jit/ir/signature.h"
#include "jit/ir/static_value.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;
using Kind = Extent::Kind;
using Node = std::size_t;

Expr operand(std::size_t which, Type type = Type::kInt) {
  return Expr::variable(std::to_string(which), type);
}

Int as_int(const Scalar& value) {
  return type_of(value) == Type::kBool ? Int{std::get<bool>(value)} : std::get<Int>(value);
}

std::optional<Kind> binary_kind(Prim prim) {
  switch (prim) {
    case Prim::kAdd: return Kind::kAdd;
    case Prim::kSub: return Kind::kSubtract;
    case Prim::kMul: return Kind::kMultiply;
    case Prim::kFloorDiv: return Kind::kFloorDivide;
    case Prim::kMod: return Kind::kModulo;
    case Prim::kMin: return Kind::kMin;
    case Prim::kMax: return Kind::kMax;
    case Prim::kLess: return Kind::kLess;
    case Prim::kEqual: return Kind::kEqual;
    case Prim::kShiftLeft: return Kind::kShiftLeft;
    case Prim::kShiftRight: return Kind::kShiftRight;
    case Prim::kBitAnd: return Kind::kBitAnd;
    case Prim::kBitOr: return Kind::kBitOr;
    case Prim::kBitXor: return Kind::kBitXor;
    default: return std::nullopt;
  }
}

/// The same in other primitives, so that a binding has fewer kinds of node to know.
std::optional<Expr> respelt(const Expr& expr) {
  const Expr& a = expr.operands().front();
  const Expr& b = expr.operands().back();
  const auto negation = [](const Expr& x) { return select(x, boolean(false), boolean(true)); };
  switch (expr.prim()) {
    case Prim::kNeg: return integer(0) - a;
    case Prim::kAbs: return Expr::apply(Prim::kMax, {a, -a});
    case Prim::kLessEqual: return negation(Expr::apply(Prim::kLess, {b, a}));
    case Prim::kNotEqual: return negation(Expr::apply(Prim::kEqual, {a, b}));
    case Prim::kNot: return negation(a);
    case Prim::kAnd: return select(a, b, boolean(false));
    case Prim::kOr: return select(a, boolean(true), b);
    case Prim::kToInt: return a;
    default: return std::nullopt;
  }
}

class Builder {
 public:
  Builder(const Op& op, Call call, const Attributes& attributes)
      : op_(op), call_(std::move(call)), attributes_(attributes), sources_(size_sources(op)) {}

  SymbolicShapes build() && {
    shapes_.op_name = op_.name;
    shapes_.arithmetic = call_.arithmetic;
    for (std::size_t i = 0; i < op_.outputs.size(); ++i) {
      shapes_.outputs.push_back({call_.outputs[i].dtype, extents_of(op_.outputs[i])});
    }
    return std::move(shapes_);
  }

 private:
  Node add(Extent extent) {
    shapes_.nodes.push_back(std::move(extent));
    return shapes_.nodes.size() - 1;
  }

  Node constant(Int value) { return add({.kind = Kind::kConstant, .constant = value}); }

  Node axis_of(std::size_t input, std::size_t axis) {
    return add({.kind = Kind::kAxis, .input = input, .axis = axis});
  }

  Node combine(Kind kind, std::vector<Node> operands, Expr meaning) {
    return add({.kind = kind, .operands = std::move(operands), .meaning = std::move(meaning)});
  }

  [[nodiscard]] std::size_t leading_rank(std::size_t input) const {
    return call_.inputs[input].shape.size() - op_.inputs[input].shape.size();
  }

  std::vector<Node> extents_of(const Output& output) {
    std::vector<Node> extents;
    if (output.form == Output::Form::kLike || output.form == Output::Form::kSumLike) {
      const std::size_t model = model_of(op_, output);
      for (std::size_t axis = 0; axis < call_.inputs[model].shape.size(); ++axis) {
        extents.push_back(axis_of(model, axis));
      }
      return extents;
    }
    if (output.form == Output::Form::kMapped) extents = leading_extents();
    for (const Expr& size : output.shape) {
      const Node node = extents.emplace_back(node_for(size));
      shapes_.nodes[node].role = concat("the size ", print(size, op_), " of ", output.name);
    }
    return extents;
  }

  std::vector<Node> leading_extents() {
    const Expr broadcast =
        select(Expr::apply(Prim::kEqual, {operand(0), integer(1)}), operand(1), operand(0));
    std::vector<Node> joint;  // From the last, which is where broadcasting aligns them.
    for (std::size_t input = 0; input < op_.inputs.size(); ++input) {
      for (std::size_t back = 0; back < leading_rank(input); ++back) {
        const Node own = axis_of(input, leading_rank(input) - 1 - back);
        if (back == joint.size()) {
          joint.push_back(own);
        } else {
          joint[back] = combine(Kind::kBroadcast, {joint[back], own}, broadcast);
        }
      }
    }
    return {joint.rbegin(), joint.rend()};
  }

  /// `expr` is an int or a bool.
  Node node_for(const Expr& expr) {
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    const Node node = new_node_for(expr);
    known_.emplace(expr, node);
    return node;
  }

  Node new_node_for(const Expr& expr) {
    switch (expr.kind()) {
      case Expr::Kind::kLiteral: return constant(as_int(expr.value()));
      case Expr::Kind::kChoice:
        return constant(Int{call_.integers.at(expr.name()) == as_int(expr.value())});
      case Expr::Kind::kVariable: return named(expr.name());
      case Expr::Kind::kApply: return applied(expr);
      case Expr::Kind::kRead: break;
    }
    throw InternalError("a size depends on more than sizes and attributes");
  }

  Node named(const std::string& name) {
    const auto source = std::ranges::find(sources_, name, &SizeSource::size);
    if (source != sources_.end()) {
      const Node axis = axis_of(source->input, leading_rank(source->input) + source->axis);
      if (source->excess == 0) return axis;
      return combine(Kind::kSubtract, {axis, constant(source->excess)}, operand(0) - operand(1));
    }
    const auto given = find_attribute(attributes_, name);
    if (given != attributes_.end() && std::holds_alternative<Int>(given->second)) {
      return add({.kind = Kind::kAttribute, .attribute = given->first});
    }
    return constant(call_.integers.at(name));
  }

  Node applied(const Expr& expr) {
    if (expr.operand(0).type() == Type::kReal) return opaque(expr);
    if (const std::optional<Expr> other = respelt(expr)) return node_for(*other);
    const auto kind = expr.is(Prim::kSelect) ? Kind::kSelect : binary_kind(expr.prim());
    std::vector<Node> nodes;
    std::vector<Expr> variables;
    for (const Expr& each : expr.operands()) {
      variables.push_back(operand(nodes.size(), each.type()));
      nodes.push_back(node_for(each));
    }
    return combine(kind.value_or(Kind::kOpaque), std::move(nodes),
                   expr.with_operands(std::move(variables)));
  }

  /// Its operands are the sizes and attributes that it names.
  Node opaque(const Expr& expr) {
    std::vector<Node> nodes;
    Expr meaning = transform(expr, [&](const Expr& part) {
      if (part.kind() != Expr::Kind::kVariable && part.kind() != Expr::Kind::kChoice) return part;
      nodes.push_back(node_for(part));
      return operand(nodes.size() - 1, part.type());
    });
    return combine(Kind::kOpaque, std::move(nodes), std::move(meaning));
  }

  const Op& op_;
  Call call_;
  const Attributes& attributes_;
  std::vector<SizeSource> sources_;
  std::unordered_map<Expr, Node> known_;
  SymbolicShapes shapes_;
};

}  // namespace

Int SymbolicShapes::evaluate(std::size_t node, std::span<const Int> operands) const {
  const Extent& extent = nodes.at(node);
  if (!extent.meaning) throw ArgumentError("a constant, an axis or an attribute has no operands");
  const auto lookup = [&](const std::string& name) -> std::optional<Scalar> {
    return operands[std::stoul(name)];
  };
  const auto [value, wrapped] = static_value(*extent.meaning, lookup, arithmetic);
  if (!value) throw InternalError("a size depends on more than sizes and attributes");
  if (wrapped) {
    throw ArgumentError(
        concat(op_name, ": ", extent.role.value_or("a size"), " does not fit 64 bits"));
  }
  const Int result = as_int(*value);
  if (extent.role && result < 0) {
    throw ArgumentError(
        concat(op_name, ": ", *extent.role, " cannot be negative, but is ", result));
  }
  return result;
}

SymbolicShapes symbolic_shapes(const Op& op, std::vector<Layout> inputs,
                               const Attributes& attributes) {
  return Builder(op, bind_types(op, std::move(inputs), attributes), attributes).build();
}

}  // namespace og
