// Deterministic mode on a GPU, where scatters add in fixed point.
#include <cmath>
#include <regex>

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/pipeline.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using enum DType;

/// The entries along the first axis, last to first.
Tensor reversed(const Tensor& tensor) {
  Tensor result = tensor;
  const std::int64_t entries = tensor.shape()[0];
  const std::int64_t each = tensor.size() / entries;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    result.set(i, tensor.get((entries - 1 - i / each) * each + i % each));
  }
  return result;
}

/// The first axis of each input from `first_listed` on counts the terms.
void check_any_order(const Op& op, const Tensors& inputs, std::size_t first_listed,
                     double tolerance, const Attributes& attributes = {}) {
  Tensors backwards = inputs;
  for (std::size_t i = first_listed; i < inputs.size(); ++i) backwards[i] = reversed(inputs[i]);
  const Tensor expected = run(op, inputs, {.attributes = attributes})[0];
  on_every_backend([&](RunOptions options) {
    options.attributes = attributes;
    options.deterministic = true;
    const Tensor y = run(op, inputs, options)[0];
    CHECK(difference(y, expected, tolerance) == "");
    // The other back ends add in the order of the loop.
    if (options.backend != Backend::kEmulated && options.backend != Backend::kCuda) return;
    CHECK(difference(run(op, backwards, options)[0], y, 0) == "");
  });
}

TEST_CASE("deterministic scatters give the same bits in any order, and keep infinities and NaN") {
  const Op scatter =
      read_op("op scatter(x[N], at[N]: int) -> y[20] { for n < N { y[at[n]] += x[n] } }");
  for (const DType dtype : {kF32, kF64}) {
    Tensor x = random_tensor({1000}, 5, dtype, -1e-25, 1e-25);
    Tensor at = random_tensor({1000}, 6, kI32, 0, 20);
    const std::vector<std::pair<std::int64_t, double>> special{
        {0, INFINITY}, {1, -INFINITY}, {2, NAN}, {3, INFINITY}, {3, -INFINITY}};
    for (std::int64_t n = 0; n < std::ssize(special); ++n) {
      at.set(n, special[n].first);
      x.set(n, special[n].second);
    }
    check_any_order(scatter, {x, at}, 0, 1e-25 * tolerance_of(dtype));
  }
}

TEST_CASE("a deterministic scatter into an accumulator gives the same bits in any order") {
  const Op shares = read_op(R"(op shares(x[N], bin[N]: int) -> y[40] {
    acc h[40]
    for n < N { h[bin[n]] += x[n] }
    y[k] = h[k] / (1 + h[39 - k] ** 2)
  })");
  check_any_order(shares, {random_tensor({1000}, 1, kF32), random_tensor({1000}, 2, kI32, 0, 40)},
                  0, 1e-5);
}

TEST_CASE("a deterministic gradient in loops that data bounds gives the same bits in any order") {
  constexpr std::int64_t kBoxes = 30;
  Tensor boxes = random_tensor({kBoxes, 4}, 2, kF32, 0, 4);
  for (std::int64_t i = 0; i < boxes.size(); ++i) boxes.set(i, boxes[i] + (i % 4 < 2 ? 0 : 5));
  check_any_order(
      vjp(builtin("roi_align"), {"x"}),
      {random_tensor({2, 8, 9, 9}, 1, kF32), boxes, random_tensor({kBoxes}, 3, kI64, 0, 2),
       random_tensor({kBoxes, 8, 2, 2}, 4, kF32)},
      1, 1e-5, {{"out_h", 2}, {"out_w", 2}, {"mode", std::string("max")}});
}

TEST_CASE("deterministic mode gives the same bits at any address") {
  const Op op = read_op("op f(x[R, D]) -> y[R] { y[r] = sum(x[r, d] * x[r, d] for d < D) }");
  const Tensor x = random_tensor({64, 1024}, 1, DType::kF32);
  on_every_backend([&](RunOptions options) {
    options.deterministic = true;
    CHECK(differences(run(op, {x.with_strides({1024, 1}, 1)}, options), run(op, {x}, options), 0) ==
          "");
  });
}

TEST_CASE("deterministic mode adds no real atomically, in scratch that the terms do not grow") {
  struct Scatter {
    Op op;
    std::vector<Layout> inputs;
  };
  const Op rows = read_op("op rows(t[P, F], at[K]: int) -> y[K, F] { y[k, f] = t[at[k], f] }");
  const Scatter scatters[] = {
      // It has 2^32 terms.
      {read_op(
           "op pairs(x[N]) -> h[5000] { for i < N, j < N { h[int(abs(x[i] - x[j]))] += x[i] } }"),
       {row_major(kF64, {1 << 16})}},
      {vjp(rows, {"t"}),
       {row_major(kF16, {1 << 16, 256}), row_major(kI32, {1 << 22}),
        row_major(kF16, {1 << 22, 256})}},
      {vjp(builtin("roi_align"), {"x"}),
       {row_major(kF32, {2, 256, 200, 304}), row_major(kF32, {100'000, 4}),
        row_major(kI64, {100'000}), row_major(kF32, {100'000, 256, 1, 1})}}};
  for (const auto& [op, inputs] : scatters) {
    INFO(op.name);
    const Call call = bind_call(op, inputs, {});
    const auto compiled = [&, &op = op](bool deterministic) {
      return compile(op, call, named_target("sm_90"), {.mode = {.deterministic = deterministic}});
    };
    const auto adds_reals_atomically = [](const Variant& variant) {
      constexpr int kNewerThanAnyNvrtc = 990;  // Which gives PTX.
      static const std::regex atomic(R"(\b(atom|red)\.\S*f(16|32|64))");
      return std::regex_search(compile_cuda(variant.source, kNewerThanAnyNvrtc).code, atomic);
    };
    const Variant variant = compiled(true);
    CHECK(adds_reals_atomically(compiled(false)));
    CHECK_FALSE(adds_reals_atomically(variant));
    // Two words and two flags for each element, and the first pass's partial results.
    CHECK(steps_for(variant, call).workspace_bytes <=
          18 * element_count(call.outputs[0].shape) + 16'000'000);
  }
}

}  // namespace
}  // namespace og::test
