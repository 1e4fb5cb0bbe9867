// Moving parts of a store's value into local buffers, which earlier stores fill.
#pragma once

#include <unordered_map>

#include "jit/program/program.h"
#include "jit/value/extraction.h"

namespace og {

/// Local buffers that each hold a value at every point of some loops.
class LocalTables {
 public:
  LocalTables(Scratch& scratch, std::string purpose)
      : scratch_(&scratch), purpose_(std::move(purpose)) {}

  /// The buffer that holds `value` over `loops`. If it is new, its store is added to `body`.
  BufferRef hold(const Value& value, const Values& loops, Body& body);
  /// The same value, read from that buffer.
  Value read(const Value& value, const Values& loops, Body& body);

 private:
  Scratch* scratch_;
  std::string purpose_;
  std::unordered_map<Value, std::pair<BufferRef, Values>> held_;
};

/// An element of `buffer` that is known to hold `value`, with the range of an int restored.
Value standing_for(const Value& value, const BufferRef& buffer, const Values& indices);

/// Those of the value's variables that are not among `bound`.
Values variables_beyond(const Value& value, const Values& bound);

}  // namespace og
