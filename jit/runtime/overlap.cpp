#include "jit/runtime/overlap.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <span>

#include "jit/call/layout.h"
#include "jit/ir/limits.h"

namespace og {
namespace {

constexpr int kMostTrials = 1 << 12;

/// Up to `most` moves of `bytes` each: along an axis, or within an element.
struct Stride {
  std::uint64_t bytes;
  std::uint64_t most;
};

/// Whether some moves add up to `distance`. The longest strides come first.
bool can_cover(std::span<const Stride> strides, std::uint64_t distance, int& trials_left) {
  if (strides.empty()) return distance == 0;
  const auto [bytes, most] = strides.front();
  const auto shorter = strides.subspan(1);
  std::uint64_t reach = 0;
  for (const Stride& stride : shorter) reach += stride.bytes * stride.most;

  const std::uint64_t fewest = distance <= reach ? 0 : (distance - reach - 1) / bytes + 1;
  for (std::uint64_t moves = fewest; moves <= std::min(most, distance / bytes); ++moves) {
    if (--trials_left < 0) return false;
    if (can_cover(shorter, distance - moves * bytes, trials_left)) return true;
  }
  return false;
}

}  // namespace

TensorBytes::TensorBytes(const Layout& layout)
    : layout_(&layout),
      first_(footprint(layout).begin * size_in_bytes(layout.dtype)),
      last_(footprint(layout).end * size_in_bytes(layout.dtype) - 1) {}

// Moves up from our first byte and moves down from the other's last meet at a shared byte if
// together they cover the distance.
bool TensorBytes::meets(const TensorBytes& other, std::uint64_t distance) const {
  std::array<Stride, 2 * kMaxRank + 1> room;
  std::size_t count = 0;
  const auto add = [&](std::uint64_t bytes, std::uint64_t most) {
    if (bytes == 0 || most == 0) return;
    const std::span known(room.data(), count);
    if (const auto same = std::ranges::find(known, bytes, &Stride::bytes); same != known.end()) {
      same->most += most;
    } else {
      room[count++] = {bytes, most};
    }
  };
  for (const Layout* layout : {layout_, other.layout_}) {
    const std::uint64_t element = size_in_bytes(layout->dtype);
    add(1, element - 1);
    for (std::size_t axis = 0; axis < layout->shape.size(); ++axis) {
      if (!stride_matters(*layout, axis)) continue;
      add(std::abs(layout->strides[axis]) * element, layout->shape[axis] - 1);
    }
  }
  const std::span strides(room.data(), count);
  std::ranges::sort(strides, std::greater(), &Stride::bytes);
  int trials_left = kMostTrials;
  return can_cover(strides, distance, trials_left);
}

}  // namespace og
