// The core form: what every op lowers to, what the derivatives map to itself, and what the
// reference interpreter gives its meaning.
//
// Outputs and accumulators start at zero and only ever gain terms, but for an output that updates
// an input. One is read only after the
// last statement that writes it, counted in the block that declares it (the op's body, for an
// output). So no iteration of a `for` sees another's work, and every `for` is parallel. Only around
// and inside a scan is that counted element by element (see proof/order.h): a step may read what
// earlier ones finished. Nothing is overwritten, so an expression still has one value.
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

/// Declares an accumulator. Its shape depends only on sizes and attributes, but for a first axis
/// that is time (see proof/open_axis.h).
struct Acc {
  std::string name;
  Type type;
  std::vector<Expr> shape;
};

struct For {
  Range range;
  Block body;
};

/// A loop whose steps run in order: from `range.begin` upwards, or from the other end downwards.
struct Scan {
  Range range;
  bool backwards = false;
  Block body;
  /// Evaluated after each step, and sees the body's names. If it holds, no more steps run.
  Expr stop = boolean(false);
};

struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// How the terms of one element come together. All the writes of a target have the same, but see
/// kSet.
enum class Update : std::uint8_t {
  kAdd,  // For a bool, `or`.
  // An element that has terms is the extreme of those alone. NaN wins, and so does the first of
  // equals, in the order of the loops.
  kMax,
  kMin,
  // Replaces what the element holds, so the last in the order of the loops wins. Only an output
  // that updates an input has these, and it may have kAdd too.
  kSet,
};

/// Gives a term to an element of an output or an accumulator.
struct Write {
  std::string target;
  std::vector<Expr> indices;
  Expr value;
  bool sole = false;  // Written as `=`: nothing else writes this element.
  Update update = Update::kAdd;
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
  std::variant<Let, Acc, For, If, Write, Reduce, Scan> node;
  int line = 0;          // In the source that the user wrote, also in a derived op.
  bool is_kept = false;  // It declares a part of a `keep let`. See derive/residuals.h.
};

struct Input {
  std::string name;
  Type type = Type::kReal;
  bool mapped = false;      // It has a leading `...`, which `shape` leaves out.
  std::vector<Expr> shape;  // Of sizes and attributes.
  bool seed = false;        // A tangent or a cotangent, which a derivative added.
  bool optional = false;    // A call may leave it out.
  bool is_index = false;    // It counts from the op's `index_base`. The body sees it from 0.
  /// Set for an index tensor that never falls along its last axis, and stays within 0 and this.
  /// A call in which it does not is a range error.
  std::optional<Expr> offsets_of;
  /// It stands for a function of the other inputs, so the op's derivatives would be wrong.
  bool is_residual = false;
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
  /// The input whose format a real output has, and its memory order if their ranks agree. Always
  /// set for kLike and kSumLike; the other forms spell it `y[N]: like x`.
  std::optional<std::string> like;
  /// Marked `: wide`. Such an output, and without `like` a scalar of the form kOwn, has the format
  /// of the arithmetic. Any other has that of the first real input.
  bool wide = false;
  bool is_index = false;  // As for an input.
  /// `y[N]: i32`. An int that does not fit is a range error, and f64 makes the arithmetic f64.
  std::optional<DType> format;
  /// It is kLike, and starts with the values of that input. An int has its format too.
  bool updates = false;
  bool is_residual = false;  // A value that is kept for the gradient.
};

struct Attribute {
  std::string name;                  // `stride[0]` for a member of a tuple.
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
  int index_base = 0;  // Where its callers start counting.
};

}  // namespace og
