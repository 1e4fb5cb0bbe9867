#include "jit/ir/type.h"

#include <array>

#include "jit/support/text.h"

namespace og {
namespace {

struct Format {
  std::string_view name;
  Type type;
  int bytes;
};

const Format& format_of(DType dtype) {
  static constexpr std::array<Format, 15> kFormats{{
      {"bool", Type::kBool, 1},
      {"i8", Type::kInt, 1},
      {"u8", Type::kInt, 1},
      {"i16", Type::kInt, 2},
      {"u16", Type::kInt, 2},
      {"i32", Type::kInt, 4},
      {"u32", Type::kInt, 4},
      {"i64", Type::kInt, 8},
      {"u64", Type::kInt, 8},
      {"f16", Type::kReal, 2},
      {"bf16", Type::kReal, 2},
      {"f32", Type::kReal, 4},
      {"f64", Type::kReal, 8},
      {"key32", Type::kKey32, 4},
      {"key64", Type::kKey64, 8},
  }};
  return kFormats.at(static_cast<std::size_t>(dtype));
}

}  // namespace

Type type_of(DType dtype) { return format_of(dtype).type; }

int size_in_bytes(DType dtype) { return format_of(dtype).bytes; }

std::pair<std::int64_t, std::int64_t> limits_of(DType dtype) {
  using Limits = std::numeric_limits<std::int64_t>;
  const int bits = 8 * size_in_bytes(dtype);
  if (bits == 64) return {Limits::min(), Limits::max()};
  const std::int64_t values = std::int64_t{1} << bits;
  const std::int64_t lowest = name_of(dtype).starts_with('u') ? 0 : -values / 2;
  return {lowest, lowest + values - 1};
}

std::string_view name_of(Type type) {
  static constexpr std::array<std::string_view, 5> kNames{"bool", "int", "real", "key32", "key64"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string_view name_of(DType dtype) { return format_of(dtype).name; }

std::string with_article(Type type) {
  return concat(type == Type::kInt ? "an " : "a ", name_of(type));
}

}  // namespace og
