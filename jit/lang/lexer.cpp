#include "jit/lang/lexer.h"

#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/print/spelling.h"
#include "jit/lang/unicode.h"

namespace og::lang {
namespace {

using enum Token::Kind;

/// Longest first. Those of other languages are here so that they can be refused by name.
constexpr std::string_view kLongSymbols[] = {
    "...", "//=", "**=", "<<=", ">>=", "===", "!==", R"(""")", "->", "+=", "-=", "**",
    "//",  "<<",  ">>",  "<=",  ">=",  "==",  "!=",  "??",     "&&", "||", "++", "*=",
    "/=",  "%=",  "&=",  "|=",  "^=",  ":=",  "<>",  "=>",     "/*", ".."};

bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// The bytes of the line end that `text` starts with, or 0.
std::size_t line_end_length(std::string_view text) {
  if (text.starts_with("\r\n")) return 2;
  return text.starts_with('\r') || text.starts_with('\n') ? 1 : 0;
}

/// The bytes of the comment or the blank that `text` starts with, or 0.
std::size_t ignored_length(std::string_view text) {
  if (text.front() == '#') return std::min(text.find_first_of(kLineEnds), text.size());
  const auto next = decode(text);
  return next && is_blank(next->value) ? next->bytes : 0;
}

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
  for (; length < text.size() && line_end_length(text.substr(length)) == 0; ++length) {
    if (!escaped && text[length] == text.front()) return length + 1;
    escaped = !escaped && text[length] == '\\';
  }
  return length;
}

Token first_token(std::string_view text, int line) {
  const auto token = [&](Token::Kind kind, std::size_t length) {
    return Token{kind, {text.substr(0, length), line}};
  };
  if (const std::size_t length = line_end_length(text)) return token(kNewline, length);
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
  if (text.front() > ' ' && text.front() <= '~') return token(kSymbol, 1);
  return token(kStray, decode(text).value_or(CodePoint{0, 1}).bytes);
}

void check_encoding(std::string_view text) {
  const auto refuse = [&](int line, const char* message) {
    fail({text.substr(0, 1), line}, message, "save the source as UTF-8");
  };
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    refuse(1, "this is not UTF-8: it starts as UTF-16 or UTF-32 does");
  }
  for (int line = 1; !text.empty();) {
    const auto next = decode(text);
    if (!next) refuse(line, "this is not UTF-8");
    // It would also cut short the C strings that hold a source.
    if (text.front() == '\0')
      refuse(line, "this is not UTF-8 text: it has a zero byte, as UTF-16 does");
    const std::size_t line_end = line_end_length(text);
    if (line_end > 0) ++line;
    text.remove_prefix(std::max(line_end, next->bytes));
  }
}

void check_length(const Token& token) {
  const auto check = [&](const char* what, std::size_t longest) {
    if (token.span.text.size() <= longest) return;
    fail(token.span, concat(what, " may have at most ", longest, " bytes"), "shorten it");
  };
  if (token.kind == kName) check("a name", kMaxNameBytes);
  if (token.kind == kString) check("a string", kMaxStringBytes);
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
  if (source.size() > kMaxSourceBytes) {
    fail(
        {source.substr(0, 0), 1}, concat("a source may have at most ", kMaxSourceBytes, " bytes"),
        "is this the right file? Pass a table of numbers as an input, and write repeats as a loop");
  }
  check_encoding(source);
  std::string_view rest = source;
  std::vector<Token> tokens;
  int line = 1;
  int open_brackets = 0;
  while (!rest.empty()) {
    if (const std::size_t ignored = ignored_length(rest)) {
      rest.remove_prefix(ignored);
    } else {
      const Token token = first_token(rest, line);
      check_length(token);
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
