#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/inspect/verify.h"
#include "jit/lang/read.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

/// Four rounds of sending each element to `to`. Each round needs only the one before.
constexpr const char* kRounds = R"(op f(x[N], to[N]: int) -> y[N] {
  acc a[N]; acc b[N]; acc c[N]; acc d[N]
  for i < N { a[to[i]] += x[i] }
  for i < N { b[to[i]] += a[i] }
  for i < N { c[to[i]] += b[i] }
  for i < N { d[to[i]] += c[i] }
  y[i] = 2 * d[i] })";

TEST_CASE("a chain of scratch tensors takes the room of two") {
  const Op op = read_op(kRounds);
  const Call call = bind_call(op, {row_major(DType::kF32, {1024}), row_major(DType::kI32, {1024})});
  for (const char* target : {"cpu", "sm_90"}) {
    Variant variant = compile(op, call, named_target(target), {});
    CHECK(unshared_scratch_bytes(variant) == 4 * 4096);
    CHECK(steps_for(variant, call).workspace_bytes == 2 * 4096);

    variant.slots = {{variant.slots[0][0], variant.slots[1][0]}};
    CHECK(thrown<InternalError>([&] { verify("damage", &variant); }) == containing("take turns"));
  }
}

TEST_CASE("a tensor that takes over a slot starts from zero") {
  constexpr std::int64_t kCount = 100;
  Tensor x = filled({kCount}, 0, DType::kF32);
  Tensor to = filled({kCount}, 0, DType::kI32);
  std::vector<double> expected(kCount);
  for (std::int64_t i = 0; i < kCount; ++i) {
    x.set(i, static_cast<double>(i));
    to.set(i, (i + 1) % kCount);
    expected[(i + 4) % kCount] = 2 * static_cast<double>(i);
  }
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(read_op(kRounds), {x, to}, options)[0], expected) == "");
  });
}

}  // namespace
}  // namespace og::test
