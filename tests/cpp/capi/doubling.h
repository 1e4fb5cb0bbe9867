// An op that is quick to compile, for tests of what surrounds the compiler.
#pragma once

#include <numeric>

#include "tests/cpp/capi/wrappers.h"

namespace og::test {

/// A name of its own keeps an op out of the other tests' memory cache.
inline OpHandle doubling(const std::string& name) {
  return op_from("op " + name + "(x[N]) -> y[N] { y[n] = 2 * x[n] }");
}

/// How often this process has got kernels from a compiler or from the disk.
inline std::uint64_t kernels_loaded() {
  return og_counter_value(OG_COUNTER_COMPILES) + og_counter_value(OG_COUNTER_DISK_HITS);
}

struct Cpu : Machine {
  Cpu() : Machine(OG_DEVICE_CPU, OG_BACKEND_COMPILED) {}

  /// Plans and runs `op`. Any number of threads may.
  void require_doubles(const OpHandle& op, int count) const {
    std::vector<float> x(count);
    std::vector<float> y(count);
    std::iota(x.begin(), x.end(), 1);
    const void* input = x.data();
    void* output = y.data();
    const PlanHandle made = plan(op, CallHolder({describe({count})}));
    REQUIRE_OK(og_plan_run(made.get(), &input, &output, nullptr, nullptr, nullptr));
    for (float& value : x) value *= 2;
    REQUIRE((x == y));
  }
};

}  // namespace og::test
