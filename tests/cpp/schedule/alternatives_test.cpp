// Which alternatives the cost model takes at full size. Nothing here runs a kernel.
#include "tests/cpp/support/alternatives.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/describe/operations.h"
#include "jit/lang/read.h"
#include "jit/runtime/device/targets.h"
#include "jit/weigh.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

using enum DType;

Scheduled forward(const char* source, const std::vector<Layout>& inputs,
                  const Attributes& attributes = {}, std::string_view target = "sm_90") {
  const Op op = read_op(source);
  return {op, bind_call(op, inputs, attributes), named_target(target)};
}

Scheduled backward(const char* source, std::vector<Layout> inputs) {
  const Op op = read_op(source);
  inputs.push_back(bind_call(op, inputs, {}).outputs[0]);
  const Op gradient = vjp(op, {"x"});
  return {gradient, bind_call(gradient, inputs, {}), named_target("sm_90")};
}

std::ptrdiff_t sweeps_of_x(const Scheduled& scheduled) {
  return std::ranges::count_if(scheduled.variant.launches, [](const Variant::Launch& launch) {
    return std::ranges::any_of(launch.buffers,
                               [](const BufferRef& buffer) { return buffer->name == "x"; });
  });
}

TEST_CASE("alternatives are tried in turn, and one is kept only if it is clearly cheaper") {
  using enum Alternative;
  int compiles = 0;
  const auto compile = [&](Alternatives& alternatives) {
    ++compiles;
    double cycles = 1000;
    if (alternatives.takes(kPadChannels)) cycles *= 0.95;
    if (alternatives.takes(kOtherPacking)) throw ArgumentError("too large");
    if (alternatives.takes(kStoreTerms)) {
      cycles *= 0.5;
      if (alternatives.takes(kStageTiles)) cycles *= 0.5;
    }
    return Attempt{.cycles = cycles};
  };
  CHECK(weigh_alternatives(compile, {10}).attempt.cycles == 250);
  CHECK(compiles == 5);

  compiles = 0;
  CHECK(weigh_alternatives(compile, {1000}).taken.none());
  CHECK(compiles == 1);
}

TEST_CASE("the gradient of max pooling is a gather, through a byte for each axis of the window") {
  const Scheduled gradient = backward(kMaxPool, {row_major(kBF16, {128, 112, 112, 64})});
  CHECK_FALSE(gradient.uses_atomics());
  REQUIRE(gradient.scratch("best").size() == 2);
  CHECK(gradient.scratch("best")[0]->dtype == kU8);
}

TEST_CASE("so is that of the maximum of each group of a row") {
  const Scheduled gradient = backward(R"(op f(x[T, D]) -> y like x {
    for t < T, g < D // 32 {
      let scale = max(abs(x[t, 32 * g + j]) for j < 32)
      for k < 32 { y[t, 32 * g + k] = x[t, 32 * g + k] / scale }
    }
  })",
                                      {row_major(kBF16, {8192, 4096})});
  CHECK_FALSE(gradient.uses_atomics());
}

TEST_CASE("a few long sums are shared by the device, however many loops each has") {
  const Scheduled loss = forward(R"(op f(x[N, C, H, W]) -> y[N] {
    y[n] = sqrt(sum(x[n, c, i, j] ** 2 for c < C, i < H, j < W - 1))
  })",
                                 {row_major(kF32, {8, 3, 512, 512})});
  CHECK(loss.leaves_partials());
}

TEST_CASE("the gradient of a normalised window does not go through the window again for each tap") {
  const Scheduled gradient = backward(R"(op f(x[N, C]) -> y like x {
    for i < N {
      let weight[k < 15] = exp(-sum(((x[i + k, c] ?? 0) - x[i, c]) ** 2 for c < 3))
      for c < C { y[i, c] = sum(weight[k] * (x[i + k, c] ?? 0) for k < 15) / sum(weight[k] for k < 15) }
    }
  })",
                                      {row_major(kF32, {1 << 22, 3})});
  CHECK(count_operations(gradient.schedule)[0] < 15 * 300.0 * (1 << 22));
}

TEST_CASE("a stencil's gradient computes each root once, and not for each of nine taps") {
  const Scheduled gradient = backward(kEdges, {row_major(kF32, {24, 720, 1280})});
  CHECK(count_operations(gradient.schedule)[0] < 200.0 * 24 * 720 * 1280);
}

TEST_CASE("a batch norm reads its input twice: for both statistics, and to normalise it") {
  const Scheduled norm =
      forward(kBatchNorm, {row_major(kF32, {400000, 64}), row_major(kF32, {64})});
  CHECK(sweeps_of_x(norm) == 2);
  CHECK(norm.scratch("run_squares").size() == 1);
}

TEST_CASE("three channels are added by one atomic, where there is one that wide") {
  const std::vector<Layout> inputs{row_major(kF32, {1 << 23, 3}), row_major(kI32, {1 << 23})};
  const Attributes attributes{{"count", std::int64_t{500000}}};
  CHECK(forward(kPush, inputs, attributes).widths("y_sums").contains(16));
  CHECK(forward(kPush, inputs, attributes, "sm_80").scratch("_sums").empty());
}

TEST_CASE("pairs of neighbouring elements are stored as whole vectors") {
  const Scheduled unpack =
      forward(kUnpack,
              {row_major(kBF16, {1 << 20}), row_major(kU8, {1 << 20, 32}), row_major(kBF16, {16})});
  CHECK(unpack.widths("w") == std::set<std::int64_t>{16});
}

TEST_CASE("a clamped stencil loads whole vectors") {
  CHECK(forward(kEdges, {row_major(kF32, {24, 720, 1280})}).widths("x").contains(16));
}

}  // namespace
}  // namespace og::test
