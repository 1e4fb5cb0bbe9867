#include "tests/cpp/emulator/device/races.h"

#include <algorithm>

#include "tests/cpp/emulator/device/fail.h"

namespace og::emulator {
namespace {

/// Not memcpy, which the sanitizer would check.
std::uint64_t word_at(const volatile std::byte* address, std::size_t bytes) {
  std::uint64_t word = 0;
  for (std::size_t byte = 0; byte < bytes; ++byte) {
    word = word << 8U | std::to_integer<std::uint64_t>(address[byte]);
  }
  return word;
}

}  // namespace

RaceDetector races;

void RaceDetector::watch(std::string name, std::span<const std::byte> memory, bool per_block) {
  regions_.push_back({std::move(name), memory, per_block, std::vector<History>(memory.size())});
}

void RaceDetector::begin_launch() { first_phase_of_launch_ = ++phase_; }

void RaceDetector::begin_block() { first_phase_of_block_ = ++phase_; }

void RaceDetector::note(const void* address, std::size_t bytes, Access access) {
  for (Region& region : regions_) {
    const std::size_t first = reinterpret_cast<std::uintptr_t>(address) -
                              reinterpret_cast<std::uintptr_t>(region.memory.data());
    if (first >= region.memory.size()) continue;
    for (std::size_t offset = first; offset < first + bytes; offset += sizeof(std::uint64_t)) {
      const std::size_t part = std::min(first + bytes - offset, sizeof(std::uint64_t));
      touches_.push_back({&region, offset, part, word_at(&region.memory[offset], part), access});
    }
    return;
  }
}

void RaceDetector::end_turn(unsigned thread) {
  for (const auto& [region, offset, bytes, before, access] : touches_) {
    const bool changed = word_at(&region->memory[offset], bytes) != before;
    if (access == Access::kStore && !changed) continue;
    const Access effect = access == Access::kLoad && changed ? Access::kStore : access;
    for (std::size_t byte = 0; byte < bytes; ++byte) record(*region, offset + byte, effect, thread);
  }
  touches_.clear();
}

void RaceDetector::record(Region& region, std::size_t offset, Access access,
                          unsigned thread) const {
  constexpr std::array kNames{"a read", "a write", "an atomic"};
  const auto kind = static_cast<std::size_t>(access);
  History& history = region.histories[offset];
  bool stands_for_this = false;
  for (std::size_t earlier = 0; earlier < history.size(); ++earlier) {
    const Stamp& stamp = history[earlier];
    const bool by_another_block = !region.per_block && stamp.phase >= first_phase_of_launch_ &&
                                  stamp.phase < first_phase_of_block_;
    if (!by_another_block && (stamp.phase != phase_ || stamp.thread == thread)) continue;
    if (earlier != kind || access == Access::kStore) {
      fail("data race at byte ", offset, " of ", region.name, ": ", kNames[kind], " after ",
           kNames[earlier], " by thread ", stamp.thread,
           by_another_block ? " of another block" : " with no barrier between");
    }
    // Keeping the other thread's stamp lets a later write by this one be caught.
    stands_for_this = true;
  }
  if (!stands_for_this) history[kind] = {phase_, thread};
}

}  // namespace og::emulator

// The kernel's library is linked so that its calls to the sanitizer come here first.
// NOLINTBEGIN(readability-identifier-naming)
#define OG_HOOK(name, bytes, access)                                            \
  extern "C" void __asan_##name(const void* address, std::size_t size);         \
  extern "C" void __wrap___asan_##name(const void* address, std::size_t size) { \
    __asan_##name(address, size);                                               \
    og::emulator::races.note(address, bytes, og::emulator::Access::access);     \
  }
#define OG_HOOKS(suffix, bytes) \
  OG_HOOK(load##suffix, bytes, kLoad) OG_HOOK(store##suffix, bytes, kStore)
OG_HOOKS(1, 1)
OG_HOOKS(2, 2)
OG_HOOKS(4, 4)
OG_HOOKS(8, 8)
OG_HOOKS(16, 16)
OG_HOOKS(N, size)
// NOLINTEND(readability-identifier-naming)
