#include "jit/ir/print/print.h"

#include "jit/ir/presence.h"
#include "jit/ir/print/print_block.h"
#include "jit/ir/signature.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::size_t kLineWidth = 100;

template <class Tensor>
std::string type_suffix(const Tensor& tensor) {
  if (tensor.is_index) return ": index";
  return tensor.type == Type::kReal ? "" : concat(": ", name_of(tensor.type));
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

/// Each tuple is one item.
Lines attribute_texts(const Op& op) {
  Lines texts;
  for (auto next = op.attributes.begin(); next != op.attributes.end();) {
    const std::string_view tuple = tuple_of(next->name);
    if (tuple.empty()) {
      texts.push_back(attribute_text(*next++));
      continue;
    }
    const std::span members(next, count_members(op, tuple));
    const auto fallback = [](const Attribute& member) { return spell_literal(*member.fallback); };
    texts.push_back(concat(member_name(tuple, members.size()),
                           next->fallback ? concat(" = [", join(members, ", ", fallback), ']')
                                          : concat(": ", name_of(next->type))));
    next += std::ssize(members);
  }
  return texts;
}

std::string output_text(const Output& output, ExprPrinter& exprs) {
  using enum Output::Form;
  if (output.updates) return concat(output.name, " updates ", output.like.value_or(""));
  const bool is_real = output.type == Type::kReal;
  std::string format = output.wide && is_real ? ": wide" : "";
  if (output.format) format = concat(": ", name_of(*output.format));
  if (output.form == kLike || output.form == kSumLike) {
    return concat(output.name, output.form == kLike ? " like " : " sum like ",
                  output.like.value_or(""), format);
  }
  const std::string shape = shape_text(output.form == kMapped, output.shape, exprs);
  if (!format.empty()) return concat(output.name, shape, format);
  if (output.like && is_real) return concat(output.name, shape, ": like ", *output.like);
  return concat(output.name, shape, type_suffix(output));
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
    flow(lines,
         concat(input.name, shape_text(input.mapped, input.shape, exprs), input.optional ? "?" : "",
                input.offsets_of ? ": offsets of " + exprs.text(*input.offsets_of)
                                 : type_suffix(input),
                &input == &op.inputs.back() ? after_inputs : ","));
  }
  const Lines attributes = attribute_texts(op);
  for (const std::string& text : attributes)
    flow(lines, text + (&text == &attributes.back() ? ")" : ","));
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

std::string print(const Op& given) {
  const Op op = with_guarded_reads(given);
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
