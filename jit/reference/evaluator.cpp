#include "jit/reference/evaluator.h"

#include <array>

#include "jit/ir/access.h"
#include "jit/ir/names.h"
#include "jit/ir/primitives.h"
#include "jit/reference/element.h"
#include "jit/support/error.h"

namespace og {
namespace {

template <class Meaning>
Meaning* declared(std::unordered_map<std::string, Meaning>& meanings, const std::string& name) {
  const auto found = meanings.find(name);
  if (found == meanings.end()) throw InternalError(concat(name, " is used but not declared"));
  return &found->second;
}

}  // namespace

TensorView* Evaluator::declare_tensor(const std::string& name) {
  TensorView* view = &tensors_[name];
  view->name = stem_of(name);
  return view;
}

TensorView* Evaluator::tensor(const std::string& name) { return declared(tensors_, name); }

Evaluator::Node* Evaluator::resolve(const Expr& expr) {
  if (const auto found = nodes_.find(expr); found != nodes_.end()) return &found->second;
  Node node{.expr = expr, .operands = resolve(expr.operands())};
  if (expr.kind() == Expr::Kind::kVariable || expr.kind() == Expr::Kind::kChoice) {
    node.variable = declared(variables_, expr.name());
  } else if (expr.kind() == Expr::Kind::kRead) {
    TensorView* view = tensor(expr.name());
    view->is_read = true;
    node.tensor = view;
  }
  return &nodes_.emplace(expr, std::move(node)).first->second;
}

std::vector<Evaluator::Node*> Evaluator::resolve(const std::vector<Expr>& exprs) {
  std::vector<Node*> nodes;
  nodes.reserve(exprs.size());
  for (const Expr& expr : exprs) nodes.push_back(resolve(expr));
  return nodes;
}

Scalar Evaluator::value_of(Node* node, int line) {
  begin_evaluation(line);
  return value(node);
}

std::int64_t Evaluator::offset_of(const TensorView& tensor, std::span<Node* const> indices,
                                  int line) {
  begin_evaluation(line);
  return offset(tensor, indices);
}

void Evaluator::begin_evaluation(int line) {
  ++evaluation_;
  line_ = line;
}

const Scalar& Evaluator::value(Node* node) {
  if (node->evaluated_in != evaluation_) {
    node->value = compute(*node);
    node->evaluated_in = evaluation_;
  }
  return node->value;
}

Scalar Evaluator::compute(const Node& node) {
  switch (node.expr.kind()) {
    case Expr::Kind::kLiteral: return rounded(node.expr.value());
    case Expr::Kind::kVariable:
      if (watch) watch->note_use(node.variable);
      return rounded(*node.variable);
    case Expr::Kind::kChoice: return *node.variable == node.expr.value();
    case Expr::Kind::kRead: {
      const TensorView& view = *node.tensor;
      const std::int64_t bytes = offset(view, node.operands);
      constexpr std::array<std::byte, sizeof(double)> kZero{};
      const bool unwritten = view.grows && bytes >= std::ssize(view.sums);
      const Scalar element = load_element(view.dtype, unwritten ? kZero.data() : view.data + bytes);
      return view.base == 0
                 ? rounded(element)
                 : evaluate(Prim::kSub, std::array{element, Scalar(view.base)}, arithmetic_);
    }
    case Expr::Kind::kApply: return apply(node.expr.prim(), node.operands);
  }
  throw InternalError("unknown kind of expression");
}

Scalar Evaluator::apply(Prim prim, std::span<Node* const> operands) {
  const Scalar& first = value(operands.front());
  if (prim == Prim::kSelect) return value(operands[std::get<bool>(first) ? 1 : 2]);
  if (prim == Prim::kAnd && !std::get<bool>(first)) return false;
  if (prim == Prim::kOr && std::get<bool>(first)) return true;
  const std::array values{first, value(operands.back())};
  const auto given = std::span(values).first(operands.size());
  const Scalar result = evaluate(prim, given, arithmetic_);
  if (watch) watch->note_operation(prim, given, result, line_);
  return result;
}

std::int64_t Evaluator::offset(const TensorView& tensor, std::span<Node* const> indices) {
  ensure(indices.size() == tensor.shape.size(), "an access has an index for each axis");
  std::int64_t bytes = tensor.origin;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const auto index = std::get<std::int64_t>(value(indices[axis]));
    if (index < 0 || index >= tensor.shape[axis]) {
      const AccessSite site{op_, tensor.name, line_, static_cast<int>(axis)};
      throw RangeError(out_of_range_message(site, index, tensor.shape[axis]));
    }
    bytes += index * tensor.strides[axis];
  }
  return bytes;
}

Scalar Evaluator::rounded(const Scalar& value) const {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? round_to(arithmetic_, *number) : value;
}

}  // namespace og
