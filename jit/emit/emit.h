// From a schedule to a variant: the source of its kernels, and how to launch them.
#pragma once

#include "jit/emit/variant.h"
#include "jit/ir/op.h"
#include "jit/schedule/schedule.h"

namespace og {

Variant emit(const Op& op, const Schedule& schedule, Sizes sizes, const Target& target,
             DType arithmetic);

}  // namespace og
