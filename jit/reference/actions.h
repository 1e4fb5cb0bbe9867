// The meaning of each statement.
#pragma once

#include <functional>

#include "jit/ir/op.h"
#include "jit/reference/evaluator.h"

namespace og {

using Action = std::function<void()>;

/// What running `block` does. `evaluator` must know the names in scope, and outlive the action.
Action action_of(const Block& block, Evaluator& evaluator);

/// Gives `view` row-major sums of its own, all zero.
void start_sums(TensorView& view, Type type, std::vector<std::int64_t> shape);

/// Adds in f64, wraps, or takes the `or`, to the sum `offset` bytes in.
void add_to_sum(TensorView& view, std::int64_t offset, const Scalar& term,
                std::optional<NanWatch>& watch, int line);

}  // namespace og
