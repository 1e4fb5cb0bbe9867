#include "jit/call/attributes.h"

#include <algorithm>
#include <set>

#include "jit/ir/print/phrase.h"
#include "jit/ir/signature.h"
#include "jit/ir/static_value.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;

std::string quoted(const std::string& text) { return concat('"', text, '"'); }

std::string show(const AttributeValue& value) {
  return match(
      value, [](auto number) { return spell_literal(number); },
      [](const std::string& text) { return quoted(text); });
}

std::string expectation(const Attribute& attribute) {
  if (!attribute.options.empty()) return "one of " + join(attribute.options, ", ", quoted);
  return with_article(attribute.type);
}

std::optional<Scalar> converted(const Attribute& attribute, const AttributeValue& value) {
  using Result = std::optional<Scalar>;
  const std::vector<std::string>& options = attribute.options;
  if (options.empty() == std::holds_alternative<std::string>(value)) return std::nullopt;
  return match(
      value,
      [&](const std::string& text) {
        const auto found = std::ranges::find(options, text);
        return found == options.end() ? Result{} : Int{found - options.begin()};
      },
      [&](auto number) -> Result {
        if (type_of(Scalar{number}) > attribute.type) return std::nullopt;
        if (attribute.type == Type::kReal) return static_cast<double>(number);
        return static_cast<Int>(number);
      });
}

/// A double for a real attribute, and an int for any other.
Scalar value_of(const Op& op, const Attribute& attribute, const Attributes& given) {
  const auto found = find_attribute(given, attribute.name);
  if (found != given.end()) {
    if (const std::optional<Scalar> value = converted(attribute, found->second)) return *value;
    throw ArgumentError(concat(op.name, ": attribute ", attribute.name, " must be ",
                               expectation(attribute), ", but got ", show(found->second)));
  }
  if (!attribute.fallback) {
    throw ArgumentError(concat(op.name, ": attribute ", attribute.name,
                               " has no default, and must be given as ", expectation(attribute)));
  }
  return match(*attribute.fallback, [&](auto number) -> Scalar {
    if (attribute.type == Type::kReal) return static_cast<double>(number);
    return static_cast<Int>(number);
  });
}

void refuse_unknown_names(const Op& op, const Attributes& given) {
  for (const auto& [name, value] : given) {
    if (std::ranges::find(op.attributes, name, &Attribute::name) != op.attributes.end()) continue;
    if (!name.empty() && count_members(op, name) > 0) continue;
    const std::string known = join(op.attributes, ", ", &Attribute::name);
    throw ArgumentError(concat(op.name, ": there is no attribute ", name, "; it has ",
                               known.empty() ? "none" : known));
  }
}

/// What is known of a call's names. `reals` is empty until the run.
struct Known {
  const Op& op;
  const Call& call;
  std::span<const double> reals;

  std::optional<Scalar> operator()(const std::string& name) const {
    if (const auto found = call.integers.find(name); found != call.integers.end()) {
      return found->second;
    }
    auto next = reals.begin();
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kReal || next == reals.end()) continue;
      if (attribute.name == name) return *next;
      ++next;
    }
    return std::nullopt;
  }
};

/// "C = 4, G = 3", for the names in `condition`.
std::string show_names(const Expr& condition, const Known& known) {
  std::set<std::string> shown;
  visit(condition, [&](const Expr& expr) {
    const std::optional<Scalar> value = known(expr.name());
    if (!value) return;
    AttributeValue plain = match(*value, [](auto number) { return AttributeValue{number}; });
    if (expr.kind() == Expr::Kind::kChoice) {
      plain = std::ranges::find(known.op.attributes, expr.name(), &Attribute::name)
                  ->options.at(static_cast<std::size_t>(std::get<Int>(*value)));
    } else if (expr.type() == Type::kBool) {
      plain = std::get<Int>(*value) != 0;
    }
    shown.insert(concat(expr.name(), " = ", show(plain)));
  });
  return join(shown, ", ");
}

void check_requirements(const Known& known) {
  const NameLookup lookup = std::cref(known);
  for (const Requirement& requirement : known.op.requirements) {
    if (static_value(requirement.condition, lookup, DType::kF64).value != Scalar{false}) continue;
    const std::string names = show_names(requirement.condition, known);
    throw ArgumentError(concat(known.op.name, ": ", requirement.message,
                               names.empty() ? "" : concat(" (got ", names, ')')));
  }
}

}  // namespace

Attributes::const_iterator find_attribute(const Attributes& given, const std::string& name) {
  const auto own = given.find(name);
  const std::string_view tuple = tuple_of(name);
  return own != given.end() || tuple.empty() ? own : given.find(std::string(tuple));
}

std::map<std::string, Int> integer_attributes(const Op& op, const Attributes& given) {
  refuse_unknown_names(op, given);
  std::map<std::string, Int> values;
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type == Type::kReal) continue;
    values.emplace(attribute.name, std::get<Int>(value_of(op, attribute, given)));
  }
  return values;
}

std::vector<double> real_attributes(const Op& op, const Attributes& given) {
  refuse_unknown_names(op, given);
  std::vector<double> values;
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != Type::kReal) continue;
    values.push_back(std::get<double>(value_of(op, attribute, given)));
  }
  return values;
}

void check_integer_requirements(const Op& op, const Call& call) {
  check_requirements({op, call, {}});
}

void check_real_requirements(const Op& op, const Call& call, std::span<const double> reals) {
  const auto wanted = std::ranges::count(op.attributes, Type::kReal, &Attribute::type);
  if (std::ssize(reals) != wanted) {
    throw ArgumentError(concat(op.name, ": the number of real attributes must be ", wanted,
                               ", but got ", reals.size()));
  }
  if (wanted > 0) check_requirements({op, call, reals});
}

}  // namespace og
