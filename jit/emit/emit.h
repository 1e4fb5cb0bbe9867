// From a schedule to a variant: the source of its kernels, and how to launch them.
#pragma once

#include "jit/emit/variant.h"
#include "jit/schedule/schedule.h"

namespace og {

Variant emit(std::string_view op_name, const Schedule& schedule, Sizes sizes, const Target& target,
             DType arithmetic);

}  // namespace og
