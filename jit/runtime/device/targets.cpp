#include "jit/runtime/device/targets.h"

#include <algorithm>
#include <array>
#include <span>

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

struct ProcessorLevel {
  std::string_view name;
  std::string_view march;
  int vector_bytes;
};

/// Each level of x86-64 has all that the one before it has.
constexpr std::array<ProcessorLevel, 5> kLevels{{{"x86-64", "x86-64", 16},
                                                 {"x86-64-v2", "x86-64-v2", 16},
                                                 {"x86-64-v3", "x86-64-v3", 32},
                                                 {"x86-64-v4", "x86-64-v4", 64},
                                                 {"aarch64", "armv8-a", 16}}};

/// Those that this processor has, from the lowest.
std::span<const ProcessorLevel> own_levels() {
#if defined(__x86_64__)
  const bool v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool v3 = v2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return std::span(kLevels).first(v4 ? 4 : v3 ? 3 : v2 ? 2 : 1);
#elif defined(__aarch64__)
  return std::span(kLevels).last(1);
#else
  return {};
#endif
}

Target processor(const ProcessorLevel& level) {
  return {.kind = Target::Kind::kCpu, .vector_bytes = level.vector_bytes};
}

/// A cubin runs on the later GPUs of its major version, except on Jetsons.
bool runs_on(const Target& card, const Target& device) {
  constexpr int kOrin = 87;
  if (card.architecture == device.architecture) return true;
  return card.architecture / 10 == device.architecture / 10 &&
         card.architecture < device.architecture && card.architecture != kOrin &&
         device.architecture != kOrin;
}

}  // namespace

Target cpu_target() { return own_levels().empty() ? Target{} : processor(own_levels().back()); }

Target named_target(std::string_view name) {
  if (name == "cpu") return cpu_target();
  for (const Target& target : kTypicalCards) {
    if (name == name_of(target)) return target;
  }
  for (const ProcessorLevel& level : kLevels) {
    if (name == level.name) return processor(level);
  }
  throw ArgumentError(
      concat("unknown target '", name, "': expected cpu, ",
             join(kTypicalCards, ", ", [](const Target& target) { return name_of(target); }), ", ",
             join(kLevels, ", ", &ProcessorLevel::name)));
}

std::string name_of(const Target& target) {
  return target.is_cuda() ? concat("sm_", target.architecture) : "cpu";
}

std::string portable_name_of(const Target& device) {
  if (device.is_cuda() || own_levels().empty()) return name_of(device);
  return std::string(own_levels().back().name);
}

std::string_view march_of(std::string_view level) {
  const auto* found = std::ranges::find(kLevels, level, &ProcessorLevel::name);
  return found != kLevels.end() ? found->march : "";
}

int fitness_of(std::string_view name, const Target& device) {
  if (device.is_cuda()) {
    for (const Target& card : kTypicalCards) {
      if (name == name_of(card) && runs_on(card, device)) return card.architecture;
    }
    return 0;
  }
  const std::span<const ProcessorLevel> own = own_levels();
  const auto found = std::ranges::find(own, name, &ProcessorLevel::name);
  return found != own.end() ? static_cast<int>(found - own.begin()) + 1 : 0;
}

}  // namespace og
