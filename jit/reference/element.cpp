#include "jit/reference/element.h"

#include <cstring>

#include "jit/ir/half.h"
#include "jit/support/error.h"

namespace og {
namespace {

using Int = std::int64_t;

template <class Stored>
Stored load(const std::byte* address) {
  Stored value{};
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class Stored, class Value>
void store(std::byte* address, Value value) {
  const auto stored = static_cast<Stored>(value);
  std::memcpy(address, &stored, sizeof stored);
}

}  // namespace

Scalar load_element(DType dtype, const std::byte* address) {
  switch (dtype) {
    case DType::kBool: return *address != std::byte{0};
    case DType::kI8: return Int{load<std::int8_t>(address)};
    case DType::kU8: return Int{load<std::uint8_t>(address)};
    case DType::kI16: return Int{load<std::int16_t>(address)};
    case DType::kU16: return Int{load<std::uint16_t>(address)};
    case DType::kI32: return Int{load<std::int32_t>(address)};
    case DType::kU32: return Int{load<std::uint32_t>(address)};
    case DType::kI64:
    case DType::kU64: return load<Int>(address);
    case DType::kF16: return F16::widen(load<std::uint16_t>(address));
    case DType::kBF16: return BF16::widen(load<std::uint16_t>(address));
    case DType::kF32: return double{load<float>(address)};
    case DType::kF64: return load<double>(address);
    case DType::kKey32:
    case DType::kKey64: break;
  }
  throw InternalError("unknown format");
}

void store_element(DType dtype, std::byte* address, const Scalar& value) {
  switch (dtype) {
    case DType::kBool: store<std::uint8_t>(address, std::get<bool>(value)); break;
    case DType::kI8:
    case DType::kU8: store<std::uint8_t>(address, std::get<Int>(value)); break;
    case DType::kI16:
    case DType::kU16: store<std::uint16_t>(address, std::get<Int>(value)); break;
    case DType::kI32:
    case DType::kU32: store<std::uint32_t>(address, std::get<Int>(value)); break;
    case DType::kI64:
    case DType::kU64: store<Int>(address, std::get<Int>(value)); break;
    case DType::kF16: store<std::uint16_t>(address, F16::narrow(std::get<double>(value))); break;
    case DType::kBF16: store<std::uint16_t>(address, BF16::narrow(std::get<double>(value))); break;
    case DType::kF32: store<float>(address, std::get<double>(value)); break;
    case DType::kF64: store<double>(address, std::get<double>(value)); break;
    case DType::kKey32:
    case DType::kKey64: throw InternalError("unknown format");
  }
}

}  // namespace og
