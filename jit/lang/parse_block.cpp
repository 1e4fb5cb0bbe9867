#include "jit/lang/parse_block.h"

#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/literal.h"
#include "jit/lang/parse_term.h"

namespace og::lang {
namespace {

syntax::Block parse_block(Cursor& in);

syntax::Let parse_let(Cursor& in) {
  constexpr std::string_view kHint = "write 'let name = value' or 'let name[i < N] = value'";
  syntax::Let let{.name = in.expect_name(kHint)};
  if (in.at("[")) {
    const Span opening = in.take();
    let.ranges = parse_ranges(in);
    in.close(opening, kHint);
  }
  in.expect("=", in.at(":") ? "a let has the type of its value" : kHint);
  let.value = parse_term(in);
  return let;
}

syntax::Acc parse_acc(Cursor& in) {
  constexpr std::string_view kHint = "write 'acc s', 'acc h[K]' or 'acc n[K]: int'";
  syntax::Acc acc{.name = in.expect_name(kHint)};
  if (in.at("[")) {
    const Span opening = in.take();
    in.list([&] { acc.shape.push_back(parse_term(in)); });
    in.close(opening, kHint);
  }
  if (in.accept(":")) acc.type = parse_type(in, kHint);
  if (in.at("=")) {
    fail(in.peek().span, "an accumulator always starts at zero",
         concat("declare it, then add to it: ", quoted(concat(acc.name.text, " += ..."))));
  }
  return acc;
}

/// Whether the brackets that start here hold a `;`, as those of a loop in C do.
bool at_c_loop(const Cursor& in) {
  if (!in.at("(")) return false;
  for (std::size_t ahead = 1; in.peek(ahead).kind != Token::Kind::kEnd; ++ahead) {
    const std::string_view text = in.peek(ahead).span.text;
    if (text == ";" || text == ")") return text == ";";
  }
  return false;
}

syntax::For parse_for(Cursor& in) {
  if (at_c_loop(in)) {
    fail(in.peek().span, "a loop takes ranges, not three clauses", "write 'for i < N { ... }'");
  }
  return {.ranges = parse_ranges(in), .body = parse_block(in)};
}

syntax::If parse_if(Cursor& in) {
  const Nesting nesting = in.nest();
  syntax::If branch{.condition = parse_term(in)};
  if (in.at("=")) in.unexpected("'{'", "compare with '=='");
  branch.then_body = parse_block(in);
  if (!in.accept("else")) return branch;
  if (in.at("if")) {
    const Span start = in.take();
    branch.else_body.push_back({parse_if(in), start});
  } else {
    branch.else_body = parse_block(in);
  }
  return branch;
}

syntax::Require parse_require(Cursor& in) {
  constexpr std::string_view kHint = "write 'require condition, \"what the caller must change\"'";
  syntax::Require require{.condition = parse_term(in)};
  in.expect(",", kHint);
  if (!in.at(Token::Kind::kString)) in.unexpected("a message", kHint);
  require.message = string_value(in.take());
  return require;
}

[[noreturn]] void refuse_statement(const Cursor& in) {
  constexpr std::string_view kKeywords[] = {"let", "acc", "for", "if", "require", "return"};
  const std::string_view word = in.peek().span.text;
  std::string hint = did_you_mean(word, kKeywords)
                         .value_or(
                             "a statement is 'let', 'acc', 'for', 'if', 'require', or a write such "
                             "as 'y[i] += value'");
  if (infix_precedence(word)) hint = "to continue a line, end it with the operator";
  if (word == "op" || word == "fn") hint = "ops and fns do not nest; is a '}' missing before it?";
  const bool c_type = word == "int" || word == "real" || word == "float" || word == "double";
  if (c_type && in.peek(1).kind == Token::Kind::kName) {
    fail(in.peek().span, "a declaration does not start with a type",
         concat("write ", quoted(concat("let ", in.peek(1).span.text, " = ..."))));
  }
  in.unexpected("a statement", hint);
}

syntax::Write parse_write(Cursor& in) {
  const Token& second = in.peek(1);
  const bool has_target = second.span.text == "[" || second.span.text == "." ||
                          second.span.text == "++" || second.span.text.ends_with('=') ||
                          second.kind == Token::Kind::kStray;
  if (!in.at(Token::Kind::kName) || !has_target) refuse_statement(in);
  syntax::Write write{.target = parse_named(in)};
  if (!in.at("=") && !in.at("+=") && !in.at("-=")) {
    in.unexpected("'=', '+=' or '-='", "write 'y[i] = value' or 'y[i] += value'");
  }
  write.sign = in.take();
  write.value = parse_term(in);
  return write;
}

syntax::Statement parse_statement(Cursor& in, bool top_of_op) {
  const Span start = in.peek().span;
  if (in.accept("let")) return {parse_let(in), start};
  if (in.accept("acc")) return {parse_acc(in), start};
  if (in.accept("for")) return {parse_for(in), start};
  if (in.accept("if")) return {parse_if(in), start};
  if (!in.accept("require")) return {parse_write(in), start};
  if (!top_of_op) {
    fail(start, "'require' stands only at the top level of an op",
         "move it there; 'require not a or b' checks b only where a holds");
  }
  return {parse_require(in), start};
}

/// From a `{` up to but without its `}` or a `return`.
syntax::Block parse_statements(Cursor& in, bool top_of_op) {
  const Nesting nesting = in.nest();
  const Span opening = in.expect("{", "a block stands in braces, with no ':': '{ ... }'");
  syntax::Block block;
  for (skip_separators(in); !in.at("}") && !in.at("return"); skip_separators(in)) {
    if (in.at(Token::Kind::kEnd)) fail(opening, "this '{' is never closed", "add its '}'");
    block.push_back(parse_statement(in, top_of_op));
    if (in.at(Token::Kind::kNewline) || in.at(Token::Kind::kEnd) || in.at(";") || in.at("}"))
      continue;
    in.unexpected("the end of the statement",
                  in.at("for")
                      ? "reduce with 'sum(term for i < N)', or loop with 'for i < N { ... }'"
                      : "put an operator between values, and a newline or ';' between statements");
  }
  return block;
}

void close_block(Cursor& in) {
  if (in.at("return")) {
    fail(in.peek().span, "'return' stands only as the last statement of a fn",
         "an op writes to its outputs; a fn chooses with 'return a if condition else b'");
  }
  in.take();
}

syntax::Block parse_block(Cursor& in) {
  syntax::Block block = parse_statements(in, false);
  close_block(in);
  return block;
}

}  // namespace

syntax::Block parse_op_body(Cursor& in) {
  syntax::Block block = parse_statements(in, true);
  close_block(in);
  return block;
}

void parse_function_body(Cursor& in, syntax::Function& function) {
  function.body = parse_statements(in, false);
  in.expect("return", "a fn ends with 'return value'");
  function.result = parse_term(in);
  skip_separators(in);
  in.expect("}", "'return' gives one value, and is the last statement of its fn");
}

Type parse_type(Cursor& in, std::string_view hint) {
  for (const Type type : {Type::kReal, Type::kInt, Type::kBool}) {
    if (in.accept(name_of(type))) return type;
  }
  in.unexpected("a type", hint);
}

void skip_separators(Cursor& in) {
  while (in.at(Token::Kind::kNewline) || in.at(";")) in.take();
}

}  // namespace og::lang
