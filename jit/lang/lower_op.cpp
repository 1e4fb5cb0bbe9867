// The signature, and the op as a whole.
#include <algorithm>

#include "jit/lang/hints.h"
#include "jit/lang/literal.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

Scalar lower_fallback(Context& context, const Term& term, Attribute& attribute,
                      std::optional<Type> declared) {
  if (!attribute.options.empty()) {
    if (term.kind == Term::Kind::kString) return find_option(attribute, term.span);
    fail(term.span, "the default of a choice must be one of its options", "write it in quotes");
  }
  if (term.kind == Term::Kind::kString) {
    fail(term.span, "a choice must list its options",
         concat("write ", quoted(concat(attribute.name, ": ", term.span.text,
                                        " | \"other\" = ", term.span.text))));
  }
  const Operand given = lower_operand(context, term);
  attribute.type = declared.value_or(given.value.type());
  if (given.value.kind() == Expr::Kind::kLiteral && given.value.type() <= attribute.type) {
    Scalar value = given.value.value();
    if (type_of(value) == Type::kBool && attribute.type != Type::kBool)
      value = evaluate(Prim::kToInt, {&value, 1}, DType::kF64);
    return type_of(value) == attribute.type ? value
                                            : evaluate(Prim::kToReal, {&value, 1}, DType::kF64);
  }
  fail(term.span,
       concat("the default of ", quoted(attribute.name), " must be a literal ",
              name_of(attribute.type)),
       "write a plain value, such as 7, 1e-3 or false, and compute with it in the body");
}

Attribute lower_attribute(Context& context, const syntax::Attribute& written) {
  Attribute attribute{.name = std::string(written.name.text),
                      .type = written.type.value_or(Type::kInt)};
  for (const Span token : written.options) {
    std::string option = string_value(token);
    if (std::ranges::count(attribute.options, option) > 0) {
      fail(token, concat("the option ", token.text, " is listed twice"), "delete one");
    }
    attribute.options.push_back(std::move(option));
  }
  if (written.fallback)
    attribute.fallback = lower_fallback(context, *written.fallback, attribute, written.type);
  const Expr variable = context.builder.parameter(attribute.name, attribute.type);
  context.scopes.declare(written.name, Role::kAttribute,
                         attribute.options.empty()
                             ? Meaning(variable)
                             : Choice{std::make_shared<Attribute>(attribute)});
  return attribute;
}

/// The name whose value a call can work out from this size: `N`, `N + 1`, `1 + N` or `N - 1`.
std::optional<Span> solvable_name(const Term& size) {
  if (size.kind == Term::Kind::kName) return size.head;
  const bool sum = size.head.text == "+";
  if (size.operands.size() != 2 || (!sum && size.head.text != "-")) return std::nullopt;
  const auto name_and_constant = [](const Term& name, const Term& constant) {
    return name.kind == Term::Kind::kName && type_of(constant.value) == Type::kInt;
  };
  if (name_and_constant(size.operands[0], size.operands[1])) return size.operands[0].head;
  if (sum && name_and_constant(size.operands[1], size.operands[0])) return size.operands[1].head;
  return std::nullopt;
}

void declare_sizes(Context& context, const syntax::Op& op) {
  for (const syntax::Input& input : op.inputs) {
    for (const Term& size : input.shape.sizes) {
      const auto name = solvable_name(size);
      if (!name || context.scopes.find(name->text) != nullptr) continue;
      context.scopes.declare(*name, Role::kSize, context.builder.parameter(name->text, Type::kInt));
    }
  }
}

void refuse_unbound_sizes(const Context& context, const Term& size) {
  if (size.kind == Term::Kind::kName && context.scopes.find(size.head.text) == nullptr) {
    const std::string_view name = size.head.text;
    fail(size.head, concat("nothing gives the size ", quoted(name), " a value"),
         concat("let it stand alone (or as ", quoted(concat(name, " + 1")),
                ") in the shape of an input, or make it an attribute: ",
                quoted(concat(name, ": int"))));
  }
  if (size.kind == Term::Kind::kReduction) return;
  for (const Term& operand : size.operands) refuse_unbound_sizes(context, operand);
}

