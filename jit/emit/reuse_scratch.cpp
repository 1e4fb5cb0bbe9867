#include "jit/emit/reuse_scratch.h"

#include <algorithm>
#include <map>

#include "jit/program/guards.h"

namespace og {
namespace {

struct Lifetime {
  BufferRef buffer;
  std::size_t first;  // Launches.
  std::size_t last;
};

/// In the order of their starts.
std::vector<Lifetime> lifetimes_in(const std::vector<Variant::Launch>& launches) {
  std::vector<Lifetime> lifetimes;
  std::map<BufferRef, std::size_t> places;
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    // What a repeated launch touches is alive throughout its outermost loop.
    const auto shares_loop = [&](std::size_t other) {
      return other < launches.size() && !launches[launch].repeats.empty() &&
             !launches[other].repeats.empty() &&
             launches[other].repeats[0] == launches[launch].repeats[0];
    };
    std::size_t first = launch;
    std::size_t last = launch;
    while (first > 0 && shares_loop(first - 1)) --first;
    while (shares_loop(last + 1)) ++last;
    for (const BufferRef& buffer : launches[launch].buffers) {
      if (buffer->role != Buffer::Role::kScratch) continue;
      const auto [place, is_new] = places.try_emplace(buffer, lifetimes.size());
      if (is_new) lifetimes.push_back({buffer, first, last});
      lifetimes[place->second].last = last;
    }
  }
  return lifetimes;
}

struct Slot {
  std::vector<BufferRef> buffers;
  double bytes = 0;
  std::size_t last = 0;
};

/// Of the free slots, the smallest that is large enough, or else the largest.
Slot* best_fit(std::vector<Slot>& slots, std::size_t launch, double bytes) {
  const auto misfit = [&](const Slot& slot) {
    return std::pair(std::max(bytes - slot.bytes, 0.0), slot.bytes);
  };
  Slot* best = nullptr;
  for (Slot& slot : slots) {
    if (slot.last < launch && (best == nullptr || misfit(slot) < misfit(*best))) best = &slot;
  }
  return best;
}

}  // namespace

Variant reuse_scratch(Variant variant) {
  std::vector<Slot> slots;
  for (const auto& [buffer, first, last] : lifetimes_in(variant.launches)) {
    const double bytes = bytes_of(*buffer, variant.guards.typical);
    Slot* slot = best_fit(slots, first, bytes);
    if (slot == nullptr) slot = &slots.emplace_back();
    slot->buffers.push_back(buffer);
    slot->bytes = std::max(slot->bytes, bytes);
    slot->last = last;
  }
  // Scratch that no kernel touches has no place to clear.
  std::erase_if(variant.cleared, [&](const BufferRef& buffer) {
    return buffer->role == Buffer::Role::kScratch &&
           std::ranges::none_of(slots, [&](const Slot& slot) {
             return std::ranges::count(slot.buffers, buffer) > 0;
           });
  });
  for (Slot& slot : slots) variant.slots.push_back(std::move(slot.buffers));
  return variant;
}

}  // namespace og
