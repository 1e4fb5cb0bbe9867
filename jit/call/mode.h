// What a caller chooses about the arithmetic of compiled kernels. Each mode has variants of its
// own.
#pragma once

#include <cstdint>

namespace og {

enum class Precision : std::uint8_t {
  kFull,
  kFast,  // Tensor cores may take a factor rounded once, to a half type or to TF32.
};

struct Mode {
  /// Every run gives the same bits. Only a GPU's atomics need to change for that.
  bool deterministic = false;
  Precision precision = Precision::kFull;

  friend bool operator==(const Mode&, const Mode&) = default;
};

}  // namespace og
