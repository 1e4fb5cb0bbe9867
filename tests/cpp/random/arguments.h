// Random sizes, data, formats and memory layouts for a random op.
#pragma once

#include "jit/call/bind.h"
#include "tests/cpp/random/program.h"
#include "tests/cpp/support/dice.h"

namespace og::test {

/// Row-major, with reals in [-1, 1] and ints that are mostly indices of something. The same dice
/// give the same formats at any sizes.
Tensors random_inputs(const Program& program, Dice& dice);
/// The same in f64 and without ties, for finite differences.
Tensors smooth_inputs(Program program, Dice& dice);

/// The program with no size above 4: few elements, so few of them lie near a kink.
Program shrunk(Program program);
/// The program with some of its sizes and int attributes smaller.
Program resized(Program program, Dice& dice);

/// Permuted, padded, reversed or repeated along some axes, or misaligned; or none of those.
Tensor scattered(const Tensor& tensor, Dice& dice);

/// Perhaps another format, and permuted or padded strides.
OutputChoice random_choice(const Layout& natural, Dice& dice);

/// Sorted along the last axis.
Tensor in_order(const Tensor& offsets);

}  // namespace og::test
