// Rewrites and placements that only larger sizes call for, held against the interpreter.
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

TEST_CASE(
    "a symmetric total counts each pair once, with an even, an odd or a ragged number of tiles") {
  const Op potential = builtin("potential");
  for (const std::int64_t bodies : {256, 288, 301}) {
    INFO(bodies, " bodies");
    check_against_reference(potential, {random_tensor({bodies, 2}, 1)}, 1);
  }
}

TEST_CASE("long folds go through scratch") {
  const Op op = read_op(R"(
      op spread(x[N]) -> y like x, at[]: int, many[]: bool {
        let top = max(x[i] for i < N)
        let mean = sum(x[i] for i < N) / N
        y[i] = (x[i] - mean) / top
        at = argmin(x[i] for i < N)
        many = any(x[i] > 0.999 for i < N)
      })");
  check_against_reference(op, {random_tensor({40003}, 2)}, 1);
}

TEST_CASE("a large accumulator with computed indices goes through scratch") {
  const Op op = read_op(R"(
      op entropy(x[R, N], bin[R, N]: int; bins = 40) -> y[R] {
        for r < R {
          acc h[bins]
          for n < N { h[bin[r, n]] += x[r, n] }
          y[r] = sum(h[k] * log(1 + h[k]) for k < bins)
        }
      })");
  check_against_reference(op,
                          {random_tensor({5, 300}, 3, DType::kF64, 0, 1),
                           random_tensor({5, 300}, 4, DType::kI32, 0, 40)},
                          1);
}

TEST_CASE("a long sum of f32 stays accurate") {
  // Added one by one, these would be off by a percent.
  constexpr std::int64_t kCount = 1 << 21;
  const Op total = read_op("op total(x[N]) -> u[] { u = sum(x[i] for i < N) }");
  const Tensor x = filled({kCount}, 0.1, DType::kF32);
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(total, {x}, options)[0], {kCount * x[0]}, 1e-5) == "");
  });
}

}  // namespace
}  // namespace og::test
