// As much of UTF-8 and Unicode as names and error messages need.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace og::lang {

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

/// The first character of a text that is not empty; nothing if its bytes are not UTF-8.
std::optional<CodePoint> decode(std::string_view text);

/// Whether it may start a name. Beyond ASCII, all may but the blocks of spaces, punctuation and
/// symbols, which spares the library a table that changes with each version of Unicode.
bool is_letter(char32_t character);

}  // namespace og::lang
