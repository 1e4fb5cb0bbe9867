#include "jit/runtime/overlap.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

using Int = std::int64_t;

Layout random_layout(Dice& dice) {
  Layout layout{.dtype = dice.between(0, 1) == 0 ? DType::kF16 : DType::kF64};
  for (Int axis = dice.between(0, 3); axis > 0; --axis) {
    layout.shape.push_back(dice.between(1, 4));
    layout.strides.push_back(dice.between(-12, 12));
  }
  return layout;
}

std::set<Int> every_byte(const Layout& layout, Int address) {
  const Int element = size_in_bytes(layout.dtype);
  std::set<Int> bytes;
  for (Int byte = 0; byte < element; ++byte) bytes.insert(address + byte);
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    for (const Int byte : std::set(bytes)) {
      for (Int i = 1; i < layout.shape[axis]; ++i) {
        bytes.insert(byte + i * layout.strides[axis] * element);
      }
    }
  }
  return bytes;
}

TEST_CASE("tensors overlap exactly if a list of their bytes has one twice") {
  Dice dice(0);
  int overlaps = 0;
  for (int round = 0; round < 3000; ++round) {
    const Layout a = random_layout(dice);
    const Layout b = random_layout(dice);
    const Int at_a = 4096;
    const Int at_b = at_a + 8 * dice.between(-10, 10);
    const std::set<Int> of_a = every_byte(a, at_a);
    const bool expected =
        std::ranges::any_of(every_byte(b, at_b), [&](Int byte) { return of_a.contains(byte); });
    REQUIRE(TensorBytes(a).overlaps(at_a, TensorBytes(b), at_b) == expected);
    overlaps += expected ? 1 : 0;
  }
  CHECK(overlaps > 300);
}

TEST_CASE("the halves of a large matrix are apart until one is moved by an element") {
  const Layout half{DType::kF32, {100000, 5000}, {10000, 1}};
  const TensorBytes bytes(half);
  CHECK(!bytes.overlaps(64, bytes, 64 + 4 * 5000));
  CHECK(bytes.overlaps(64, bytes, 64 + 4 * 4999));
  CHECK(bytes.overlaps(64, bytes, 64 + 4 * 5001));
}

}  // namespace
}  // namespace og::test
