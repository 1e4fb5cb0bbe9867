// The rule "write, then read", element by element: a scan may read a tensor that it writes, if
// every read is of an element that is finished.
//
//   scan t < T { y[t] = x[t] + (y[t - 1] ?? 0) }    # Proved: the lag is 1.
//   scan t < T { y[t] = x[t] + (y[t + 1] ?? 0) }    # A hazard.
//
// Each read is held against each write, from the declaring block inwards. A scan around both needs
// a time axis, on which their indices show that the write's step is not the later one. A `for`
// around both needs an axis that tells its iterations apart. Once they are in different statements,
// the write's must come first. Swapping reads with writes and reversing every order keeps all of
// that, so the rule holds for a gradient too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "jit/ir/op.h"

namespace og {

/// A read that a write could not be shown to precede.
struct Hazard {
  enum class Kind : std::uint8_t {
    kIncomplete,   // No scan is around both.
    kNoTimeAxis,   // No index of the writes follows the scan over `variable`.
    kLaterStep,    // A later step of the scan over `variable` may write the element.
    kSameStep,     // The same step may, and not before the read.
    kOtherTrip,    // Another iteration of the `for` over `variable` may.
    kTooManyPairs  // There are too many reads and writes to compare.
  };

  Kind kind;
  Expr read;
  int read_line = 0;
  int write_line = 0;
  std::string variable;
  bool backwards = false;
};

struct OrderProof {
  std::optional<Hazard> hazard;
  /// The variables on whose ranges the proof may rest, such as `k` in `y[t - k]`.
  std::unordered_set<std::string> lags;
};

OrderProof prove_order(const Op& op);

}  // namespace og
