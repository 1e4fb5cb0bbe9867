#include "jit/team/phases.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "jit/team/policy.h"
#include "jit/value/logic.h"

namespace og {
namespace {

using Stores = std::vector<const Store*>;

/// Whether each element that it writes is always written by the same thread.
bool keeps_its_threads(const Store& store) {
  return !store.accumulates ||
         (store.scattered.empty() && std::ranges::all_of(store.owned, [&](const Value& loop) {
            return loop->loop == kMemberLoop || contains(store.indices, loop);
          }));
}

class Cutter {
 public:
  explicit Cutter(const Team& team) : team_(team) {}

  /// `pending` are the stores since the last barrier.
  std::vector<Phase> cut(const Body& body, Stores& pending) {
    std::vector<Phase> phases;
    for (const Work& work : body) {
      const auto* sweep = std::get_if<Sweep>(&work.node);
      Stores stores;
      visit_work<Store>(std::span(&work, 1), [&](const Store& store) { stores.push_back(&store); });
      const bool waits = any_pair(pending, stores, &Cutter::races);
      if (waits) pending.clear();
      if (sweep != nullptr) {
        Stores carried;
        phases.push_back({waits, {}, sweep, cut_loop(sweep->body, carried)});
        stores = carried;
      } else if (waits || phases.empty() || phases.back().sweep != nullptr ||
                 any_pair(phases.back().stores, stores, &Cutter::follows)) {
        phases.push_back({waits, stores});
      } else {
        phases.back().stores.push_back(stores[0]);
      }
      pending.insert(pending.end(), stores.begin(), stores.end());
    }
    return phases;
  }

  /// The end of one trip comes before the start of the next. Barriers move as more is pending, so
  /// this goes on until a trip leaves nothing that it was not cut for.
  std::vector<Phase> cut_loop(const Body& body, Stores& carried) {
    for (;;) {
      Stores pending = carried;
      std::vector<Phase> phases = cut(body, pending);
      const std::size_t before = carried.size();
      for (const Store* store : pending) {
        if (std::ranges::count(carried, store) == 0) carried.push_back(store);
      }
      if (carried.size() == before) return phases;
    }
  }

 private:
  bool any_pair(const Stores& earlier, const Stores& later,
                bool (Cutter::*test)(const Store&, const Store&)) {
    return std::ranges::any_of(earlier, [&](const Store* a) {
      return std::ranges::any_of(later, [&](const Store* b) { return (this->*test)(*a, *b); });
    });
  }

  bool reads(const Store& store, const BufferRef& buffer) {
    auto known = reads_.find(&store);
    if (known == reads_.end()) known = reads_.emplace(&store, buffers_in(roots_of(store))).first;
    return known->second.contains(buffer);
  }

  [[nodiscard]] bool are_atomic(const Store& a, const Store& b) const {
    return a.accumulates && b.accumulates && team_.contended.contains(a.buffer);
  }

  bool follows(const Store& a, const Store& b) {
    return (a.buffer == b.buffer && !are_atomic(a, b)) || reads(b, a.buffer) || reads(a, b.buffer);
  }

  bool races(const Store& a, const Store& b) {
    const auto is_seen = [&](const Store& writer, const Store& reader) {
      return writer.buffer->role != Buffer::Role::kPrivate && reads(reader, writer.buffer);
    };
    const bool commute = are_atomic(a, b) || (&a == &b && keeps_its_threads(a));
    const bool overwrites =
        a.buffer == b.buffer && a.buffer->role != Buffer::Role::kPrivate && !commute;
    return team_.threads > 1 && (is_seen(a, b) || is_seen(b, a) || overwrites);
  }

  const Team& team_;
  std::map<const Store*, BufferSet> reads_;
};

}  // namespace

std::vector<Phase> cut_into_phases(const Body& body, const Team& team, bool repeats) {
  Stores pending;
  return repeats ? Cutter(team).cut_loop(body, pending) : Cutter(team).cut(body, pending);
}

}  // namespace og