std::vector<Expr> lower_shape(Context& context, const syntax::Shape& shape) {
  std::vector<Expr> sizes;
  for (const Term& size : shape.sizes) {
    refuse_unbound_sizes(context, size);
    sizes.push_back(lower_size(context, size));
  }
  return sizes;
}

const Input& find_input(const Op& op, Span name) {
  std::vector<std::string_view> names;
  for (const Input& input : op.inputs) {
    if (input.name == name.text) return input;
    names.emplace_back(input.name);
  }
  fail(name, concat(quoted(name.text), " is not an input"),
       did_you_mean(name.text, names).value_or("'like' takes the name of an input"));
}

Output lower_output(Context& context, const Op& op, const syntax::Output& written) {
  Output output{.name = std::string(written.name.text),
                .type = written.type,
                .form = written.form,
                .shape = lower_shape(context, written.shape),
                .wide = written.wide};
  if (written.shape.leading && std::ranges::none_of(op.inputs, &Input::mapped)) {
    fail(*written.shape.leading, "an output has '...' but no input does",
         "start the shape of an input with '...', or take it out here");
  }
  if (!written.like) return output;
  const Input& model = find_input(op, *written.like);
  const bool own_shape = output.form == Output::Form::kOwn || output.form == Output::Form::kMapped;
  if ((own_shape || output.wide) && model.type != Type::kReal) {
    fail(*written.like, concat(quoted(model.name), " is not real, so it has no format to choose"),
         concat("give the output a shape and a type: ",
                quoted(concat(output.name, "[N]: ", name_of(model.type)))));
  }
  output.like = model.name;
  output.type = model.type;
  if (!own_shape) output.shape = model.shape;
  return output;
}

Op lower_op(Context& context, const syntax::Op& op) {
  context.scopes.open();
  context.builder.line = op.name.line;
  Op lowered{.name = std::string(op.name.text)};
  for (const syntax::Input& input : op.inputs) context.builder.reserve(input.name.text);
  for (const syntax::Output& output : op.outputs) context.builder.reserve(output.name.text);
  for (const syntax::Attribute& attribute : op.attributes) {
    lowered.attributes.push_back(lower_attribute(context, attribute));
  }
  declare_sizes(context, op);
  for (const syntax::Input& input : op.inputs) {
    const Input& added = lowered.inputs.emplace_back(Input{std::string(input.name.text), input.type,
                                                           input.shape.leading.has_value(),
                                                           lower_shape(context, input.shape)});
    context.scopes.declare_tensor(input.name, Role::kInput, {added.name, added.type, added.shape});
  }
  for (const syntax::Output& output : op.outputs) {
    const Output& added = lowered.outputs.emplace_back(lower_output(context, lowered, output));
    context.scopes.declare_tensor(output.name, Role::kOutput,
                                  {added.name, added.type, added.shape});
  }
  lowered.body = context.builder.capture([&] { lower_statements(context, op.body); });
  lowered.requirements = std::move(context.requirements);
  check_assignments(context, lowered);
  return lowered;
}

}  // namespace

Expr lower_size(Context& context, const Term& size) {
  const Computation lowered =
      context.builder.compute([&] { return lower_as(context, size, Type::kInt, "a size"); });
  const auto known = context.builder.from_signature(lowered.result);
  if (!known) {
    fail(size.span,
         concat("a size can depend only on sizes and attributes, and ", quoted(size.span.text),
                " does not"),
         "use the largest size that can occur, and guard the rest with 'if'");
  }
  visit(*known, [&](const Expr& part) {
    if (part.kind() != Expr::Kind::kVariable || part.type() != Type::kReal) return;
    fail(size.span, concat("the real attribute ", quoted(part.name()), " cannot set a size"),
         "pass the size as an int attribute");
  });
  return *known;
}

std::vector<Op> lower_ops(const syntax::File& file, const syntax::File& prelude, Origin origin) {
  std::vector<Op> ops;
  int size = 0;
  for (const syntax::Op& op : file.ops) {
    Context context{.prelude = &prelude, .file = &file, .origin = origin, .size = size};
    ops.push_back(lower_op(context, op));
    size = context.size;
  }
  return ops;
}

}  // namespace og::lang
