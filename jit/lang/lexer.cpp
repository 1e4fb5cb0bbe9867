#include "jit/lang/lexer.h"

#include <algorithm>

#include "jit/ir/spelling.h"
#include "jit/lang/unicode.h"

namespace og::lang {
namespace {

using enum Token::Kind;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Longest first. Those of other languages are here so that they can be refused by name.
constexpr std::string_view kLongSymbols[] = {
    "...", "//=", "**=", "<<=", ">>=", "===", "!==", R"(""")", "->", "+=", "-=", "**",
    "//",  "<<",  ">>",  "<=",  ">=",  "==",  "!=",  "??",     "&&", "||", "++", "*=",
    "/=",  "%=",  "&=",  "|=",  "^=",  ":=",  "<>",  "=>",     "/*", ".."};

bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// The bytes of the letter or digit that `text` starts with, or 0.
std::size_t word_character(std::string_view text) {
  const auto next = text.empty() ? std::nullopt : decode(text);
  return next && (is_letter(next->value) || is_digit(text.front())) ? next->bytes : 0;
}

std::size_t word_length(std::string_view text) {
  std::size_t length = 0;
  while (const std::size_t more = word_character(text.substr(length))) length += more;
  return length;
}

/// Takes whatever clings to the digits too, so that `1.0f` is one bad number.
std::size_t number_length(std::string_view text) {
  std::size_t length = word_length(text);
  if (text.substr(length).starts_with('.') && !text.substr(length).starts_with("..")) {
    length += 1 + word_length(text.substr(length + 1));
  }
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const bool exponent = !hexadecimal && (text[length - 1] == 'e' || text[length - 1] == 'E');
  if (exponent && length < text.size() && (text[length] == '+' || text[length] == '-')) {
    length += 1 + word_length(text.substr(length + 1));
  }
  return length;
}

std::size_t string_length(std::string_view text) {
  bool escaped = false;
  std::size_t length = 1;
  for (; length < text.size() && text[length] != '\n'; ++length) {
    if (!escaped && text[length] == text.front()) return length + 1;
    escaped = !escaped && text[length] == '\\';
  }
  return length;
}

Token first_token(std::string_view text, int line) {
  const auto token = [&](Token::Kind kind, std::size_t length) {
    return Token{kind, {text.substr(0, length), line}};
  };
  if (text.front() == '\n') return token(kNewline, 1);
  if (is_digit(text.front()) || (text.front() == '.' && text.size() > 1 && is_digit(text[1]))) {
    return token(kNumber, number_length(text));
  }
  if (const std::size_t length = word_length(text)) {
    return token(is_reserved(text.substr(0, length)) ? kSymbol : kName, length);
  }
  for (const std::string_view symbol : kLongSymbols) {
    if (text.starts_with(symbol)) return token(kSymbol, symbol.size());
  }
  if (text.front() == '"' || text.front() == '\'') return token(kString, string_length(text));
  return token(kSymbol, decode(text).value_or(CodePoint{0, 1}).bytes);
}

void check_encoding(std::string_view text) {
  for (int line = 1; !text.empty();) {
    const auto next = decode(text);
    if (!next) fail({text.substr(0, 1), line}, "this is not UTF-8", "save the source as UTF-8");
    if (next->value == '\n') ++line;
    text.remove_prefix(next->bytes);
  }
}

bool is_one_of(const Token& token, std::initializer_list<std::string_view> symbols) {
  return std::ranges::find(symbols, token.span.text) != symbols.end();
}

bool awaits_more(const Token& token) {
  return token.kind == kNewline || infix_precedence(token.span.text) ||
         is_one_of(token, {"=", "+=", "-=", ",", "->", "if", "else"});
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  check_encoding(source);
  std::string_view rest = source.substr(source.starts_with(kByteOrderMark) ? 3 : 0);
  std::vector<Token> tokens;
  int line = 1;
  int open_brackets = 0;
  while (!rest.empty()) {
    if (rest.front() == '#') {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (std::string_view(" \t\r\f").find(rest.front()) != std::string_view::npos) {
      rest.remove_prefix(1);
    } else {
      const Token token = first_token(rest, line);
      rest.remove_prefix(token.span.text.size());
      if (token.kind == kNewline) {
        ++line;
        if (open_brackets > 0 || tokens.empty() || awaits_more(tokens.back())) continue;
      }
      if (is_one_of(token, {"(", "["})) ++open_brackets;
      if (is_one_of(token, {")", "]"})) --open_brackets;
      const bool after_newline = !tokens.empty() && tokens.back().kind == kNewline;
      if (after_newline && is_one_of(token, {"->", "{", "else"})) tokens.pop_back();
      tokens.push_back(token);
    }
  }
  // The end stands just after the last thing written, where a caret has a line to point at.
  if (!tokens.empty() && tokens.back().kind == kNewline) tokens.pop_back();
  const Span last = tokens.empty() ? Span{source.substr(0, 0), 1} : tokens.back().span;
  tokens.push_back({kEnd, {last.text.substr(last.text.size()), last.line}});
  return tokens;
}

}  // namespace og::lang
