// How one node of an expression is spelt, with the sugar of the language put back.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "jit/ir/op.h"
#include "jit/ir/print/spelling.h"

namespace og {

/// The text of a node, with holes for its names and for the expressions that it is made of.
struct Phrase {
  struct Name {
    std::string name;
  };

  struct Part {
    Expr expr;
    Precedence loosest = Precedence::kConditional;  // Anything looser needs brackets.
    bool guarded = false;                           // It is not always evaluated.
  };

  using Piece = std::variant<std::string, Name, Part>;

  Precedence precedence = Precedence::kAtom;
  std::vector<Piece> pieces;

  [[nodiscard]] std::vector<Part> parts() const;
};

/// `op` gives the options of choices, and the shapes that `inside` and `??` test.
Phrase phrase_of(const Expr& expr, const Op& op);

/// An int with the value of the real `expr`, if there is one, for where the reader converts it.
Expr without_conversion(const Expr& expr);

std::string spell_literal(const Scalar& value);
std::string spell_string(std::string_view text);

}  // namespace og
