// The types of the language, and the formats that tensors are stored in.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace og {

/// In the order of promotion: a bool becomes an int, and an int a real.
enum class Type : std::uint8_t {
  kBool,
  kInt,
  kReal,
  // Only the back end has these. See jit/value/key.h.
  kKey32,
  kKey64,
};

inline bool is_key(Type type) { return type >= Type::kKey32; }

enum class DType : std::uint8_t {
  kBool,
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  // Only scratch has these.
  kKey32,
  kKey64,
};

/// A value of the language. Its `index()` is its `Type`.
using Scalar = std::variant<bool, std::int64_t, double>;

/// Where `int(x)` saturates.
constexpr std::int64_t kIntLimit = std::int64_t{1} << 62;
/// `int(nan)`, and the index of an empty `argmax`.
constexpr std::int64_t kNoIndex = -(std::int64_t{1} << 30);

/// The ints that stand for an infinity: the `max` or `min` of no terms, and `int(inf)`. Where any
/// other int wraps to fit 32 bits, these become the lowest or the highest that fits.
constexpr std::array<std::int64_t, 4> kInfiniteInts{std::numeric_limits<std::int64_t>::min(),
                                                    -kIntLimit, kIntLimit,
                                                    std::numeric_limits<std::int64_t>::max()};
inline std::int64_t clamped_to_i32(std::int64_t value) {
  return std::clamp<std::int64_t>(value, std::numeric_limits<std::int32_t>::min(),
                                  std::numeric_limits<std::int32_t>::max());
}

inline Type type_of(const Scalar& value) { return static_cast<Type>(value.index()); }
Type type_of(DType dtype);
int size_in_bytes(DType dtype);

/// The lowest and the highest of an int format. A u64 is taken as the int with its bits.
std::pair<std::int64_t, std::int64_t> limits_of(DType dtype);

/// "bool", "int" or "real".
std::string_view name_of(Type type);
/// "a bool", "an int" or "a real".
std::string with_article(Type type);
/// "bool", "i32", "bf16" and so on.
std::string_view name_of(DType dtype);

}  // namespace og
