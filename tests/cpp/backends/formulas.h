// Ops as plain loops over row-major f64 values, sharing nothing with the compiler.
#pragma once

#include <string>

#include "tests/cpp/support/tensor.h"

namespace og::test::formula {

/// `a` has one value for each row of `x`.
Tensor scale_rows(const Tensor& x, const Tensor& a);
Tensor temporal_shift(const Tensor& x, const Tensor& shift);
Tensor interlace(const Tensor& x, const Tensor& offset);
Tensor trilinear(const Tensor& feats, const Tensor& points);
Tensor potential(const Tensor& x, double eps);
Tensor rms_norm(const Tensor& x, const Tensor& weight, double eps);
Tensor softmax(const Tensor& x);

struct Pooling {
  std::int64_t out_h;
  std::int64_t out_w;
  double spatial_scale;
  std::int64_t sampling_ratio;
  bool aligned;
  std::string mode;
};
Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& batch, const Pooling& pooling);

}  // namespace og::test::formula
