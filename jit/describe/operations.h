// How many operations the kernels do, counted on their final code. Beside the sizes it shows an op
// that is quadratic, whoever made it so.
#pragma once

#include <string>
#include <vector>

#include "jit/schedule/schedule.h"

namespace og {

/// Loads, stores and arithmetic on reals and ints, of all threads and lanes, at the typical sizes.
/// It is a polynomial in the length of the loops that data bounds: element k multiplies its power
/// k.
using Operations = std::vector<double>;

Operations count_operations(const Schedule& schedule);

/// "1.20 million + 340 thousand n^2 operations, if each loop that data bounds runs n times".
std::string describe_operations(const Operations& operations);

}  // namespace og
