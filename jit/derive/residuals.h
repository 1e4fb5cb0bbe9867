// A gradient computes again whatever it needs of its op. Where that is a long reduction with a
// small result, the op can as well give the result as one more output, a residual, for the gradient
// to read. So this cuts `vjp(op)` in two: the part that needs no cotangent joins the op.
//
//   op f(x[N, V]) -> y[N]                     keeping: (x) -> y, kept_best[N]
//     y[n] = max(x[n, v] for v < V)     =>    resume:  (x, d_y, kept_best) -> d_x
//                                               d_x[n, kept_best[n]] += d_y[n]
//
// The second has the value of the vjp, but its body lacks the way in which the residuals depend on
// the inputs. So a recipe that goes on to differentiate it builds `resume_recomputing` instead.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// A shorter reduction is not kept unasked. The call's sizes decide, and its residual is then
/// empty.
constexpr std::int64_t kLongReduction = 256;

/// `op`, with the residuals of its gradient in `wrt` after its outputs. There may be none.
Op keeping(const Op& op, const std::vector<std::string>& wrt, std::int64_t longer = kLongReduction);

/// `vjp(op, wrt)`, which takes those residuals after its other inputs.
Op resume(const Op& op, const std::vector<std::string>& wrt, std::int64_t longer = kLongReduction);

/// The signature of `resume`, with the body of the vjp, which leaves the residuals unread.
Op resume_recomputing(const Op& op, const std::vector<std::string>& wrt);

}  // namespace og
