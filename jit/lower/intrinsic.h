// The values that exist only once a kernel has been distributed over threads and lanes.
#pragma once

#include <variant>

#include "jit/value/value.h"

namespace og {

/// How the lanes of a vector lie in memory.
enum class Lanes : std::uint8_t {
  kApart,        // Each has an address of its own.
  kConsecutive,  // The address is that of lane 0.
  kAligned,      // And they can be moved by one instruction, under one mask.
  kHalves,       // Or, on the CPU, they are 16-bit reals that are converted at once.
};

struct Intrinsic {
  /// (mask, address, lane): a load of consecutive elements.
  struct WideLoad {
    Lanes lanes;
  };
  /// (vector, lane): what one of its lanes holds.
  struct Extract {
    std::int64_t lane;
  };
  /// (value): what the thread holds whose number differs from this one's in `bits`.
  struct Shuffle {
    unsigned bits;
  };
  /// (value): the values of all the block's threads, in shared memory.
  struct Shared {};
  /// (shared, thread): one of those.
  struct Peer {};
  /// (size): worked out by the host, and passed to the kernel.
  struct HostProduct {
    std::int64_t number;
  };
  /// A local variable of the generated code. A vector has the lane as its operand.
  struct Variable {
    std::int64_t number;
    bool is_f64;  // Whatever the arithmetic.
    /// The number of the loop that it stands for, if any. Rewrites are remembered from one kernel
    /// to the next, where the same `number` has another range.
    std::int64_t loop = 0;
  };

  using Operation = std::variant<WideLoad, Extract, Shuffle, Shared, Peer, HostProduct, Variable>;
  Operation operation;
};

/// The result has the type, the range and the name of `like`; a load has its buffer too.
Value intrinsic(const Intrinsic::Operation& operation, Values operands, const Value& like);

/// Null unless the value is that intrinsic.
template <class Operation>
const Operation* as(const Value& value) {
  const auto& lowered = value->lowered;
  return lowered ? std::get_if<Operation>(&lowered->intrinsic->operation) : nullptr;
}

template <class Operation>
bool is(const Value& value) {
  return as<Operation>(value) != nullptr;
}

/// Of a load, wide or not. For any other value it is kApart.
inline Lanes lanes_loaded(const Value& value) {
  const auto* wide = as<Intrinsic::WideLoad>(value);
  return wide != nullptr ? wide->lanes : Lanes::kApart;
}

}  // namespace og
