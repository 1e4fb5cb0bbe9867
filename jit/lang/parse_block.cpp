#include "jit/lang/parse_block.h"

#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/literal.h"
#include "jit/lang/parse_term.h"

namespace og::lang {
namespace {

syntax::Block parse_block(Cursor& in);

/// `word` is "let" or "var".
syntax::Let parse_let(Cursor& in, std::string_view word) {
  const std::string hint =
      concat("write '", word, " name = value' or '", word, " name[i < N] = value'");
  syntax::Let let{.name = in.expect_name(hint), .is_var = word == "var"};
  if (let.is_var) in.note_state();
  if (in.at("[")) {
    const Span opening = in.take();
    let.ranges = parse_ranges(in);
    in.close(opening, hint);
  }
  in.expect("=", in.at(":") ? concat("a ", word, " has the type of its value") : hint);
  let.value = parse_term(in);
  return let;
}

syntax::Unpack parse_unpack(Cursor& in, std::string_view word) {
  const std::string hint = concat("write '", word, " a, b = f(x)'");
  syntax::Unpack unpack{.is_var = word == "var"};
  if (unpack.is_var) in.note_state();
  do {
    in.make_room(unpack.names.size());
    unpack.names.push_back(in.expect_name(hint));
  } while (in.accept(","));
  in.expect("=", hint);
  unpack.values = parse_terms(in);
  return unpack;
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
  std::vector<syntax::Range> ranges = parse_ranges(in);
  if (in.at("reversed")) {
    fail(in.peek().span, "a 'for' has no order to reverse", "write 'scan' for a loop in order");
  }
  return {.ranges = std::move(ranges), .body = parse_block(in)};
}

syntax::Scan parse_scan(Cursor& in) {
  in.note_state();
  syntax::Scan scan;
  do {
    in.make_room(scan.ranges.size());
    scan.ranges.push_back({.range = parse_range(in), .reversed = in.accept("reversed")});
  } while (in.accept(","));
  scan.body = parse_block(in);
  return scan;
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
  constexpr std::string_view kKeywords[] = {"let",   "var", "acc",     "for",   "scan",
                                            "break", "if",  "require", "return"};
  const std::string_view word = in.peek().span.text;
  std::string hint = did_you_mean(word, kKeywords)
                         .value_or(
                             "a statement is 'let', 'var', 'acc', 'for', 'scan', 'break', 'if', "
                             "'require', or a write such as 'y[i] += value'");
  if (infix_precedence(word)) hint = "to continue a line, end it with the operator";
  if (word == "keep") hint = "write 'keep let name = value'";
  if (word == "op" || word == "fn") hint = "ops and fns do not nest; is a '}' missing before it?";
  const bool c_type = word == "int" || word == "real" || word == "float" || word == "double";
  if (c_type && in.peek(1).kind == Token::Kind::kName) {
    fail(in.peek().span, "a declaration does not start with a type",
         concat("write ", quoted(concat("let ", in.peek(1).span.text, " = ..."))));
  }
  in.unexpected("a statement", hint);
}

/// `max=` and `min=` are two tokens each, since `max` is a name anywhere else.
bool at_extreme(const Cursor& in, std::size_t ahead) {
  const std::string_view word = in.peek(ahead).span.text;
  return (word == "max" || word == "min") && in.peek(ahead + 1).span.text == "=";
}

/// Whether the next word is followed by what follows the target of a write.
bool at_target(const Cursor& in) {
  const Token& second = in.peek(1);
  return second.span.text == "[" || second.span.text == "." || second.span.text == "++" ||
         second.span.text.ends_with('=') || second.kind == Token::Kind::kStray;
}

syntax::Write parse_write(Cursor& in) {
  if (!in.at(Token::Kind::kName) || !(at_target(in) || at_extreme(in, 1))) refuse_statement(in);
  syntax::Write write{.target = parse_named(in)};
  const Span sign = in.peek().span;
  if (at_extreme(in, 0)) write.update = in.take().text == "max" ? Update::kMax : Update::kMin;
  if (!in.at("=") && !in.at("+=") && !in.at("-=")) {
    in.unexpected("'=', '+=' or '-='", "write 'y[i] = value' or 'y[i] += value'");
  }
  in.take();
  write.sign = in.since(sign);
  write.value = parse_term(in);
  return write;
}

syntax::Statement parse_kept(Cursor& in) {
  const Span word = in.take();
  syntax::Statement statement = parse_declaration(in);
  auto* let = std::get_if<syntax::Let>(&statement.node);
  if (let == nullptr) fail(word, "'keep' takes one name", "write 'keep let a = ...' for each");
  let->is_kept = true;
  return statement;
}

syntax::Statement parse_statement(Cursor& in, bool top_of_op) {
  const Span start = in.peek().span;
  if (in.at("let")) return parse_declaration(in);
  if (in.at("keep") && in.peek(1).span.text == "let") return parse_kept(in);
  if (in.accept("acc")) return {parse_acc(in), start};
  if (in.accept("for")) return {parse_for(in), start};
  if (in.accept("if")) return {parse_if(in), start};
  // These words are not reserved, so an output may have one for its name.
  // `var max = 0` declares a var.
  if (!at_target(in) && (in.at("var") || !at_extreme(in, 1))) {
    if (in.at("var")) return parse_declaration(in);
    if (in.accept("scan")) return {parse_scan(in), start};
    if (in.accept("break")) return {syntax::Break{start}, start};
  }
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
  function.results = parse_terms(in);
  skip_separators(in);
  in.expect("}", "'return' is the last statement of its fn");
}

syntax::Statement parse_declaration(Cursor& in) {
  const Span word = in.take();
  if (in.peek(1).span.text == ",") return {parse_unpack(in, word.text), word};
  return {parse_let(in, word.text), word};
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
