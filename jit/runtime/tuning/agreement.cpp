#include "jit/runtime/tuning/agreement.h"

#include <algorithm>
#include <cmath>

#include "jit/reference/element.h"

namespace og {
namespace {

/// A last bit of a half, or what long sums with some cancellation lose.
double tolerance_of(DType dtype, DType arithmetic) {
  if (size_in_bytes(dtype) == 2) return 0x1p-7;
  return dtype == DType::kF64 && arithmetic == DType::kF64 ? 1e-10 : 1e-4;
}

}  // namespace

bool agree(DType dtype, DType arithmetic, std::span<const std::byte> a,
           std::span<const std::byte> b) {
  if (type_of(dtype) != Type::kReal) return std::ranges::equal(a, b);
  long double difference = 0;
  long double size = 0;
  for (std::size_t at = 0; at < a.size(); at += size_in_bytes(dtype)) {
    const long double one = std::get<double>(load_element(dtype, &a[at]));
    const long double other = std::get<double>(load_element(dtype, &b[at]));
    if (std::isfinite(one) && std::isfinite(other)) {
      difference += (one - other) * (one - other);
      size += one * one;
    } else if (one != other && !(std::isnan(one) && std::isnan(other))) {
      return false;
    }
  }
  return std::sqrt(difference) <= tolerance_of(dtype, arithmetic) * std::sqrt(size);
}

}  // namespace og
