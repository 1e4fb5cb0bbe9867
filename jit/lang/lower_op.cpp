// The signature, and the op as a whole.
#include <algorithm>

#include "jit/ir/presence.h"
#include "jit/lang/hints.h"
#include "jit/lang/literal.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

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
      const Expr variable = context.builder.parameter(name->text, Type::kInt);
      context.sizes.insert(variable);
      context.scopes.declare(*name, Role::kSize, variable);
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
  if (size.kind == Term::Kind::kReduction || size.kind == Term::Kind::kArray) return;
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
                .wide = written.wide,
                .is_index = written.is_index,
                .format = written.format,
                .updates = written.updates};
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
  if (output.updates && !model.mapped && std::ranges::any_of(op.inputs, &Input::mapped)) {
    fail(*written.like,
         concat("each member of the batch needs its own ", quoted(model.name), " to update"),
         "start its shape with '...' too, or give the batch a named axis and loop over that");
  }
  output.like = model.name;
  if (!own_shape) output.shape = model.shape;
  if (output.format) return output;
  output.type = model.type;
  output.is_index = model.is_index;
  return output;
}

/// So that nothing in the body gets one of them for its name in the core form.
void reserve_names(Builder& builder, const syntax::Op& op) {
  for (const syntax::Input& input : op.inputs) {
    builder.reserve(input.name.text);
    for (const Term& size : input.shape.sizes) {
      if (const auto name = solvable_name(size)) builder.reserve(name->text);
    }
  }
  for (const syntax::Output& output : op.outputs) builder.reserve(output.name.text);
  for (const syntax::Attribute& attribute : op.attributes) builder.reserve(attribute.name.text);
}

Op lower_op(Context& context, const syntax::Op& op, std::span<const Module* const> modules) {
  context.builder.line = op.name.line;
  reserve_names(context.builder, op);
  for (const Module* module : modules) lower_constants(context, *module);
  context.scopes.open();
  Op lowered{.name = std::string(op.name.text)};
  for (const syntax::Attribute& attribute : op.attributes) {
    std::ranges::move(lower_attribute(context, attribute), std::back_inserter(lowered.attributes));
  }
  declare_sizes(context, op);
  for (const syntax::Input& input : op.inputs) {
    Input& added = lowered.inputs.emplace_back(Input{.name = std::string(input.name.text),
                                                     .type = input.type,
                                                     .mapped = input.shape.leading.has_value(),
                                                     .shape = lower_shape(context, input.shape),
                                                     .optional = input.optional,
                                                     .is_index = input.is_index});
    if (input.offsets_of)
      added.offsets_of = lower_shape(context, {.sizes = {*input.offsets_of}})[0];
    if (added.optional) context.builder.parameter(presence_of(added.name).name(), Type::kBool);
    context.scopes.declare_tensor(input.name, Role::kInput,
                                  {added.name, added.type, added.shape, added.optional});
  }
  for (const syntax::Output& output : op.outputs) {
    const Output& added = lowered.outputs.emplace_back(lower_output(context, lowered, output));
    context.scopes.declare_tensor(
        output.name, Role::kOutput,
        {.name = added.name, .type = added.type, .shape = added.shape, .updates = added.updates});
  }
  check_optional_signature(op, lowered);
  lowered.body =
      with_preambles(context, context.builder.capture([&] { lower_statements(context, op.body); }));
  lowered.requirements = std::move(context.requirements);
  check_optional_reads(context, lowered);
  check_order(context, lowered);
  check_assignments(context, lowered);
  return lowered;
}

Computation lower_int_size(Context& context, const Term& size) {
  return context.builder.compute([&] { return lower_as(context, size, Type::kInt, "a size"); });
}

/// `value`, which `size` was lowered to, in terms of the signature; or why it cannot be.
std::variant<Expr, Mistake> as_size(Context& context, const Term& size, const Expr& value) {
  const auto known = context.builder.from_signature(value);
  if (!known) {
    return Mistake(size.span,
                   concat("a size can depend only on sizes and attributes, and ",
                          quoted(size.span.text), " does not"),
                   "use the largest size that can occur, and guard the rest with 'if'");
  }
  std::string attribute;
  bool tests_presence = false;
  visit(*known, [&](const Expr& part) {
    tests_presence |= input_tested_by(part.name()).has_value();
    if (part.kind() == Expr::Kind::kVariable && part.type() == Type::kReal) attribute = part.name();
  });
  if (tests_presence) {
    return Mistake(size.span, "a size cannot depend on whether an input is present",
                   "use the larger size, and guard the rest with 'if'");
  }
  if (attribute.empty()) return *known;
  return Mistake(size.span, concat("the real attribute ", quoted(attribute), " cannot set a size"),
                 "pass the size as an int attribute");
}

}  // namespace

Expr lower_size(Context& context, const Term& size) {
  const auto lowered = as_size(context, size, lower_int_size(context, size).result);
  if (const auto* mistake = std::get_if<Mistake>(&lowered)) throw Mistake(*mistake);
  return std::get<Expr>(lowered);
}

Expr lower_length(Context& context, const Term& size, const std::string& accumulator) {
  Computation length = lower_int_size(context, size);
  const auto lowered = as_size(context, size, length.result);
  if (const auto* known = std::get_if<Expr>(&lowered)) return *known;
  context.open_sizes.emplace(accumulator, std::get<Mistake>(lowered));
  context.builder.splice(std::move(length.body));
  return length.result;
}

std::vector<Op> lower_ops(std::span<const Module* const> modules, const Module& prelude,
                          Origin origin) {
  const bool has_state =
      std::ranges::any_of(modules, [](const Module* module) { return module->file.has_state; });
  std::vector<Op> ops;
  int size = 0;
  for (const syntax::Op& op : modules.back()->file.ops) {
    Context context{.prelude = &prelude,
                    .own = modules.back(),
                    .origin = origin,
                    .has_state = has_state,
                    .size = size};
    ops.push_back(lower_op(context, op, modules));
    size = context.size;
  }
  return ops;
}

}  // namespace og::lang
