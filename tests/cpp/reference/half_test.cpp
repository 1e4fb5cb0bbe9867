#include "jit/ir/half.h"

#include <doctest/doctest.h>

#include <bit>

namespace og {
namespace {

/// Every finite value survives a round trip, and each gap between neighbours is split at its
/// middle.
template <class Format>
int misrounded(int infinity) {
  int wrong = 0;
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = Format::widen(bits);
    const double gap =
        bits + 1 < infinity ? Format::widen(bits + 1) - value : value - Format::widen(bits - 1);
    const double middle = value + gap / 2;
    wrong += Format::narrow(value) != bits || Format::narrow(-value) != bits + 0x8000 ||
             Format::narrow(std::nextafter(middle, 0.0)) != bits ||
             Format::narrow(middle) != bits + bits % 2 ||
             Format::narrow(std::nextafter(middle, 2 * middle)) != bits + 1;
  }
  return wrong;
}

TEST_CASE("narrowing rounds once, to nearest and ties to even") {
  CHECK(misrounded<F16>(0x7c00) == 0);
  CHECK(misrounded<BF16>(0x7f80) == 0);
}

TEST_CASE("a bf16 is the top half of a float") {
  int wrong = 0;
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto expected = std::bit_cast<float>(bits << 16U);
    wrong += std::isnan(expected) ? !std::isnan(BF16::widen(bits)) : BF16::widen(bits) != expected;
  }
  CHECK(wrong == 0);
}

TEST_CASE("f16 has the values of IEEE 754") {
  CHECK(F16::widen(0x0001) == 0x1p-24);
  CHECK(F16::widen(0x03ff) == 0x1p-14 - 0x1p-24);
  CHECK(F16::widen(0x0400) == 0x1p-14);
  CHECK(F16::widen(0x3c00) == 1);
  CHECK(F16::widen(0xc100) == -2.5);
  CHECK(F16::widen(0x7bff) == 65504);
  CHECK(F16::widen(0xfc00) == -INFINITY);
  CHECK(F16::narrow(1e300) == 0x7c00);
  CHECK(F16::narrow(-1e-300) == 0x8000);
  CHECK(std::isnan(F16::widen(F16::narrow(NAN))));
}

}  // namespace
}  // namespace og
