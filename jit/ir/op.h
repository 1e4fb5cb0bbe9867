// The core form: what every op lowers to, what the derivatives map to itself, and what the
// reference interpreter gives its meaning.
//
// Outputs and accumulators start at zero and are only ever added to. One is read only after the
// last statement that writes it, counted in the block that declares it (the op's body, for an
// output). So no iteration of a loop sees another's work, and every loop is parallel.
//
// A name is in scope from its declaration to the end of its block, and no name is declared twice
// in one op. A name that the compiler had to make unique is the user's, a dot and a number (`i.2`);
// the signature holds no such name.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jit/ir/expr.h"

namespace og {

struct Stmt;
using Block = std::vector<Stmt>;

/// The ints from `begin` up to but without `end`; none if `end <= begin`.
struct Range {
  std::string variable;
  Expr begin;
  Expr end;
};

/// Names a value, which is evaluated here.
struct Let {
  std::string name;
  Expr value;
};

/// Declares an accumulator. Its shape depends only on sizes and attributes.
struct Acc {
  std::string name;
  Type type;
  std::vector<Expr> shape;
};

struct For {
  Range range;
  Block body;
};

struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// Adds to an element of an output or an accumulator; for a bool, `or`s.
struct Write {
  std::string target;
  std::vector<Expr> indices;
  Expr value;
  bool sole = false;  // Written as `=`: nothing else writes this element.
};

/// An expression with the statements that it needs, which write only their own accumulators.
struct Computation {
  Block body;
  Expr result;
};

enum class Reduction : std::uint8_t { kMax, kMin, kArgMax, kArgMin, kProd };

inline bool gives_index(Reduction reduction) {
  return reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
}

/// Names a reduction that is not a sum, over the terms whose filter holds. The term is evaluated
/// only for those, and does not see the filter's names. Ties go to the first index, and NaN wins.
/// With no terms the result is the lowest value, the highest, kNoIndex (twice) and 1.
struct Reduce {
  std::string name;
  Reduction reduction;
  Range range;
  Computation filter;
  Computation term;  // An int or a real.
};

struct Stmt {
  std::variant<Let, Acc, For, If, Write, Reduce> node;
  int line = 0;  // In the source that the user wrote, also in a derived op.
};

struct Input {
  std::string name;
  Type type = Type::kReal;
  bool mapped = false;      // It has a leading `...`, which `shape` leaves out.
  std::vector<Expr> shape;  // Of sizes and attributes.
  bool seed = false;        // A tangent or a cotangent, which a derivative added.
};

struct Output {
  /// Where the leading dimensions and the memory order come from.
  enum class Form : std::uint8_t {
    kOwn,      // `y[N]`: the sum over the positions of the call, row-major.
    kMapped,   // `y[..., N]`: one for each position, row-major.
    kLike,     // `y like x`: as `like`, which may not be broadcast.
    kSumLike,  // `y sum like x`: as `like`, summed over the dimensions that it lacks.
  };

  std::string name;
  Type type = Type::kReal;
  Form form = Form::kOwn;
  std::vector<Expr> shape;  // Without the leading dimensions. Filled in for every form.
  /// The input whose format a real output has. Always set for kLike and kSumLike; the other forms
  /// spell it `y[N]: like x`.
  std::optional<std::string> like;
  /// Marked `: wide`. Such an output, and without `like` a scalar of the form kOwn, has the format
  /// of the arithmetic. Any other has that of the first real input.
  bool wide = false;
};

struct Attribute {
  std::string name;
  Type type = Type::kReal;           // kInt for a choice, whose value is the option's number.
  std::vector<std::string> options;  // Empty unless it is a choice.
  std::optional<Scalar> fallback;    // The default.
};

struct Requirement {
  Expr condition;  // Of sizes and attributes.
  std::string message;
  int line = 0;
};

/// Every variable in the signature that is not an attribute is a size.
struct Op {
  std::string name;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  std::vector<Output> outputs;
  std::vector<Requirement> requirements;
  Block body;
};

}  // namespace og
