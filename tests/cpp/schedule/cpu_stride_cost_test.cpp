// How the CPU's kernels go through tensors in which some loop has a large stride.
#include "jit/call/layout.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

template <class... Shapes>
Scheduled on_cpu(const char* source, const Shape& shape, const Shapes&... others) {
  const Op op = read_op(source);
  const Call call =
      bind_call(op, {row_major(DType::kF32, shape), row_major(DType::kF32, others)...}, {});
  return {op, call, {.kind = Target::Kind::kCpu, .vector_bytes = 32}};
}

TEST_CASE("more rows than a set of L1 holds are read a whole line at a time") {
  const char* source = "op f(x[K, N]) -> y[N] { y[n] = sum(x[k, n] for k < K) }";
  const Split columns = on_cpu(source, {12, 1 << 20}).loop("n").split;
  CHECK(columns.unroll == 2);
  CHECK(columns.vector == 8);
}

TEST_CASE("a sum down the columns has no loop whose stride is a row") {
  const char* source = "op f(x[D, R]) -> y[R] { y[r] = sum(x[d, r] for d < D) }";
  CHECK(on_cpu(source, {4096, 2048}).loop("d").counts.serial == 1);
}

TEST_CASE("short rows are read in order, though going down them would save loading a table") {
  const char* source = R"(op f(x[S, H, D], a[S, D], b[S, D]) -> y like x {
    y[s, h, d] = x[s, h, d] * a[s, d] + b[s, d]
  })";
  const Scheduled scheduled = on_cpu(source, {4096, 32, 96}, Shape{4096, 96}, Shape{4096, 96});
  CHECK(scheduled.loop("h").depth < scheduled.loop("d").depth);
}

}  // namespace
}  // namespace og::test
