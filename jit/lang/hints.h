// Guesses at what the user meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace og::lang {

/// How to say here what a word or symbol says in Python, NumPy, C or mathematics.
std::optional<std::string> habit(std::string_view spelling);

/// What to do about a character that is neither in the language nor a habit.
std::string stray_hint(char32_t character);

/// "did you mean ...?", if one of `known` is a slip of the hand away from `word`.
std::optional<std::string> did_you_mean(std::string_view word,
                                        std::span<const std::string_view> known);

constexpr std::string_view kComplexHint =
    "there are no complex numbers; keep the real and the imaginary part along an axis of 2";
constexpr std::string_view kCommentHint = "a comment starts with '#'";

}  // namespace og::lang
