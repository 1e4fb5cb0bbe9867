// Which of the loops around a value can change it.
#pragma once

#include <bitset>
#include <string>
#include <unordered_map>

#include "jit/ir/op.h"

namespace og {

struct Dependence {
  /// Loops deeper than this share the last bit.
  static constexpr std::size_t kDeepest = 63;
  /// By depth, from 0 for the outermost.
  using Loops = std::bitset<kDeepest + 1>;

  Loops loops;
  bool is_reduction = false;  // Its definition holds a loop that is not short.
};

/// For each let, accumulator, reduction and loop variable. A guard around a declaration decides
/// only whether there is a value, and so does not count; nor do a loop's bounds for its variable.
std::unordered_map<std::string, Dependence> find_dependences(const Block& body);

/// A loop of so many iterations costs less to repeat than to restructure.
constexpr std::int64_t kShortLoop = 8;

/// Whether its bounds are literals that are close together.
bool is_short(const Range& range);

}  // namespace og
