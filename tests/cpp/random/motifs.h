// The skeletons of real ops, with holes for random expressions. Chance alone would seldom put
// together a window, a sampler or a search, nor at the sizes where the optimiser rewrites them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/cpp/random/expressions.h"

namespace og::test {

struct Motif {
  std::string name;
  /// The values that each size may take. One is called N.
  std::map<std::string, std::vector<std::int64_t>> sizes;
  /// As in a signature, with Extents for axes. `rows[N]: int < M` is trusted to index an M.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// For Expressions::expand. A block that holds a hole has its braces at the ends of lines.
  std::string body;
};

std::span<const Motif> motifs();

std::vector<Array> inputs_of(const Motif& motif);

/// Those of a line such as `for i < N, j < 2 {`. Its other ranges are left out.
std::vector<Scope::Counter> counters_of(const std::string& line);

}  // namespace og::test
