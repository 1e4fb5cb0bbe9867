// Whether a step is affine in its state, and if so, what it does to a change of that state.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "jit/program/recurrence.h"

namespace og {

class AffineParts {
 public:
  /// `change_of` stands for the change of an element of the state.
  AffineParts(BufferSet state, std::function<Value(const Value& read)> change_of)
      : state_(std::move(state)), change_of_(std::move(change_of)) {}

  /// `value` without its terms that are free of the state. Nothing unless it is affine in that.
  std::optional<Value> linear_part(const Value& value);

 private:
  std::optional<Value> derive(const Value& value);
  std::optional<Value> of_product(const Value& a, const Value& b);

  BufferSet state_;
  std::function<Value(const Value&)> change_of_;
  std::unordered_map<Value, std::optional<Value>> known_;
};

}  // namespace og
