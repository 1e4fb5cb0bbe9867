// Building strings.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>

namespace og {

inline void append(std::string& text, std::string_view piece) { text += piece; }
inline void append(std::string& text, char piece) { text += piece; }
template <std::integral Number>
void append(std::string& text, Number piece) {
  text += std::to_string(piece);
}

/// Strings, characters and integers, end to end.
template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

/// `show` of each item, with `separator` between them.
template <class Items, class Show = std::identity>
std::string join(const Items& items, std::string_view separator, Show show = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    append(text, std::invoke(show, item));
    before = separator;
  }
  return text;
}

}  // namespace og
