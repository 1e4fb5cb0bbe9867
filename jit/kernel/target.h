// What the scheduler knows of the machine that it compiles for.
#pragma once

#include <cstdint>

namespace og {

struct Target {
  enum class Kind : std::uint8_t { kCpu, kCuda };

  Kind kind = Kind::kCpu;
  /// CUDA: 90 for sm_90.
  int architecture = 0;
  /// CUDA: multiprocessors. The CPU's thread count is left out on purpose, so that the order of a
  /// sum never depends on it.
  int processors = 0;
  /// CUDA: what one multiprocessor holds at once.
  int threads_per_processor = 0;
  int blocks_per_processor = 0;
  int registers_per_processor = 0;
  int shared_bytes_per_processor = 0;
  /// CUDA: the cache that all multiprocessors share.
  int last_cache_bytes = 0;
  /// The widest access: 16 on a GPU, the SIMD register on a CPU.
  int vector_bytes = 16;

  [[nodiscard]] bool is_cuda() const { return kind == Kind::kCuda; }

  friend bool operator==(const Target&, const Target&) = default;
};

}  // namespace og
