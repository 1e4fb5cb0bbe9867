#include "jit/emit/reuse_scratch.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "jit/program/guards.h"

namespace og {
namespace {

struct Lifetime {
  BufferRef buffer;
  std::size_t first;  // Launches.
  std::size_t last;
};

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

using Slot = std::vector<Lifetime>;

bool is_free_for(const Slot& slot, const Lifetime& wanted) {
  return std::ranges::all_of(slot, [&](const Lifetime& held) {
    return held.last < wanted.first || wanted.last < held.first;
  });
}

}  // namespace

Variant reuse_scratch(Variant variant) {
  std::vector<Lifetime> lifetimes = lifetimes_in(variant.launches);
  // The largest first, so that none makes a slot longer by joining it.
  std::ranges::stable_sort(lifetimes, std::greater(), [&](const Lifetime& lifetime) {
    return bytes_of(*lifetime.buffer, variant.guards.typical);
  });
  std::vector<Slot> slots;
  for (const Lifetime& lifetime : lifetimes) {
    const auto free =
        std::ranges::find_if(slots, [&](const Slot& slot) { return is_free_for(slot, lifetime); });
    (free != slots.end() ? *free : slots.emplace_back()).push_back(lifetime);
  }
  // Scratch that no kernel touches has no place to clear.
  std::erase_if(variant.cleared, [&](const BufferRef& buffer) {
    return buffer->role == Buffer::Role::kScratch &&
           std::ranges::count(lifetimes, buffer, &Lifetime::buffer) == 0;
  });
  for (Slot& slot : slots) {
    std::ranges::sort(slot, {}, &Lifetime::first);
    std::ranges::transform(slot, std::back_inserter(variant.slots.emplace_back()),
                           &Lifetime::buffer);
  }
  return variant;
}

}  // namespace og
