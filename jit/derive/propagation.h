// Carries a dual along a link, in either direction.
//
// A dual that may get no term at all has a flag, which each term sets. It meets a slope only where
// the flag is set, since zero times an infinite slope would be NaN. So a singularity on the other
// side of a guard stays out of the derivative.
//
//   y = sqrt(max(x, 0))   =>   d_y = d_t * 0.5 / y if not x < 0 else 0
//
// A flag for each element of a scan's state would double the work, so a state has none if every
// slice is sure to get a term, or if its dual meets no singular slope.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "jit/derive/certainty.h"
#include "jit/derive/differentiation.h"

namespace og {

class Propagation {
 public:
  /// What a link adds to a dual.
  struct Term {
    Expr value;
    Expr exists;
  };

  /// `seeded` are the tensors whose duals are given.
  Propagation(const Op& op, Differentiation& shared, Names seeded, Flow flow);

  Certainty& certainty() { return certainty_; }
  /// Must see each block before the links in it are followed.
  void survey(const Block& block);
  /// The flag and the dual of what a let, an accumulator or a reduction declares.
  Block declare(const Stmt& stmt);

  /// Calls `follow`, which follows the links of the scan's body and gives the places that it is
  /// sure to add to. It is called again whenever a state turns out to need its flag.
  void through_scan(const Stmt& scan, const std::function<Certainty::Places()>& follow);

  /// `source` is one end of the link.
  Term term_from(const Expr& source, const Link& link);
  Block add(const Term& term, const Expr& target, int line, bool sole = false);

 private:
  [[nodiscard]] bool keeps_zero(const Expr& term, const Expr& seed) const;
  const std::string& flag_of(const std::string& name);

  Differentiation* shared_;
  Flow flow_;
  std::optional<SlopeGraph> slopes_;  // Of the whole op, once a scan needs it.
  Names flagged_states_;
  Names signature_;
  Names whole_numbers_;  // Reals that were ints.
  Certainty certainty_;
  std::unordered_map<std::string, std::string> flags_;
};

}  // namespace og
