// Carries a dual along a link, in either direction.
//
// A dual that may get no term at all has a flag, which each term sets. It meets a slope only where
// the flag is set, since zero times an infinite slope would be NaN. So a singularity on the other
// side of a guard stays out of the derivative.
//
//   y = sqrt(max(x, 0))   =>   d_y = d_t * 0.5 / y if not x < 0 else 0
#pragma once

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
  Propagation(const Op& op, Differentiation& shared, Names seeded);

  Certainty& certainty() { return certainty_; }
  /// Must see each block before the links in it are followed.
  void survey(const Block& block);
  /// The flag and the dual of what a let, an accumulator or a reduction declares.
  Block declare(const Stmt& stmt);

  /// `source` is one end of the link.
  Term term_from(const Expr& source, const Link& link);
  Block add(const Term& term, const Expr& target, int line, bool sole = false);

 private:
  [[nodiscard]] bool keeps_zero(const Expr& term, const Expr& seed) const;
  const std::string& flag_of(const std::string& name);

  Differentiation* shared_;
  Names signature_;
  Names whole_numbers_;  // Reals that were ints.
  Certainty certainty_;
  std::unordered_map<std::string, std::string> flags_;
};

}  // namespace og
