// The `does` line of `explain`: how many operations the kernels do, counted on their final code. If
// ten times the size gives a hundred times the count, the op is quadratic.
#pragma once

#include <string>
#include <vector>

#include "jit/schedule/schedule.h"

namespace og {

/// Loads, stores and arithmetic on reals and ints, of all threads and lanes, at the typical sizes.
/// A loop that data bounds counts as n trips, so these are the coefficients of a polynomial in n:
/// {100, 0, 7} is 100 + 7 n^2.
using Operations = std::vector<double>;

Operations count_operations(const Schedule& schedule);

/// "1.20 million + 340 thousand n^2 operations, if each loop that data bounds runs n times".
std::string describe_operations(const Operations& operations);

}  // namespace og
