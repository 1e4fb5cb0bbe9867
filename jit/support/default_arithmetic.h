// Keeps results from depending on how the caller has set up its floating point.
#pragma once

#include <cfenv>

namespace og {

/// While it lives this thread, and any that it starts, rounds to nearest and keeps subnormals.
/// XLA's threads flush them to zero, and so does a process that has loaded code built for fast
/// math.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace og
