// The two 16-bit formats, as bit patterns. Narrowing rounds once, to nearest and ties to even.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace og {

template <int kFractionBits>
class HalfFormat {
 public:
  static double widen(std::uint16_t bits) {
    const int rest = bits % kSign;
    // Subnormals have the spacing of the first binade, and no leading one.
    const int binade = std::max(rest / kOne, 1) - 1;
    double magnitude = std::ldexp(rest - binade * kOne, binade + kLowestExponent - kFractionBits);
    if (rest == kInfinity) magnitude = std::numeric_limits<double>::infinity();
    if (rest > kInfinity) magnitude = std::numeric_limits<double>::quiet_NaN();
    return bits >= kSign ? -magnitude : magnitude;
  }

  static std::uint16_t narrow(double value) {
    const int sign = std::signbit(value) ? kSign : 0;
    return static_cast<std::uint16_t>(sign + narrow_magnitude(std::abs(value)));
  }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kOne = 1 << kFractionBits;  // In the exponent field.
  static constexpr int kInfinity = kSign - kOne;
  static constexpr int kLowestExponent = 2 - kSign / kOne / 2;

  static int narrow_magnitude(double magnitude) {
    if (std::isnan(magnitude)) return kInfinity + kOne / 2;
    if (std::isinf(magnitude)) return kInfinity;
    if (magnitude == 0) return 0;
    const int exponent = std::max(std::ilogb(magnitude), kLowestExponent);
    // Rounding up out of a binade carries into the exponent field, as it should.
    const double steps = std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent));
    return std::min((exponent - kLowestExponent) * kOne + static_cast<int>(steps), kInfinity);
  }
};

using F16 = HalfFormat<10>;
using BF16 = HalfFormat<7>;

}  // namespace og
