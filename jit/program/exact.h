// What feeds a jump: a comparison, an `int`, a `floor` or their kin. It must have the same bits
// wherever it is computed, so that a value equals itself, and an op and its derivatives pick the
// same cell.
#pragma once

#include <unordered_set>

#include "jit/program/program.h"

namespace og {

using ValueSet = std::unordered_set<Value>;

/// A fold of reals whose result depends on its order, in one nest.
struct Occurrence {
  std::size_t nest;
  Value fold;
};
/// Those that differ only in their indices, and so may compute the same number: `s[i, j]` and the
/// `s[k, j]` inside a `max`.
using Occurrences = std::vector<Occurrence>;

struct Exactness {
  /// The arithmetic that no pass may round differently.
  ValueSet values;
  /// The sums and products among that. A long one that is computed in one place only is left out,
  /// since it has one value whatever its order.
  std::vector<Occurrences> folds;
  /// All the sums and products whose rounding a jump can see, with those that are left out above.
  ValueSet compared;
  /// Whether a function such as `log` is among it.
  bool calls_libm = false;
};

Exactness find_exactness(const Program& program);

/// Whether so few terms lose little by being added one after the other.
bool is_short(const Value& fold);

}  // namespace og
