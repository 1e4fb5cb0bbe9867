// Offsets that do not fit 32 bits. Only the pages that hold an element are ever touched.
#include <array>

#include "jit/lang/read.h"
#include "jit/pipeline.h"
#include "jit/reference/interpret.h"
#include "jit/runtime/device/context.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

using Int = std::int64_t;

/// Three bytes, 2^30 apart.
Int sum_on(Backend backend) {
  constexpr Int kStride = Int{1} << 30;
  const Op op = read_op("op f(x[N]: int) -> y[]: int { y = sum(x[i] for i < N) }");
  const Call call = bind_call(op, {{DType::kU8, {3}, {kStride}}});
  const Context& context = backend == Backend::kCuda ? cuda_context(0) : cpu_context();
  const auto allocate = [&](Int bytes) {
    return std::shared_ptr<void>(context.allocate(bytes),
                                 [&](void* held) { context.release(held); });
  };
  const auto x = allocate(2 * kStride + 1);
  const auto y = allocate(sizeof(Int));
  const std::array<std::uint8_t, 3> values{1, 20, 100};
  for (Int i = 0; i < 3; ++i) {
    context.copy(static_cast<char*>(x.get()) + i * kStride, &values.at(i), 1, nullptr);
  }
  const std::array<const void*, 1> inputs{x.get()};
  const std::array<void*, 1> outputs{y.get()};
  if (backend == Backend::kReference) {
    interpret(op, call, inputs, outputs, {});
  } else {
    const Variant variant = compile(op, call, context.target(), {});
    const Executable executable(context.load(variant), steps_for(variant, call));
    const auto workspace = allocate(executable.workspace_bytes() + 1);
    context.run(executable, {inputs, outputs, {}, workspace.get()}, nullptr);
    context.synchronize();
  }
  Int sum = 0;
  context.copy(&sum, y.get(), sizeof sum, nullptr);
  return sum;
}

TEST_CASE("offsets past 2^31") {
  on_every_backend([](const RunOptions& options) {
    // The emulator would copy, and keep the history of, every byte in between.
    if (options.backend != Backend::kEmulated) CHECK(sum_on(options.backend) == 121);
  });
}

}  // namespace
}  // namespace og::test
