// Int expressions as polynomials, which is how the check of `=` compares indices.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/ir/expr.h"

namespace og {

/// Numbers a value that is not a sum or a product. Values written the same have the same number,
/// whatever names `let` gave to their parts.
using Atom = std::size_t;
using Monomial = std::vector<Atom>;  // Sorted. The empty one is 1.

struct Polynomial {
  std::map<Monomial, std::int64_t> terms;  // No coefficient is 0.

  static Polynomial of(std::int64_t constant);
  [[nodiscard]] std::optional<std::int64_t> constant() const;

  friend bool operator==(const Polynomial&, const Polynomial&) = default;
};

/// These wrap, as ints do.
Polynomial operator+(Polynomial a, const Polynomial& b);
Polynomial operator-(const Polynomial& a, const Polynomial& b);
Polynomial operator*(const Polynomial& a, const Polynomial& b);

class IndexAlgebra {
 public:
  using Loops = std::set<Atom>;  // Loop variables.

  struct Value {
    Polynomial polynomial;
    Loops loops;  // Those that it may change with.
  };

  Atom declare_loop(const std::string& variable);
  void declare_let(const std::string& name, const Expr& value);
  /// An accumulator or a reduction, which may differ in each iteration of `around`.
  void declare_opaque(const std::string& name, Loops around);

  const Value& value_of(const Expr& expr);
  [[nodiscard]] Loops loops_of(const Monomial& monomial) const;
  [[nodiscard]] Loops loops_of(const Polynomial& polynomial) const;

 private:
  Value atom_value(const Expr& expr, const std::vector<const Value*>& operands);

  std::unordered_map<Expr, Value> values_;
  std::unordered_map<std::string, Loops> opaque_;
  std::unordered_map<Expr, Atom> atoms_;  // By the node over the polynomials of its operands.
  std::vector<Loops> atom_loops_;
};

}  // namespace og
