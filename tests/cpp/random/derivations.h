// Random derivatives and batchings of an op, with inputs that fit them.
#pragma once

#include <vector>

#include "jit/derive/recipe.h"
#include "tests/cpp/support/dice.h"
#include "tests/cpp/support/run.h"

namespace og::test {

using Chain = std::vector<Derivation::Kind>;

/// Mostly three: the op itself, its vjp and its jvp. Some are batched, or of the second order.
std::vector<Chain> random_chains(const Op& op, Dice& dice);

/// By some of the inputs.
Derivation random_step(Derivation::Kind kind, const Op& op, Dice& dice);

/// What `derive(op, step)` takes. The same seed gives a batch the same size.
Tensors inputs_after(const Derivation& step, const Op& op, Tensors inputs,
                     const Attributes& attributes, std::uint64_t seed);

/// The part of a batch at one place along the first of its last `rank` axes.
Tensor member_of(const Tensor& batch, std::size_t rank, std::int64_t place);

}  // namespace og::test
