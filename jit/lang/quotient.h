// An f32 holds ints only up to 2^24, so a quotient of ints that is rounded at once is worked out in
// ints. That also keeps a size symbolic.
//
//   int(floor(t / 60) * 60)   =>   t // 60 * 60
//   int(ceil(N / 2))          =>   -(-N // 2)
#pragma once

#include <optional>

#include "jit/lang/context.h"

namespace og::lang {

/// `prim` of `operand`, if that is `int`, `floor`, `ceil`, `trunc` or `round` of such a quotient,
/// or `int` of sums and products of those.
std::optional<Expr> round_exactly(const Builder& builder, Prim prim, const Expr& operand);

}  // namespace og::lang
