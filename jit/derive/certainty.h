// Which duals are sure to get a term, and so need no flag (see propagation.h). The cotangent of a
// `let` that is used only under a guard is not, nor the tangent of a sum that may be empty.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/derive/walk.h"
#include "jit/ir/op.h"

namespace og {

/// Is told of the terms in the order that they are added, so that all those of a dual have been
/// seen by the time that it is read.
class Certainty {
 public:
  /// Variables and elements that one block is sure to add to. An index may stand for a whole axis.
  using Places = std::unordered_set<Expr>;

  Certainty(Names sizes, Names everywhere)
      : sizes_(std::move(sizes)), everywhere_(std::move(everywhere)) {}

  void take_as_certain(const std::string& name) { everywhere_.insert(name); }
  void declare(const Acc& acc) { shapes_.insert_or_assign(acc.name, acc.shape); }

  void open() { blocks_.emplace_back(); }
  Places close();

  /// Each of these adds to the block that is open.
  void note(const Expr& place);
  void note_block(Places places) { blocks_.back().merge(places); }
  void note_branches(const Expr& condition, Places if_true, const Places& if_false);
  void note_loop(const Range& range, const Places& body);
  void note_scan(const Scan& scan, const Places& body);

  /// Whether every element of it gets a term.
  [[nodiscard]] bool is_certain(const std::string& name) const;
  /// Whether `places`, or the blocks that are open, hold a whole slice along its first axis.
  [[nodiscard]] static bool has_slice(const Places& places, const std::string& name);
  [[nodiscard]] bool has_slice(const std::string& name) const;

 private:
  /// A loop over a whole axis is taken to have some.
  [[nodiscard]] bool has_trips(const Range& range) const;

  Names sizes_;
  Names everywhere_;  // Such as the seeds.
  std::unordered_map<std::string, std::vector<Expr>> shapes_;
  std::vector<Places> blocks_;
};

}  // namespace og
