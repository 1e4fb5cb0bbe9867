// The types of the language, and the formats that tensors are stored in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace og {

/// In the order of promotion: a bool becomes an int, and an int a real.
enum class Type : std::uint8_t { kBool, kInt, kReal };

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
};

/// A value of the language. Its `index()` is its `Type`.
using Scalar = std::variant<bool, std::int64_t, double>;

/// Where `int(x)` saturates. Its negative is `int(nan)` and the index of an empty `argmax`.
constexpr std::int64_t kIntLimit = std::int64_t{1} << 30;

inline Type type_of(const Scalar& value) { return static_cast<Type>(value.index()); }
Type type_of(DType dtype);
int size_in_bytes(DType dtype);

/// "bool", "int" or "real".
std::string_view name_of(Type type);
/// "a bool", "an int" or "a real".
std::string with_article(Type type);
/// "bool", "i32", "bf16" and so on.
std::string_view name_of(DType dtype);

}  // namespace og
