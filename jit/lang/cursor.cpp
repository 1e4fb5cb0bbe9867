#include "jit/lang/cursor.h"

#include <algorithm>

#include "jit/ir/print/spelling.h"
#include "jit/lang/hints.h"
#include "jit/lang/unicode.h"

namespace og::lang {
namespace {

std::string describe(const Token& token) {
  if (token.kind == Token::Kind::kNewline) return "the end of the line";
  if (token.kind == Token::Kind::kEnd) return "the end of the text";
  return quoted(token.span.text);
}

/// "U+2212".
std::string code_of(char32_t character) {
  std::string digits;
  for (char32_t rest = character; rest != 0 || digits.size() < 4; rest /= 16) {
    digits.insert(digits.begin(), "0123456789ABCDEF"[rest % 16]);
  }
  return "U+" + digits;
}

}  // namespace

const Token& Cursor::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

Span Cursor::since(Span first) const {
  return {{first.text.begin(), tokens_[next_ - 1].span.text.end()}, first.line};
}

Span Cursor::take() {
  const Span taken = peek().span;
  if (!at(Token::Kind::kEnd)) ++next_;
  refuse_stray();
  return taken;
}

bool Cursor::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

Span Cursor::expect(std::string_view text, std::string_view hint) {
  if (!at(text)) unexpected(quoted(text), hint);
  return take();
}

Span Cursor::expect_name(std::string_view hint) {
  if (is_reserved(peek().span.text)) {
    fail(peek().span, concat(quoted(peek().span.text), " is a reserved word"),
         "choose another name");
  }
  if (!at(Token::Kind::kName)) unexpected("a name", hint);
  return take();
}

void Cursor::close(Span opening, std::string_view hint) {
  const std::string_view closing = opening.text == "(" ? ")" : "]";
  if (accept(closing)) return;
  const bool starts_line = tokens_[next_ - 1].span.line != peek().span.line;
  if ((starts_line && !at("//")) || at("{") || at("}") || at("->") || at(Token::Kind::kEnd)) {
    fail(opening, concat("this ", quoted(opening.text), " is never closed"),
         concat("a ", quoted(closing), " or a ',' is missing before ", describe(peek()),
                " on line ", peek().span.line));
  }
  unexpected(quoted(closing), hint);
}

void Cursor::make_room(std::size_t length) const {
  if (length < kMaxListLength) return;
  fail(peek().span, concat("a list may have at most ", kMaxListLength, " items"),
       "put values of one kind in a tensor");
}

void Cursor::refuse_stray() const {
  if (!at(Token::Kind::kStray)) return;
  const char32_t character = decode(peek().span.text).value_or(CodePoint{0, 1}).value;
  fail(peek().span, concat("the character ", code_of(character), " is not part of the language"),
       best_hint(stray_hint(character)));
}

std::string Cursor::best_hint(std::string_view hint) const {
  if (follows_double_slash()) return concat("'//' divides; ", kCommentHint);
  return habit(peek().span.text).value_or(std::string(hint));
}

bool Cursor::follows_double_slash() const {
  for (std::size_t at = next_; tokens_[at].span.line == peek().span.line; --at) {
    if (tokens_[at].span.text == "//")
      return at == next_ ||
             (peek().kind != Token::Kind::kSymbol && peek().kind != Token::Kind::kStray);
    if (at == 0) break;
  }
  return false;
}

void Cursor::unexpected(std::string_view wanted, std::string_view hint) const {
  fail(peek().span, concat("expected ", wanted, ", found ", describe(peek())), best_hint(hint));
}

}  // namespace og::lang
