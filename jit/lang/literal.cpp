#include "jit/lang/literal.h"

#include <charconv>
#include <limits>

#include "jit/lang/hints.h"

namespace og::lang {
namespace {

[[noreturn]] void fail_number(Span token) {
  const bool is_imaginary = token.text.ends_with('j');
  fail(token, concat(quoted(token.text), " is not a number"),
       is_imaginary ? concat(kComplexHint, "; to multiply by j, write '*'")
                    : "numbers look like 12, 1_000, 0xff, 0.5 or 1e-3, with no suffix; a product "
                      "needs its '*'");
}

int base_of(std::string_view text) {
  if (text.size() < 2 || text.front() != '0') return 10;
  switch (text[1]) {
    case 'x':
    case 'X': return 16;
    case 'o':
    case 'O': return 8;
    case 'b':
    case 'B': return 2;
    default: return 10;
  }
}

/// Without the prefix and the underscores, each of which must stand between digits.
std::string digits_of(Span token, int base) {
  const std::string_view text = token.text.substr(base == 10 ? 0 : 2);
  const std::string_view legal = base == 16 ? "0123456789abcdefABCDEF" : "0123456789";
  const auto digit_at = [&](std::size_t at) {
    return at < text.size() && legal.find(text[at]) != std::string_view::npos;
  };
  std::string digits;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_') {
      digits += text[at];
    } else if (!digit_at(at + 1) || (at > 0 && !digit_at(at - 1))) {
      fail_number(token);
    }
  }
  return digits;
}

/// Whether the number fits.
template <class Number, class... Base>
bool scan(Span token, std::string_view digits, Number& value, Base... base) {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error == std::errc::invalid_argument || end != digits.end()) fail_number(token);
  return error == std::errc{};
}

}  // namespace

Scalar number_value(Span token, bool negative) {
  const int base = base_of(token.text);
  const std::string digits = digits_of(token, base);
  if (base == 10 && digits.find_first_of(".eE") != std::string::npos) {
    double value = 0;
    if (!scan(token, digits, value)) {
      fail(token, concat(quoted(token.text), " is beyond the range of a real"), "write inf or 0");
    }
    return negative ? -value : value;
  }
  std::uint64_t value = 0;
  const std::uint64_t highest = std::numeric_limits<std::int64_t>::max();
  // In any other base a number is a pattern of bits, which may use the sign's too.
  if (!scan(token, digits, value, base) || (base == 10 && value > highest + (negative ? 1 : 0))) {
    fail(token, concat(quoted(token.text), " does not fit in an int"),
         "an int has 64 bits and a sign; write a real, such as 1e20");
  }
  if (base == 10 && value != 0 && digits.front() == '0') {
    fail(token, "an int cannot start with 0", concat("write ", value, ", or '0o...' for octal"));
  }
  return static_cast<std::int64_t>(negative ? -value : value);
}

std::string string_value(Span token) {
  constexpr std::string_view kEscapes = "\\\"'nrt";
  constexpr std::string_view kMeanings = "\\\"'\n\r\t";
  const std::string_view text = token.text;
  std::string value;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) return value;
    if (text[at] != '\\') {
      value += text[at];
    } else if (++at < text.size()) {
      const std::size_t which = kEscapes.find(text[at]);
      if (which == std::string_view::npos) {
        fail({text.substr(at - 1), token.line}, "unknown escape in a string",
             R"(the escapes are \\, \", \', \n, \r and \t)");
      }
      value += kMeanings[which];
    }
  }
  fail(token, "this string is never closed", concat("end it with ", text.front(), " on this line"));
}

}  // namespace og::lang
