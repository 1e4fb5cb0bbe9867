// Running derived ops, and holding them against finite differences.
#pragma once

#include <string>
#include <vector>

#include "tests/cpp/support/run.h"

namespace og::test {

std::vector<std::string> real_input_names(const Op& op);

/// A random cotangent or tangent, in the same format, for each real one of `tensors`.
Tensors random_seeds(const Tensors& tensors, std::uint64_t seed);

/// What a derivative of `op` takes: its inputs, its int and bool outputs, and then `seeds`.
Tensors derivative_inputs(const Tensors& inputs, const Tensors& outputs, const Tensors& seeds);

/// The gradient by each real input, for a cotangent of each real output (all ones if empty).
Tensors gradients(const Op& op, const Tensors& inputs, const RunOptions& options = {},
                  Tensors cotangents = {});

/// What is wrong with the vjp and the jvp by all real inputs, or nothing. Both run as `options`
/// says, and must agree with central differences of the interpreter along random directions. Order
/// 2 checks the derivatives of the vjp as well, and so on. Real inputs must be f64, and away from
/// any jump or kink.
std::string gradient_error(const Op& op, const Tensors& inputs, const RunOptions& options = {},
                           int order = 2);

}  // namespace og::test
