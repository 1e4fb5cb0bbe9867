#include "jit/contraction/swizzle.h"

#include <numeric>

#include "jit/lower/code.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {

Value swizzled(const Buffer& tile, const Value& row, const Value& vector, std::int64_t lanes) {
  constexpr std::int64_t kRun = 8;
  constexpr std::int64_t kRows = 8;
  // The runs that change places lie in one row of the tile, and in one of the banks.
  const std::int64_t runs =
      std::gcd(tile.shape.back()->bounds.high, kBankRowBytes / size_in_bytes(tile.dtype)) / kRun;
  const Value own = modulo(row, int_value(kRows));
  const Value gray = simplified(Prim::kBitXor, {own, floor_divide(own, int_value(2))});
  const Value number = modulo(gray, int_value(4)) * int_value(2) + floor_divide(gray, int_value(4));
  const Value twist = floor_divide(number, int_value(kRows / runs));
  return simplified(Prim::kBitXor, {vector, twist * int_value(kRun / lanes)});
}

}  // namespace og
