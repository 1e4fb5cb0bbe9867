// A program that exits with live handles and a busy thread, and calls the library from a handler
// of `exit`. It is no doctest, whose own state would be gone by then.
#include <malloc.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include "capi/opgraft.h"

namespace {

constexpr std::int64_t kWorthThreads = 1 << 18;

void require(bool holds) {
  if (holds) return;
  std::fprintf(stderr, "failed; the last error is: %s\n", og_last_error());
  std::_Exit(1);
}

/// Releases nothing.
void use_the_library() {
  og_op* op = nullptr;
  og_context* cpu = nullptr;
  og_tensor* layout = nullptr;
  og_plan* plan = nullptr;
  require(og_op_builtin("scale", &op) == OG_OK);
  require(og_context_create(OG_DEVICE_CPU, 1, &cpu) == OG_ERROR_INVALID_ARGUMENT);
  require(std::string_view(og_last_error()) == "the index of the CPU is 0, not 1");
  require(og_context_create(OG_DEVICE_CPU, 0, &cpu) == OG_OK);
  require(og_tensor_create(OG_F32, 1, &kWorthThreads, nullptr, &layout) == OG_OK);
  const std::vector<const og_tensor*> layouts(2, layout);
  const og_call call = {sizeof call, layouts.size(), layouts.data()};
  require(og_plan_create(cpu, op, &call, &plan) == OG_OK);

  const std::vector<float> x(kWorthThreads, 3);
  std::vector<float> y(kWorthThreads);
  const std::vector<const void*> inputs(2, x.data());
  void* output = y.data();
  require(og_plan_run(plan, inputs.data(), &output, nullptr, nullptr, nullptr) == OG_OK);
  require(y == std::vector<float>(kWorthThreads, 9));
}

}  // namespace

int main() {
  mallopt(M_PERTURB, 0x5a);  // Memory is spoilt as it is freed.
  // Registered before the library's first use, so it runs after whatever that registers.
  std::atexit([] {
    use_the_library();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
  use_the_library();
  std::thread([] {
    for (;;) use_the_library();
  }).detach();
}
