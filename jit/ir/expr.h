// Expressions of the core form: immutable, typed, and shared rather than copied.
//
// An expression has no effect but a range error, and since a tensor is read only after its last
// write, it has one value wherever its variables are in scope. It is a graph, so a walk that does
// not remember the nodes it has seen can take exponential time. Two expressions are equal when
// they are written the same; comparing them takes constant time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "jit/ir/prim.h"
#include "jit/ir/type.h"
#include "jit/support/digest.h"

namespace og {

class Expr {
 public:
  enum class Kind : std::uint8_t {
    kLiteral,   // value()
    kVariable,  // name(): a size, an attribute, a loop variable, a `let` or a reduction.
    kChoice,    // Whether the choice attribute name() has the option numbered value().
    kRead,      // name()[operands()]: an input, an output or an accumulator, scalars included.
    kApply,     // prim()(operands())
  };

  static Expr literal(Scalar value);
  static Expr variable(std::string name, Type type);
  static Expr choice(std::string attribute, std::int64_t option);
  static Expr read(std::string tensor, Type type, std::vector<Expr> indices);
  /// Does not simplify or convert: the operands must have the types that `prim` takes.
  static Expr apply(Prim prim, std::vector<Expr> operands);

  [[nodiscard]] Kind kind() const { return node_->kind; }
  [[nodiscard]] Type type() const { return node_->type; }
  [[nodiscard]] Prim prim() const { return node_->prim; }
  [[nodiscard]] const Scalar& value() const { return node_->value; }
  [[nodiscard]] const std::string& name() const { return node_->name; }
  [[nodiscard]] const std::vector<Expr>& operands() const { return node_->operands; }
  [[nodiscard]] const Expr& operand(std::size_t which) const { return node_->operands[which]; }
  [[nodiscard]] const Digest& digest() const { return node_->digest; }
  [[nodiscard]] bool is(Prim wanted) const { return kind() == Kind::kApply && prim() == wanted; }

  /// The same node over other operands.
  [[nodiscard]] Expr with_operands(std::vector<Expr> operands) const;

  friend bool operator==(const Expr& a, const Expr& b) { return a.digest() == b.digest(); }

 private:
  struct Node {
    Kind kind;
    Type type;
    Prim prim;
    Scalar value;
    std::string name;
    std::vector<Expr> operands;
    Digest digest;
  };

  explicit Expr(Node node);

  std::shared_ptr<const Node> node_;
};

inline Expr boolean(bool value) { return Expr::literal(value); }
inline Expr integer(std::int64_t value) { return Expr::literal(value); }
inline Expr real(double value) { return Expr::literal(value); }

inline Expr operator+(const Expr& a, const Expr& b) { return Expr::apply(Prim::kAdd, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return Expr::apply(Prim::kSub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Expr::apply(Prim::kMul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return Expr::apply(Prim::kDiv, {a, b}); }
inline Expr operator-(const Expr& a) { return Expr::apply(Prim::kNeg, {a}); }
inline Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return Expr::apply(Prim::kSelect, {condition, if_true, if_false});
}

/// Calls `see` once on each distinct node, operands first.
void visit(const Expr& root, const std::function<void(const Expr&)>& see);

/// Rebuilds from the leaves up: `change` gets each distinct node over its changed operands.
Expr transform(const Expr& root, const std::function<Expr(const Expr&)>& change);

}  // namespace og

template <>
struct std::hash<og::Expr> {
  std::size_t operator()(const og::Expr& expr) const { return expr.digest().hash(); }
};
