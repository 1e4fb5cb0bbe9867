// Ordered loops, as the back end holds them: stores that run one after the other, inside sweeps.
//
//   for each r < R                                  # The instances, which are independent.
//     sweep t < T                                   # In order.
//       h[r, t + 1, n] += a[n] * h[r, t, n]  for n  # Each store has parallel loops of its own.
//
// As `specialise` leaves it, an element is read only once it is finished, so a value still means
// the same wherever it stands. The passes of jit/ordered then reuse storage. From there on a read
// gives what the buffer holds when its store runs, and no store reads an element that it writes.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "jit/program/store.h"

namespace og {

/// Orders buffers the same way in every run.
struct ByNumber {
  bool operator()(const BufferRef& a, const BufferRef& b) const {
    return std::pair(a->role, a->number) < std::pair(b->role, b->number);
  }
};
using BufferSet = std::set<BufferRef, ByNumber>;

struct Work;
using Body = std::vector<Work>;

struct Sweep {
  /// Counts from 0 whichever way the source runs. Its extent is evaluated once, at the start.
  Value step;
  Body body;
  /// A bool that is read after each step, and ends the sweep if it is set. From `mask_sweeps` on it
  /// is read before the first step too.
  BufferRef stop;
  /// The ints in the source's range. The extent is this, or zero under a guard that fails.
  Value length = int_value(0);
  /// How many steps have run, once it is over.
  Value steps_run = int_value(0);
  /// The buffers that it adds to, which start at zero, and the stores that then give a state its
  /// first value. `place_states` turns both into plain stores.
  std::vector<BufferRef> sums;
  std::vector<Store> first_values;
  /// It is short, and its steps index arrays that should stay in registers.
  bool unrolled = false;
  /// For reports: about how many steps it runs each time, where its extent says too little.
  std::optional<Value> expected_steps;

  /// If not, `steps_run` means nothing.
  [[nodiscard]] bool knows_its_steps() const { return !stop || !int_constant(steps_run); }
};

struct Work {
  /// The instances and the steps around a store are not among its loops.
  std::variant<Store, Sweep> node;
};

/// Who runs the instances of a recurrence: a block of threads on a GPU, and a task on the CPU.
struct Team {
  int threads = 1;
  /// A team runs several instances side by side. This loop of its stores tells them apart.
  std::optional<Value> member;
  /// The team's number. If there are fewer teams than instances, each runs several in turn.
  Value number = int_value(0);
  /// The tensors whose elements several teams add to, with atomics.
  BufferSet contended;
  /// The locals that hold the largest of what its members store there.
  BufferSet maxima;
};

struct Recurrence {
  Values instances;  // Of static extents.
  Body body;
  Team team;  // From `form_teams` on.
};

/// Calls `see` on each Store or each Sweep at any depth, in the order written.
template <class Node, class AnyBody, class See>
void visit_work(AnyBody&& body, const See& see) {
  for (auto& work : body) {
    if (auto* node = std::get_if<Node>(&work.node)) see(*node);
    if (auto* sweep = std::get_if<Sweep>(&work.node)) visit_work<Node>(sweep->body, see);
  }
}

bool is_innermost(const Sweep& sweep);

/// One that may stop is taken to be short.
double typical_steps(const Sweep& sweep);
/// How many elements it stores in all.
double typical_points(const Recurrence& recurrence);

/// With the first values.
std::vector<Store> stores_in(const Body& body);

/// Every index, value, guard, loop and step.
Values roots_of(const Store& store);
Values roots_of(const Body& body);

Store map_values(Store store, const std::function<Value(const Value&)>& change);
Body map_values(Body body, const std::function<Value(const Value&)>& change);

BufferSet buffers_in(const Values& roots);
BufferSet buffers_written(const Body& body);
bool reads_any(const Value& value, const BufferSet& buffers);

/// A variable for each axis, or zero for one of size 1. Equal shapes get the same ones.
Values variables_over(const Values& shape, Values taken = {});

/// The store that sets the element `indices`, at each point of those `loops` that are variables.
Store setting(const BufferRef& buffer, Values indices, const Value& value, Values loops);
Store zeroing(const BufferRef& buffer);

/// Whether some index is plus or minus `variable`, and otherwise free of it and of `others`.
bool determines(const Values& indices, const Value& variable, const Values& others);

inline Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline void extend(Body& body, Body more) {
  body.insert(body.end(), std::make_move_iterator(more.begin()),
              std::make_move_iterator(more.end()));
}

}  // namespace og
