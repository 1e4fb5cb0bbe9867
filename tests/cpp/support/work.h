// How much an op's kernels do, without running them.
#pragma once

#include <string_view>
#include <vector>

#include "jit/call/bind.h"

namespace og::test {

/// Operations, and one more for each element of a tensor.
struct Work {
  double forward;
  double gradient;  // By every real input.

  [[nodiscard]] double ratio() const { return gradient / forward; }
};

/// Each loop that data bounds is taken to run `trips` times.
Work work_of(const Op& op, std::vector<Layout> inputs, const Attributes& attributes = {},
             double trips = 1, std::string_view target = "cpu");

}  // namespace og::test
