// Has the host multiply the sizes and the constant in each term of an address.
//
// NVIDIA's assembler, 12.6 to 13.5 at least, turns `(a * u) << k` into `a * (u << k)` when `u` is
// the same in every thread. Where one `u` meets two shifts, it can take the wrong one. A stride
// that arrives whole is never shifted.
//
//   x[4 * i * W + j]   =>   x[i * from_host(4 * W) + j]
#pragma once

#include <unordered_map>

#include "jit/lower/thread_program.h"

namespace og {

/// One for each kernel, since it numbers the products. It simplifies nothing, so that two loops
/// cannot become one.
class SizeProducts {
 public:
  Value operator()(const Value& value);
  ThreadProgram operator()(ThreadProgram program);

 private:
  Value change(const Value& value);
  Value sum(const Value& linear);
  Value product(const Value& term, std::int64_t coefficient);
  Value argument(const Value& size);

  std::unordered_map<Value, Value> done_;
  std::unordered_map<Value, std::int64_t> numbers_;
};

}  // namespace og
