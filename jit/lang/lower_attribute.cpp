// Attributes. A tuple is one attribute for each member, and an array of those.
//
//   stride[2] = 1   =>   the attributes `stride[0]` and `stride[1]`
#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/primitives.h"
#include "jit/ir/signature.h"
#include "jit/lang/literal.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

/// The default as it is written: one value, or one for each member.
std::vector<Operand> lower_defaults(Context& context, const Term& term, std::size_t members) {
  std::vector<Operand> defaults;
  context.builder.capture([&] {
    const Meaning given = lower_meaning(context, term);
    const View* array = members > 0 ? std::get_if<View>(&given) : nullptr;
    for (const Meaning& each :
         array != nullptr ? parts_of(context, *array, members, term.span) : std::vector{given}) {
      defaults.push_back({as_value(each, term.span), term.span});
    }
  });
  return defaults;
}

Scalar as_literal(const Operand& given, const Attribute& attribute) {
  if (given.value.kind() != Expr::Kind::kLiteral || given.value.type() > attribute.type) {
    fail(given.span,
         concat("the default of ", quoted(attribute.name), " must be a literal ",
                name_of(attribute.type)),
         "write a plain value, such as 7, 1e-3 or false, and compute with it in the body");
  }
  Scalar value = given.value.value();
  if (type_of(value) == Type::kBool && attribute.type != Type::kBool)
    value = evaluate(Prim::kToInt, {&value, 1}, DType::kF64);
  return type_of(value) == attribute.type ? value
                                          : evaluate(Prim::kToReal, {&value, 1}, DType::kF64);
}

Attribute lower_choice(Context& context, const syntax::Attribute& written) {
  if (written.length)
    fail(written.length->span, "a tuple holds numbers or bools", "give each choice its own name");
  Attribute choice{.name = std::string(written.name.text), .type = Type::kInt};
  for (const Span token : written.options) {
    std::string option = string_value(token);
    if (std::ranges::count(choice.options, option) > 0) {
      fail(token, concat("the option ", token.text, " is listed twice"), "delete one");
    }
    choice.options.push_back(std::move(option));
  }
  if (const std::optional<Term>& term = written.fallback) {
    if (term->kind != Term::Kind::kString)
      fail(term->span, "the default of a choice must be one of its options", "write it in quotes");
    choice.fallback = find_option(choice, term->span);
  }
  context.builder.parameter(choice.name, choice.type);
  context.scopes.declare(written.name, Role::kAttribute,
                         Choice{std::make_shared<Attribute>(choice)});
  return choice;
}

/// 0 unless it is a tuple.
std::size_t count_members(const syntax::Attribute& written) {
  if (!written.length) return 0;
  const auto* length = std::get_if<std::int64_t>(&written.length->value);
  if (length == nullptr || *length < 1 || static_cast<std::size_t>(*length) > kMaxRank) {
    fail(written.length->span, concat("a tuple has from 1 to ", kMaxRank, " members"),
         "write its length as a plain number, or pass a longer list as an input");
  }
  return static_cast<std::size_t>(*length);
}

}  // namespace

std::vector<Attribute> lower_attribute(Context& context, const syntax::Attribute& written) {
  if (!written.options.empty()) return {lower_choice(context, written)};
  const std::string_view name = written.name.text;
  const std::size_t members = count_members(written);
  std::vector<Operand> defaults;
  if (const std::optional<Term>& term = written.fallback) {
    if (term->kind == Term::Kind::kString) {
      fail(term->span, "a choice must list its options",
           concat("write ",
                  quoted(concat(name, ": ", term->span.text, " | \"other\" = ", term->span.text))));
    }
    defaults = lower_defaults(context, *term, members);
  }
  const Type type = written.type ? *written.type : defaults.front().value.type();
  std::vector<Attribute> attributes;
  std::vector<Expr> variables;
  for (std::size_t member = 0; member < std::max<std::size_t>(members, 1); ++member) {
    Attribute& added = attributes.emplace_back(
        Attribute{members > 0 ? member_name(name, member) : std::string(name), type});
    if (!defaults.empty()) added.fallback = as_literal(defaults[member % defaults.size()], added);
    variables.push_back(context.builder.parameter(added.name, type));
  }
  Meaning meaning = variables.front();
  if (members > 0) {
    context.preambles.push_back(context.builder.capture([&] {
      meaning = emit_array(context.builder, name, {integer(std::ssize(variables))}, variables);
    }));
  }
  context.scopes.declare(written.name, Role::kAttribute, meaning);
  return attributes;
}

}  // namespace og::lang
