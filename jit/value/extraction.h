// Rewriting a value from the root down, for replacements that hold what else would be replaced.
#pragma once

#include <unordered_map>

#include "jit/value/value.h"

namespace og {

/// Replaces the outermost values that `pick` gives a replacement for. It does not look into the
/// extents of loops.
class Extraction {
 public:
  using Pick = std::function<std::optional<Value>(const Value&)>;
  explicit Extraction(Pick pick) : pick_(std::move(pick)) {}

  Value operator()(const Value& value);

 private:
  Pick pick_;
  std::unordered_map<Value, Value> done_;
};

/// Replaces each key of `replacements`, which must outlive it.
Extraction replacing(const std::unordered_map<Value, Value>& replacements);

}  // namespace og
