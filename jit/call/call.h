// One call of an op, checked against its signature: everything but the data, the addresses and the
// real attributes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "jit/ir/type.h"

namespace og {

struct Layout {
  DType dtype = DType::kF32;
  std::vector<std::int64_t> shape;    // Leading dimensions included.
  std::vector<std::int64_t> strides;  // In elements. An input's may be negative or zero.

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// An output that is given the very memory of an input, and has its layout. The result is as if the
/// input had been read first.
struct Overwrite {
  std::size_t output;
  std::size_t input;

  friend bool operator==(const Overwrite&, const Overwrite&) = default;
};

struct Call {
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
  /// What the `...` of the inputs broadcast to. The body runs once for each position in it.
  std::vector<std::int64_t> leading;
  /// Every size, and every attribute that is not real: a bool as 0 or 1, a choice by its number.
  std::map<std::string, std::int64_t> integers;
  DType arithmetic = DType::kF32;
  std::vector<Overwrite> overwrites;

  friend bool operator==(const Call&, const Call&) = default;
};

}  // namespace og
