// Ops at the edge of what a rewrite or a placement assumes, held against the interpreter.
#include <limits>

#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

using enum DType;

TEST_CASE("a scattered write counts each point of a loop that only its neighbour uses") {
  const Op op = read_op(R"(op f(a[N]: int, b[N, K]: int, w[N]) -> y[50] {
    for i < N, k < K { y[a[i]] += w[i]; y[b[i, k]] += 1 }
  })");
  check_against_reference(op,
                          {random_tensor({20}, 1, kI64, 0, 50),
                           random_tensor({20, 64}, 2, kI64, 0, 50), random_tensor({20}, 3)},
                          4);
}

TEST_CASE("a factor that keeps a square from overflowing stays inside it") {
  const Op op = read_op(R"(op length(x[D]) -> y[] {
    let top = max(abs(x[d]) for d < D)
    let scale = 1 / top
    y = top * sqrt(sum((x[d] * scale) ** 2 for d < D))
  })");
  check_against_reference(op, {random_tensor({100}, 1, kF32, -1e25, 1e25)});
}

TEST_CASE("so do factors inside a product of two terms") {
  const Op op =
      read_op("op dot(x[D], z[D], s[]) -> y[] { y = sum((x[d] * s) * (z[d] * s) for d < D) }");
  check_against_reference(op, {random_tensor({100}, 1, kF32, 0, 1e25),
                               random_tensor({100}, 2, kF32, 0, 1e25), tensor({}, {1e-25}, kF32)});
}

TEST_CASE("a loop whose end wraps around is empty") {
  const Op op = read_op(R"(op f(a[M]: int) -> count[M], last[M]: int {
    for m < M {
      for a[m] <= k < a[m] + 3 { count[m] += 1 }
      last[m] = argmax(k for a[m] <= k < a[m] + 3)
    }
  })");
  Tensor a = tensor({2}, {5, 0}, kI64);
  a.set(1, std::numeric_limits<std::int64_t>::max() - 1);
  check_against_reference(op, {a});
}

TEST_CASE("a condition serves as an index in every lane") {
  for (const char* index : {"sign(i) % N", "sign(i)", "int(x[i] > 0)"}) {
    const Op op = read_op(concat("op f(x[N], w[N]) -> y[] { y = sum(w[", index, "] for i < N) }"));
    check_against_reference(op, {random_tensor({96}, 1, kF32), random_tensor({96}, 2, kF32)}, 1);
  }
}

/// Inlined, these would take 30^8 and 5^16 steps for each element.
TEST_CASE("the work of a chain of arrays does not multiply") {
  const auto chain = [](int length, std::string_view step) {
    std::string source =
        concat("fn step(a[N], w[N, N], i) = ", step, "\nop chain(a0[N], w[N, N]) -> y[N] {\n");
    for (int link = 0; link < length; ++link) {
      source += concat("let a", link + 1, "[i < N] = step(a", link, ", w, i)\n");
    }
    return read_op(concat(source, "y[i] = a", length, "[i] }"));
  };
  const Tensor x = random_tensor({30}, 1);
  const Tensor w = random_tensor({30, 30}, 2);
  for (const Op& op : {chain(8, "tanh(sum(w[i, j] * a[j] for j < N))"),
                       chain(16, "tanh(sum(w[0, k] * a[i + k - 2] ?? 0 for k < 5))")}) {
    check_against_reference(op, {x, w});
  }
}

TEST_CASE("an array that goes through scratch to a jump is evaluated as written") {
  // The map is chaotic, so one fused multiply-add would change the cell.
  std::string source = "op f(x[N]) -> y[N]: int { acc a[N]; for i < N { let v0 = x[i]\n";
  constexpr int kSteps = 120;
  for (int step = 0; step < kSteps; ++step) {
    source += concat("let v", step + 1, " = v", step, " * v", step, " - 1.9\n");
  }
  source += concat("a[i] = v", kSteps, " }; y[i] = int(a[i] * 100) }");
  check_against_reference(read_op(source), {random_tensor({20}, 1)});
}

}  // namespace
}  // namespace og::test
