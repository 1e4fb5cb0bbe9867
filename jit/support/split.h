// Taking apart search paths, command lines, settings and logs.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace og {

/// The pieces of `text` between any of the characters in `separators`, without the empty ones.
inline std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  std::size_t end = 0;
  for (std::size_t begin = 0; (begin = text.find_first_not_of(separators, end)) != text.npos;) {
    end = text.find_first_of(separators, begin);
    pieces.emplace_back(text.substr(begin, end - begin));
  }
  return pieces;
}

/// 0 if `text` is not a number.
inline std::int64_t parse_count(const std::string& text) {
  std::int64_t count = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

}  // namespace og
