// Which values are used whenever they are computed. A `let` before a guard is not: where the guard
// fails its cotangent is zero, and zero times an infinite slope would be NaN.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/derive/walk.h"
#include "jit/ir/op.h"

namespace og {

/// Is told of the uses while the blocks are walked backwards, so that all those of a value have
/// been seen by the time that its definition is.
class Certainty {
 public:
  /// Variables and elements that one block is sure to use. An index may stand for a whole axis.
  using Uses = std::unordered_set<Expr>;

  /// `fixed` are the sizes and the attributes.
  Certainty(Names fixed, Names used) : fixed_(std::move(fixed)), used_(std::move(used)) {}

  void take_as_used(const std::string& name) { used_.insert(name); }
  void declare(const Acc& acc) { shapes_.insert_or_assign(acc.name, acc.shape); }

  void open() { blocks_.emplace_back(); }
  Uses close();

  /// Each of these adds to the block that is open.
  void note(const Expr& place);
  void note_block(Uses uses) { blocks_.back().merge(uses); }
  void note_branches(const Expr& condition, Uses if_true, const Uses& if_false);
  /// A loop whose length the sizes give is taken to run.
  void note_loop(const Range& range, const Uses& body);

  /// Whether every element of it is used.
  [[nodiscard]] bool is_used(const std::string& name) const;

 private:
  Names fixed_;
  Names used_;  // Everywhere, as outputs are.
  std::unordered_map<std::string, std::vector<Expr>> shapes_;
  std::vector<Uses> blocks_;
};

}  // namespace og
