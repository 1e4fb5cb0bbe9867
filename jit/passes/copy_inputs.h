// Saves an input that an output would overwrite before all of it has been read.
//
//   y[i] = x[N - 1 - i], with y in x's memory   =>   copy[i] = x[i]; y[i] = copy[N - 1 - i]
#pragma once

#include "jit/program/program.h"
#include "jit/program/sizes.h"

namespace og {

/// jit/schedule/in_place.h says which of the call's overwrites need it.
Program copy_inputs(Program program, const Sizes& sizes, const std::vector<Overwrite>& unsafe);

}  // namespace og
