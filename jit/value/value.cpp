#include "jit/value/value.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "jit/support/overloaded.h"
#include "jit/value/effort.h"

namespace og {
namespace {

/// The one number that a kind has beside its operands.
std::int64_t immediate_of(const Value::Node& node) {
  switch (node.kind) {
    case Kind::kParameter: return node.parameter;
    case Kind::kIndex: return node.loop;
    case Kind::kLinear: return node.offset;
    case Kind::kCheck: return node.site;
    case Kind::kRoundedSize: return static_cast<std::int64_t>(node.arithmetic);
    case Kind::kUnknown: return node.bounds.low;
    default: return 0;
  }
}

Digest digest_of(const Value::Node& node) {
  Digest digest = node.lowered ? node.lowered->digest
                               : digest_of_operation(static_cast<std::size_t>(node.kind), node.type,
                                                     node.prim, node.combine, immediate_of(node));
  if (node.kind == Kind::kConstant) {
    digest.add(match(
        node.constant, [](double value) { return std::bit_cast<std::uint64_t>(value); },
        [](auto value) { return static_cast<std::uint64_t>(value); }));
  }
  if (node.buffer) {
    digest.add(static_cast<std::uint64_t>(node.buffer->role)).add(node.buffer->number);
  }
  for (const std::int64_t coefficient : node.coefficients) digest.add(coefficient);
  for (const Value& operand : node.operands) digest.add(operand.digest());
  return digest;
}

void insert_sorted(Values& sorted, const Value& value) {
  const auto at = std::lower_bound(sorted.begin(), sorted.end(), value);
  if (at == sorted.end() || *at != value) sorted.insert(at, value);
}

}  // namespace

Digest digest_of_operation(std::size_t kind, Type type, Prim prim, Combine combine,
                           std::int64_t immediate) {
  return Digest()
      .add(kind | static_cast<std::uint64_t>(type) << 8U | static_cast<std::uint64_t>(prim) << 16U |
           static_cast<std::uint64_t>(combine) << 24U)
      .add(static_cast<std::uint64_t>(immediate));
}

Value::Value(Node node) {
  Shared shared{
      .digest = digest_of(node),
      .height = 1,
      .is_static = node.kind != Kind::kIndex && !(node.lowered && node.lowered->is_variable) &&
                   node.kind != Kind::kCheck && node.buffer == nullptr && node.type < Type::kReal,
      .depends_on_data =
          node.buffer != nullptr || (node.kind == Kind::kParameter && node.type == Type::kReal),
      .has_checks = node.kind == Kind::kCheck};
  for (const Value& operand : node.operands) {
    for (const Value& variable : operand.shared_->below) insert_sorted(shared.below, variable);
    if (operand.is(Kind::kIndex)) insert_sorted(shared.below, operand);
    shared.height = std::max(shared.height, operand.shared_->height + 1);
    shared.is_static &= operand.is_static();
    shared.depends_on_data |= operand.depends_on_data();
    shared.has_checks |= operand.has_checks();
  }
  if (node.kind == Kind::kRoundedSize) shared.is_static = true;
  if (node.kind == Kind::kFold) std::erase(shared.below, node.operands[0]);
  if (node.lowered && node.lowered->binds_lane) std::erase(shared.below, node.operands.back());
  count_value(shared.height);
  shared.node = std::move(node);
  shared_ = std::make_shared<const Shared>(std::move(shared));
}

Values Value::variables() const {
  Values all = shared_->below;
  if (is(Kind::kIndex)) insert_sorted(all, *this);
  return all;
}

bool Value::depends_on(const Value& variable) const {
  return *this == variable || contains(shared_->below, variable);
}

bool Value::depends_on_any(const Values& variables) const {
  return std::any_of(variables.begin(), variables.end(),
                     [&](const Value& variable) { return depends_on(variable); });
}

Value Value::labelled(std::string_view label) const {
  if (label.empty() || !node().label.empty() || is(Kind::kConstant)) return *this;
  Shared copy = *shared_;
  copy.node.label = label;
  Value result = *this;
  result.shared_ = std::make_shared<const Shared>(std::move(copy));
  return result;
}

Value constant(Scalar value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return Value({.kind = Kind::kConstant,
                .type = type_of(value),
                .constant = value,
                .bounds = number != nullptr ? Interval{*number, *number} : Interval{}});
}

Value zero_of(Type type) {
  switch (type) {
    case Type::kBool: return constant(false);
    case Type::kInt: return int_value(0);
    case Type::kReal: return constant(0.0);
    default: return Value({.kind = Kind::kConstant, .type = type, .constant = std::int64_t{0}});
  }
}

std::optional<std::int64_t> int_constant(const Value& value) {
  if (!value.is(Kind::kConstant) || value->type != Type::kInt) return std::nullopt;
  return std::get<std::int64_t>(value->constant);
}

bool is_constant(const Value& value, const Scalar& wanted) {
  return value.is(Kind::kConstant) && value->constant == wanted;
}

Value loop_variable(std::int64_t number, const Value& extent, std::string_view label) {
  return Value({.kind = Kind::kIndex,
                .type = Type::kInt,
                .operands = {extent},
                .loop = number,
                .bounds = {0, std::max<std::int64_t>(extent->bounds.high, 1) - 1},
                .label = std::string(label)});
}

bool is_uniform(const Value& value) {
  if (!value.variables().empty()) return false;
  bool reads = false;
  visit({value}, [&](const Value& node) { reads |= node->buffer != nullptr; });
  return !reads;
}

bool contains(const Values& values, const Value& wanted) {
  return std::find(values.begin(), values.end(), wanted) != values.end();
}

void visit(const Values& roots, const std::function<void(const Value&)>& see) {
  std::unordered_set<Value> seen;
  const auto walk = [&](const auto& self, const Value& value) -> void {
    if (!seen.insert(value).second) return;
    for (const Value& operand : value->operands) self(self, operand);
    see(value);
  };
  for (const Value& root : roots) walk(walk, root);
}

void descend(const Values& roots, const std::function<bool(const Value&)>& enters) {
  std::unordered_set<Value> seen;
  const auto walk = [&](const auto& self, const Value& value) -> void {
    if (!seen.insert(value).second || !enters(value)) return;
    for (const Value& operand : value->operands) self(self, operand);
  };
  for (const Value& root : roots) walk(walk, root);
}

bool holds_any(const Value& value, const std::function<bool(const Value&)>& is_wanted) {
  bool found = false;
  descend({value}, [&](const Value& node) {
    found = found || is_wanted(node);
    return !found;
  });
  return found;
}

}  // namespace og
