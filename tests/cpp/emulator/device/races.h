// Finds data races, which running one thread at a time would hide.
//
// A thread runs for a turn, from one barrier or shuffle to the next. The sanitizer checks an
// address only once in `y[k] += e`, so its hooks cannot tell a write from a read: an access counts
// as a write if the bytes have changed by the end of the turn. Threads that all store the same
// value therefore do not race.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace og::emulator {

enum class Access : std::uint8_t { kLoad, kStore, kAtomic };

class RaceDetector {
 public:
  /// Each block has memory that is `per_block` to itself.
  void watch(std::string name, std::span<const std::byte> memory, bool per_block);

  void begin_launch();
  void begin_block();
  void pass_barrier() { ++phase_; }

  /// Before the access. One outside the watched memory is ignored.
  void note(const void* address, std::size_t bytes, Access access);
  /// Fails if what `thread` did in its turn races with another.
  void end_turn(unsigned thread);

 private:
  struct Stamp {
    std::uint32_t phase = 0;
    std::uint32_t thread = 0;
  };
  using History = std::array<Stamp, 3>;  // Of one byte, for each kind of Access.

  struct Region {
    std::string name;
    std::span<const std::byte> memory;
    bool per_block;
    std::vector<History> histories;
  };

  /// A part of an access, of up to one word.
  struct Touch {
    Region* region;
    std::size_t offset;
    std::size_t bytes;
    std::uint64_t before;
    Access access;
  };

  void record(Region& region, std::size_t offset, Access access, unsigned thread) const;

  std::vector<Region> regions_;
  std::vector<Touch> touches_;
  // Phases are counted over all launches, so that no history needs clearing.
  std::uint32_t phase_ = 0;
  std::uint32_t first_phase_of_block_ = 0;
  std::uint32_t first_phase_of_launch_ = 0;
};

/// The one that the sanitizer's hooks report to.
extern RaceDetector races;

}  // namespace og::emulator
