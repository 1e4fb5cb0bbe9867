#include "jit/ir/print/print.h"

#include "jit/ir/print/print_block.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::size_t kLineWidth = 100;

std::string type_suffix(Type type) {
  return type == Type::kReal ? "" : concat(": ", name_of(type));
}

std::string shape_text(bool mapped, const std::vector<Expr>& shape, ExprPrinter& exprs) {
  Lines sizes(mapped ? 1 : 0, "...");
  for (const Expr& size : shape) sizes.push_back(exprs.text(size));
  return concat('[', join(sizes, ", "), ']');
}

std::string attribute_text(const Attribute& attribute) {
  if (attribute.options.empty()) {
    return attribute.fallback ? concat(attribute.name, " = ", spell_literal(*attribute.fallback))
                              : concat(attribute.name, ": ", name_of(attribute.type));
  }
  std::string text = concat(attribute.name, ": ", join(attribute.options, " | ", spell_string));
  if (!attribute.fallback) return text;
  const auto option = static_cast<std::size_t>(std::get<std::int64_t>(*attribute.fallback));
  return concat(text, " = ", spell_string(attribute.options[option]));
}

std::string output_text(const Output& output, ExprPrinter& exprs) {
  using enum Output::Form;
  const bool is_real = output.type == Type::kReal;
  const std::string wide = output.wide && is_real ? ": wide" : "";
  if (output.form == kLike || output.form == kSumLike) {
    return concat(output.name, output.form == kLike ? " like " : " sum like ",
                  output.like.value_or(""), wide);
  }
  const std::string shape = shape_text(output.form == kMapped, output.shape, exprs);
  if (output.like && is_real && !output.wide)
    return concat(output.name, shape, ": like ", *output.like);
  return concat(output.name, shape, type_suffix(output.type), wide);
}

/// Adds a piece to the last line if it fits there, and else starts a line with it.
void flow(Lines& lines, const std::string& piece) {
  if (lines.back().ends_with('(')) {
    lines.back() += piece;
  } else if (lines.back().size() + 1 + piece.size() <= kLineWidth) {
    lines.back() += ' ' + piece;
  } else {
    lines.push_back("    " + piece);
  }
}

Lines signature(const Op& op, ExprPrinter& exprs) {
  Lines lines = {concat("op ", op.name, '(')};
  const std::string after_inputs = op.attributes.empty() ? ")" : ";";
  if (op.inputs.empty()) flow(lines, after_inputs);
  for (const Input& input : op.inputs) {
    flow(lines, concat(input.name, shape_text(input.mapped, input.shape, exprs),
                       type_suffix(input.type), &input == &op.inputs.back() ? after_inputs : ","));
  }
  for (const Attribute& attribute : op.attributes) {
    flow(lines, attribute_text(attribute) + (&attribute == &op.attributes.back() ? ")" : ","));
  }
  for (const Output& output : op.outputs) {
    flow(lines, concat(&output == &op.outputs.front() ? "-> " : "", output_text(output, exprs),
                       &output == &op.outputs.back() ? " {" : ","));
  }
  return lines;
}

void write_out(const Expr& expr, const Op& op, std::size_t longest, Precedence loosest,
               std::string& text) {
  if (text.size() > longest) {
    text += "...";
    return;
  }
  const Phrase phrase = phrase_of(expr, op);
  if (phrase.precedence < loosest) text += '(';
  for (const Phrase::Piece& piece : phrase.pieces) {
    match(
        piece, [&](const std::string& words) { text += words; },
        [&](const Phrase::Name& name) { text += name.name; },
        [&](const Phrase::Part& part) { write_out(part.expr, op, longest, part.loosest, text); });
  }
  if (phrase.precedence < loosest) text += ')';
}

}  // namespace

std::string print(const Op& op) {
  ExprPrinter exprs(op);
  for (const Requirement& requirement : op.requirements) exprs.count_use(requirement.condition);
  Lines lines = signature(op, exprs);
  for (const Requirement& requirement : op.requirements) {
    lines.push_back(concat("  require ", exprs.text(requirement.condition), ", ",
                           spell_string(requirement.message)));
  }
  for (const std::string& line : print_body(op, exprs)) lines.push_back("  " + line);
  lines.emplace_back("}");
  for (const std::string& function : exprs.functions()) lines.push_back('\n' + function);
  return join(lines, "\n") + '\n';
}

std::string print(const Expr& expr, const Op& op, std::size_t longest) {
  std::string text;
  write_out(expr, op, longest, Precedence::kConditional, text);
  return text;
}

}  // namespace og
