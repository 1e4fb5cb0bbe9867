// The rule for `=`: nothing else may write that element. The front end enforces it, and the
// printer asks it which writes it may spell so.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "jit/ir/op.h"

namespace og {

/// Why a write could not be shown to be the only one of its element.
struct Doubt {
  enum class Kind : std::uint8_t {
    kRepeated,    // Its indices do not tell the values of the loop `variable` apart.
    kOtherWrite,  // The write on `line` may meet it.
    /// As kOtherWrite, but that stands in the other branch of an `if`, so they could meet only from
    /// different iterations.
    kOtherBranch,
    kTooManyWrites,  // There are too many others to compare it with.
  };

  Kind kind;
  std::string variable;
  int line = 0;
};

/// A doubt for each write of `op` that is marked `sole` and cannot be shown to be.
std::unordered_map<const Write*, Doubt> doubt_sole_writes(const Op& op);

}  // namespace og
