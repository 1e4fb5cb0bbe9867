#include "jit/runtime/device/context.h"

#include <array>
#include <vector>

#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "tests/cpp/runtime/gather.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

struct Cpu {
  static const Context* context() { return &cpu_context(); }
};

struct Gpu {
  static const Context* context() {
    if (cuda_device_count() > 0) return &cuda_context(0);
    skip("there is no GPU");
    return nullptr;
  }
};

/// `gain * x[indices]`, with a guard element after the output that must stay as it is.
std::vector<float> pick(const Context& context, const std::vector<float>& x,
                        const std::vector<std::int64_t>& indices, double gain) {
  std::vector<std::shared_ptr<void>> memory;
  const auto on_device = [&]<class T>(const std::vector<T>& values) {
    memory.emplace_back(context.allocate(values.size() * sizeof(T)),
                        [&](void* block) { context.release(block); });
    context.copy(memory.back().get(), values.data(), values.size() * sizeof(T), nullptr);
    return memory.back().get();
  };
  const Executable executable = gather(context, std::ssize(x), std::ssize(indices));
  std::vector<float> y(indices.size() + 1, -7);
  const std::array<const void*, 2> inputs = {on_device(x), on_device(indices)};
  const std::array<void*, 1> outputs = {on_device(y)};
  const std::array<double, 2> reals = {0, gain};
  void* workspace = on_device(std::vector<char>(executable.workspace_bytes()));

  context.run(executable, {inputs, outputs, reals, workspace}, nullptr);
  context.synchronize();
  context.copy(y.data(), outputs[0], y.size() * sizeof(float), nullptr);
  CHECK(y.back() == -7);
  y.pop_back();
  return y;
}

TEST_CASE_TEMPLATE("steps run in order, with every kind of argument", Device, Cpu, Gpu) {
  const Context* context = Device::context();
  if (context == nullptr) return;
  const FreshCache cache;
  const auto launches = value_of(Counter::kLaunches);
  CHECK(pick(*context, {1, 2, 3}, {2, 0, 2, 1}, 0.5) == std::vector<float>{1.5, 0.5, 1.5, 1});
  CHECK(value_of(Counter::kLaunches) == launches + 2);

  constexpr int kWorthThreads = 300001;
  const bool all_right = pick(*context, {1, 2}, std::vector<std::int64_t>(kWorthThreads, 1), 2) ==
                         std::vector<float>(kWorthThreads, 4);
  CHECK(all_right);
}

TEST_CASE_TEMPLATE("a range error is reported once, and the next run works", Device, Cpu, Gpu) {
  const Context* context = Device::context();
  if (context == nullptr) return;
  const FreshCache cache;
  CHECK_FAILS(pick(*context, {1, 2, 3}, {0, 5, 5}, 1), RangeError,
              "pick, line 3: index 5 is out of range for axis 0 of x, whose size is 3");
  CHECK(pick(*context, {1, 2, 3}, {1}, 1) == std::vector<float>{2});
}

TEST_CASE_TEMPLATE("too much memory is refused", Device, Cpu, Gpu) {
  const Context* context = Device::context();
  if (context == nullptr) return;
  CHECK_FAILS(context->allocate(std::size_t{1} << 60), OutOfMemoryError,
              "cannot allocate 1152921504606846976 bytes");
}

TEST_CASE("a variant with nothing to launch needs no compiler") {
  const ScopedVariable compiler("CC", "no-such-compiler");
  float y = 1;
  const std::array<void*, 1> outputs = {&y};
  const Executable clear(cpu_context().load({}), {{ClearStep{{Argument::Kind::kOutput, 0}, 4}}});
  cpu_context().run(clear, {.outputs = outputs}, nullptr);
  CHECK(y == 0);
}

}  // namespace
}  // namespace og::test
