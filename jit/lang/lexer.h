// Cuts source text into tokens, and decides which newlines end a statement.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "jit/lang/mistake.h"

namespace og::lang {

struct Token {
  enum class Kind : std::uint8_t {
    kName,
    kSymbol,  // A reserved word, or punctuation in ASCII.
    kStray,   // Any other character.
    kNumber,
    kString,  // With its quotes, unless the line ends first.
    kNewline,
    kEnd,
  };

  Kind kind;
  Span span;
};

/// The last token is kEnd. Only text that is too long or not UTF-8 is refused here: the parser
/// meets other mistakes in the order that the user wrote them, and knows more about what was meant.
std::vector<Token> tokenize(std::string_view source);

}  // namespace og::lang
