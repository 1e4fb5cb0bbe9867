// Comparing tensors. Each function returns what is wrong, or nothing:
//
//   CHECK(difference(run(op, {x})[0], {1, 2, 3}) == "");
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/cpp/support/tensor.h"

namespace og::test {

/// With every digit that matters.
std::string show(const Scalar& value);

/// What a few dozen roundings in `dtype` can add up to; for a half type, two.
double tolerance_of(DType dtype);

/// Shapes, ints, bools, NaNs and infinities must match exactly. A real may be off by `tolerance`
/// (by default that of the format of `actual`) times the largest finite expected magnitude, or
/// times 1 if that is more.
std::string difference(const Tensor& actual, const Tensor& expected,
                       std::optional<double> tolerance = {});
/// Against values in row-major order.
std::string difference(const Tensor& actual, const std::vector<double>& expected,
                       std::optional<double> tolerance = {});
std::string differences(const Tensors& actual, const Tensors& expected,
                        std::optional<double> tolerance = {});

}  // namespace og::test
