// The terms that one tensor is given, and their order. `max=` needs it to break a tie, and `=` on
// an output that updates an input needs it to find the last.
#pragma once

#include <functional>
#include <span>

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Where a term stands among those of its element, as digits: the first term has the lowest.
using Rank = std::vector<Expr>;

/// 0 past its end.
Expr digit_at(const Rank& rank, std::size_t level);

/// `condition`, and that `rank` starts with the digits that the int `tables` hold at `indices`.
Expr has_digits(Expr condition, const Rank& rank, std::span<const std::string> tables,
                const std::vector<Expr>& indices);

std::vector<const Write*> writes_to(const std::string& target, std::span<const Stmt> statements);

/// Calls `see` on each statement that is a write to `target`.
void visit_terms(std::span<Stmt> statements, const std::string& target,
                 const std::function<void(Stmt&, const Rank&)>& see);

/// The statements that write `target`, in the block that declares it, ready to be run again.
class Writers {
 public:
  Writers(std::string target, const Block& block, NameSupply& names);

  /// The number of the first of them in the block.
  [[nodiscard]] std::size_t place() const { return place_; }
  /// Of the longest rank.
  [[nodiscard]] std::size_t digits() const { return digits_; }

  /// A copy that declares `result`, and has what `replacement` gives, one statement or none, in
  /// place of each write to the target. It reads `stand_in` where they read the target.
  [[nodiscard]] Block again(
      Acc result, const std::string& stand_in,
      const std::function<Block(const Write&, const Rank&)>& replacement) const;

 private:
  std::string target_;
  NameSupply* names_;
  Block statements_;
  std::size_t place_ = 0;
  std::size_t digits_ = 0;
  int line_ = 0;
};

}  // namespace og
