// Every read and write of some tensors, with its indices as polynomials and the way to it.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/ir/op.h"
#include "jit/ir/proof/bounds.h"
#include "jit/ir/proof/index_algebra.h"

namespace og {

/// A statement on the way to an access.
struct Waypoint {
  const Stmt* statement;  // Null for what follows a block: a scan's stop, a reduction's term.
  const Block* block;     // The one that it stands in.
  std::size_t number;     // In that block.
};

struct ElementAccess {
  bool writes;
  Expr element;
  int line;
  std::vector<Polynomial> indices;
  /// From the block that declares the tensor, down to the statement that holds the access.
  std::vector<Waypoint> path;
};

class Accesses {
 public:
  /// `op` must outlive this.
  Accesses(const Op& op, const std::unordered_set<std::string>& tensors);

  /// By tensor, in the order of the text.
  [[nodiscard]] const std::map<std::string, std::vector<ElementAccess>>& all() const {
    return accesses_;
  }
  [[nodiscard]] const IndexAlgebra& algebra() const { return algebra_; }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }
  /// Of a loop, a scan or a reduction.
  [[nodiscard]] Atom variable_of(const Stmt& loop) const { return variables_.at(&loop); }
  [[nodiscard]] const std::string& name_of(Atom variable) const { return names_.at(variable); }
  /// The variables of the loops around an access, from waypoint `depth` inwards.
  [[nodiscard]] IndexAlgebra::Loops loops_around(const ElementAccess& access,
                                                 std::size_t depth) const;

 private:
  void gather(const Block& block, const Expr* result, int line);
  void gather(const Stmt& stmt);
  void gather(const Expr& root, int line);
  void note(bool writes, const Expr& element, int line);
  void open_loop(const Stmt& loop, const Range& range);
  Polynomial polynomial_of(const Expr& expr) { return algebra_.value_of(expr).polynomial; }

  IndexAlgebra algebra_;
  Bounds bounds_;
  std::map<std::string, std::vector<ElementAccess>> accesses_;
  std::unordered_map<const Stmt*, Atom> variables_;
  std::unordered_map<Atom, std::string> names_;
  std::unordered_map<std::string, std::size_t> declared_at_;  // How long the path is outside it.
  std::vector<Waypoint> path_;
  IndexAlgebra::Loops open_;
};

}  // namespace og
