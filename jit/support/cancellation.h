// A flag of the caller's, by which another thread or a signal handler stops a run on the CPU.
#pragma once

#include <cstdint>

#include "jit/support/error.h"

namespace og {

class Cancellation {
 public:
  /// With null, it is never requested. Once the flag is not 0, it must stay so until the run ends.
  Cancellation(const volatile std::int32_t* flag = nullptr) : flag_(flag ? flag : &kNever) {}

  [[nodiscard]] bool is_possible() const { return flag_ != &kNever; }
  [[nodiscard]] bool is_requested() const { return __atomic_load_n(flag_, __ATOMIC_RELAXED) != 0; }
  void throw_if_requested() const {
    if (is_requested()) throw CancelledError("the run was cancelled");
  }

  /// For kernels to read. It is never null.
  [[nodiscard]] const void* address() const { return const_cast<const std::int32_t*>(flag_); }

 private:
  static constexpr std::int32_t kNever = 0;

  const volatile std::int32_t* flag_;
};

}  // namespace og
