// Structs that start with their own size, and may grow in later versions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og::capi {

/// The caller's header may be older than ours, or newer. A field that it lacks is zero, and one
/// that we lack must be. `first_size` is the struct's in the first version that had it.
template <class Struct>
Struct at_our_size(const Struct& given, std::size_t first_size, const char* name,
                   const char* type) {
  constexpr std::size_t kLargestSize = 4096;
  const std::size_t size = given.struct_size;
  if (size < first_size || size > kLargestSize) {
    throw ArgumentError(concat(name, "->struct_size must be sizeof(", type, "), but is ", size));
  }
  const std::size_t known = std::min(size, sizeof(Struct));
  const auto* bytes = reinterpret_cast<const char*>(&given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    throw ArgumentError("the call sets a field that needs a later version of opgraft");
  }
  Struct ours = {};
  std::memcpy(&ours, &given, known);
  return ours;
}

}  // namespace og::capi
