#include "jit/ir/signature.h"

#include <algorithm>
#include <unordered_set>

#include "jit/ir/statements.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;

/// The name and the constant of `name + constant`, `constant + name` or `name - constant`.
std::optional<std::pair<std::string, Int>> as_shifted_name(const Expr& size) {
  if (!size.is(Prim::kAdd) && !size.is(Prim::kSub)) return std::nullopt;
  const bool swapped = size.is(Prim::kAdd) && size.operand(0).kind() == Expr::Kind::kLiteral;
  const Expr& name = size.operand(swapped ? 1 : 0);
  const Expr& constant = size.operand(swapped ? 0 : 1);
  if (name.kind() != Expr::Kind::kVariable || constant.kind() != Expr::Kind::kLiteral) {
    return std::nullopt;
  }
  const auto bits = static_cast<std::uint64_t>(std::get<Int>(constant.value()));
  return std::pair{name.name(), static_cast<Int>(size.is(Prim::kAdd) ? bits : -bits)};
}

std::optional<std::pair<std::string, Int>> as_bare_name(const Expr& size) {
  if (size.kind() != Expr::Kind::kVariable) return std::nullopt;
  return std::pair{size.name(), Int{0}};
}

}  // namespace

std::vector<SizeSource> size_sources(const Op& op) {
  std::vector<SizeSource> sources;
  const auto is_bound = [&](const std::string& name) {
    return std::ranges::count(sources, name, &SizeSource::size) > 0 ||
           std::ranges::count(op.attributes, name, &Attribute::name) > 0;
  };
  for (const auto recognise : {as_bare_name, as_shifted_name}) {
    for (std::size_t input = 0; input < op.inputs.size(); ++input) {
      const std::vector<Expr>& shape = op.inputs[input].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const auto use = recognise(shape[axis]);
        if (use && !is_bound(use->first)) sources.push_back({use->first, input, axis, use->second});
      }
    }
  }
  return sources;
}

std::optional<std::size_t> format_source(const Op& op, const Output& output) {
  const bool is_scalar = output.form == Output::Form::kOwn && output.shape.empty();
  if (output.updates) return model_of(op, output);
  if (output.type != Type::kReal || output.wide || output.format || (is_scalar && !output.like))
    return std::nullopt;
  const auto source = output.like ? std::ranges::find(op.inputs, *output.like, &Input::name)
                                  : std::ranges::find(op.inputs, Type::kReal, &Input::type);
  if (source == op.inputs.end()) return std::nullopt;
  return source - op.inputs.begin();
}

std::size_t model_of(const Op& op, const Output& output) {
  return std::ranges::find(op.inputs, output.like, &Input::name) - op.inputs.begin();
}

std::string member_name(std::string_view tuple, std::size_t member) {
  return concat(tuple, '[', member, ']');
}

std::string_view tuple_of(std::string_view name) {
  return name.ends_with(']') ? name.substr(0, name.find('[')) : std::string_view();
}

std::size_t count_members(const Op& op, std::string_view tuple) {
  return std::ranges::count(op.attributes, tuple,
                            [](const Attribute& attribute) { return tuple_of(attribute.name); });
}

std::vector<bool> inputs_read(const Op& op) {
  std::unordered_set<std::string> tensors;
  for (const Output& output : op.outputs) {
    if (output.updates) tensors.insert(op.inputs[model_of(op, output)].name);
  }
  visit_statements(op.body, [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt)) {
      visit(root, [&](const Expr& expr) {
        if (expr.kind() == Expr::Kind::kRead) tensors.insert(expr.name());
      });
    }
  });
  std::vector<bool> read;
  read.reserve(op.inputs.size());
  for (const Input& input : op.inputs) read.push_back(tensors.contains(input.name));
  return read;
}

}  // namespace og
