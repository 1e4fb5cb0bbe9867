// The parts of a step that can be computed ahead of it, since they need no state.
#pragma once

#include <optional>
#include <unordered_map>

#include "jit/program/recurrence.h"

namespace og {

class Settled {
 public:
  /// `body` is what runs between the early computation and its use.
  explicit Settled(const Body& body) : changing_(buffers_written(body)) {}

  /// It reads nothing that the body writes.
  bool holds(const Value& value);

 private:
  BufferSet changing_;
  std::unordered_map<Value, bool> known_;
};

/// A read of a tensor in `value` that has all its `loops`. With one, a table of the value is no
/// larger than what it is made from.
std::optional<Value> widest_read(const Value& value, const Values& loops);

/// The most elements that a table over these static loops can have.
double most_points(const Values& loops);

}  // namespace og
