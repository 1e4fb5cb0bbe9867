// As much of UTF-8 and Unicode as names and error messages need.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace og::lang {

/// Either ends a line, and so does the pair "\r\n".
constexpr std::string_view kLineEnds = "\r\n";

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

/// The first character of a text that is not empty; nothing if its bytes are not UTF-8.
std::optional<CodePoint> decode(std::string_view text);

/// Whether it may start a name. Beyond ASCII, all may but the blocks of spaces, punctuation and
/// symbols, which spares the library a table that changes with each version of Unicode.
bool is_letter(char32_t character);

/// Whether it is a space of any kind, or a byte order mark, which joining files leaves in between.
bool is_blank(char32_t character);

}  // namespace og::lang
