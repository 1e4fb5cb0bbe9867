// From a schedule to a variant: the source of its kernels, and how to launch them.
//
//   y[t] = fma(a[t], b[t], 1)   =>   y_out0[t] = og_fma(a_in0[t], b_in1[t], 1.0f);
#pragma once

#include "jit/emit/variant.h"
#include "jit/ir/op.h"
#include "jit/schedule/schedule.h"

namespace og {

Variant emit(const Op& op, const Schedule& schedule, Sizes sizes, const Target& target,
             DType arithmetic);

}  // namespace og
