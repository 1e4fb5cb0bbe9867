#include "jit/runtime/device/targets.h"

#include <array>

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr Target card(int architecture, int processors, int threads, int blocks, int shared_kib,
                      int cache_mib) {
  return {.kind = Target::Kind::kCuda,
          .architecture = architecture,
          .processors = processors,
          .threads_per_processor = threads,
          .blocks_per_processor = blocks,
          .registers_per_processor = 65536,
          .shared_bytes_per_processor = shared_kib * 1024,
          .l2_bytes = cache_mib * 1024 * 1024};
}

constexpr std::array kTypicalCards = {
    card(70, 80, 2048, 32, 96, 6),       // V100
    card(75, 40, 1024, 16, 64, 4),       // T4
    card(80, 108, 2048, 32, 164, 40),    // A100
    card(86, 82, 1536, 16, 100, 6),      // RTX 3090
    card(87, 16, 1536, 16, 164, 4),      // Jetson Orin
    card(89, 128, 1536, 24, 100, 72),    // RTX 4090
    card(90, 132, 2048, 32, 228, 50),    // H100, H200
    card(100, 148, 2048, 32, 228, 126),  // B200
    card(103, 148, 2048, 32, 228, 126),  // B300
    card(110, 20, 1536, 24, 228, 32),    // Jetson Thor
    card(120, 170, 1536, 24, 100, 96),   // RTX 5090
    card(121, 48, 1536, 24, 100, 24),    // GB10
};

int simd_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return 64;
  if (__builtin_cpu_supports("avx2")) return 32;
#endif
  return 16;
}

}  // namespace

Target cpu_target() { return {.kind = Target::Kind::kCpu, .vector_bytes = simd_bytes()}; }

Target named_target(std::string_view name) {
  if (name == "cpu") return cpu_target();
  for (const Target& target : kTypicalCards) {
    if (name == name_of(target)) return target;
  }
  throw ArgumentError(
      concat("unknown target '", name, "': expected cpu, ",
             join(kTypicalCards, ", ", [](const Target& target) { return name_of(target); })));
}

std::string name_of(const Target& target) {
  return target.is_cuda() ? concat("sm_", target.architecture) : "cpu";
}

}  // namespace og
