// Bounds on polynomials, from the ranges of loops and from `min` and `max`.
//
//   t - k  for  1 <= k < K   =>   at most t - 1
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "jit/ir/proof/index_algebra.h"

namespace og {

class Bounds {
 public:
  enum class Side : std::uint8_t { kLower, kUpper };

  /// `bound` must be made of atoms that are older than `atom`.
  void add(Atom atom, Side side, Polynomial bound);
  /// Declares `atom` to be `max(a, b)` if `side` is kLower, and `min(a, b)` if it is kUpper.
  void add_extreme(Atom atom, Side side, const Polynomial& a, const Polynomial& b);

  /// Bounds on `value` that hold no `unwanted` atom. There may be none, or several.
  [[nodiscard]] std::vector<Polynomial> without(const Polynomial& value, Side side,
                                                const std::function<bool(Atom)>& unwanted) const;
  /// The tightest bound that is a number.
  [[nodiscard]] std::optional<std::int64_t> constant(const Polynomial& value, Side side) const;

 private:
  std::map<std::pair<Atom, Side>, std::vector<Polynomial>> known_;
};

}  // namespace og
