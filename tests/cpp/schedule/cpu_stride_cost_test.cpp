// How the CPU's kernels move through tensors that they cannot follow along the grain.
#include "jit/call/layout.h"
#include "jit/pipeline.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

template <class... Shapes>
std::string explained(const char* source, const Shape& shape, const Shapes&... others) {
  const Op op = read_op(source);
  const Call call =
      bind_call(op, {row_major(DType::kF32, shape), row_major(DType::kF32, others)...}, {});
  return compile(op, call, {.kind = Target::Kind::kCpu, .vector_bytes = 32}, {}).explanation;
}

TEST_CASE("more rows than a set of the cache holds are read a whole line at a time") {
  const char* source = "op f(x[K, N]) -> y[N] { y[n] = sum(x[k, n] for k < K) }";
  CHECK(explained(source, {12, 1 << 20}) == containing("x 2 unrolled x 8 lanes"));
}

TEST_CASE("a sum down the columns has no loop that leaps from row to row") {
  const char* source = "op f(x[D, R]) -> y[R] { y[r] = sum(x[d, r] for d < D) }";
  const std::string text = explained(source, {4096, 2048});
  const std::size_t at = text.find("for d <");
  const std::string loop = text.substr(at, text.find('\n', at) - at);
  CHECK_MESSAGE(loop.find("serial") == std::string::npos, loop);
}

TEST_CASE("short rows are read in order, though going down them would save loading a table") {
  const char* source = R"(op f(x[S, H, D], a[S, D], b[S, D]) -> y like x {
    y[s, h, d] = x[s, h, d] * a[s, d] + b[s, d]
  })";
  const std::string text = explained(source, {4096, 32, 96}, Shape{4096, 96}, Shape{4096, 96});
  CHECK_MESSAGE(text.find("for h <") < text.find("for d <"), text);
}

}  // namespace
}  // namespace og::test
