#include "jit/ordered/influence.h"

#include <algorithm>
#include <map>

#include "jit/ordered/accesses.h"
#include "jit/value/logic.h"

namespace og {
namespace {

using Sources = std::vector<bool>;

void add_to(Sources& sources, const Sources& more) {
  for (std::size_t slot = 0; slot < more.size(); ++slot)
    sources[slot] = sources[slot] || more[slot];
}

Influence of_one_step(const std::vector<Slot>& slots, const BufferSet& state,
                      const std::vector<Store>& step) {
  const Sources none(slots.size());
  std::map<BufferRef, std::vector<Sources>, ByNumber> held;
  for (const BufferRef& window : state) held[window].resize(window->shape[0]->bounds.high, none);
  const auto held_in = [&](const Slot& slot) -> Sources& {
    return held.at(slot.window).at(slot.index->bounds.low);
  };
  const auto for_each_at = [&](const BufferRef& window, const Value& index, const auto& see) {
    for (std::int64_t slot = 0; slot < std::ssize(held.at(window)); ++slot) {
      if (may_overlap({index}, {int_value(slot)})) see(held.at(window)[slot]);
    }
  };
  for (std::size_t number = 0; number < slots.size(); ++number)
    held_in(slots[number])[number] = true;

  for (const Store& store : step) {
    if (!state.contains(store.buffer)) continue;
    Sources read = none;
    for (const BufferRef& window : state) {
      for (const Values& indices : reads_of(window, {store.value}))
        for_each_at(window, indices[0], [&](const Sources& each) { add_to(read, each); });
    }
    const bool replaces =
        !store.accumulates && is_true(store.guard) && int_constant(store.indices[0]) &&
        std::all_of(store.indices.begin() + 1, store.indices.end(), [&](const Value& index) {
          return is_zero(index) || contains(store.owned, index);
        });
    for_each_at(store.buffer, store.indices[0], [&](Sources& each) {
      if (replaces) each = none;
      add_to(each, read);
    });
  }
  Influence influence;
  for (const Slot& slot : slots) influence.push_back(held_in(slot));
  return influence;
}

Influence one_after_the_other(const Influence& first, const Influence& second) {
  Influence both(first.size(), Sources(first.size()));
  for (std::size_t to = 0; to < both.size(); ++to) {
    for (std::size_t through = 0; through < both.size(); ++through) {
      if (second[to][through]) add_to(both[to], first[through]);
    }
  }
  return both;
}

}  // namespace

std::optional<Influence> influence_among(const std::vector<Slot>& slots, const BufferSet& state,
                                         const std::vector<Store>& step) {
  const Influence once = of_one_step(slots, state, step);
  Influence latest = once;
  Influence ever = once;
  // Powers of a boolean matrix that settle at all do so within the square of its size.
  for (std::size_t steps = 0; steps <= slots.size() * slots.size(); ++steps) {
    const Influence next = one_after_the_other(latest, once);
    if (next == latest) return ever;
    latest = next;
    for (std::size_t to = 0; to < ever.size(); ++to) add_to(ever[to], next[to]);
  }
  return std::nullopt;
}

}  // namespace og
