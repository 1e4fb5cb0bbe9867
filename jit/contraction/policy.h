// What the search for contractions knows of the target and of the call.
#pragma once

#include <cstdint>
#include <optional>

#include "jit/program/tiling.h"

namespace og {

struct ContractionPolicy {
  double processors;
  Accuracy accuracy;
  /// Tests get tiles at their small sizes too, and with every other seed short runs.
  std::optional<std::uint64_t> seed;
};

}  // namespace og
