// Along which sizes an op can be cut. Random ops show that each cut gives the right result.
#include "jit/call/cuts.h"

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

/// "N: 0 - -> +": the axis of each input and output, with - for a whole one and + for a sum.
std::string show_cuts(const Op& op, const std::vector<Shape>& shapes) {
  std::vector<Layout> inputs;
  for (const Shape& shape : shapes) {
    const bool is_real = op.inputs[inputs.size()].type == Type::kReal;
    inputs.push_back(row_major(is_real ? DType::kF32 : DType::kI64, shape));
  }
  const auto show_axis = [](int axis) {
    return axis >= 0 ? std::to_string(axis) : axis == Cut::kSum ? "+" : "-";
  };
  return join(cuts_of(op, bind_call(op, inputs)), "; ", [&](const Cut& cut) {
    return concat(cut.size, ": ", join(cut.inputs, " ", show_axis), " -> ",
                  join(cut.outputs, " ", show_axis));
  });
}

std::string cuts_of_body(const char* body) {
  return show_cuts(read_op(concat("op f(x[N], b[]) -> y[N], s[] {\n", body, "\n}")), {{8}, {}});
}

TEST_CASE("a norm is cut along its batch, and the gradient of its weight adds up") {
  const Op op = read_op(R"(op norm(x[..., D], w[D]) -> y like x {
    y[d] = x[d] * rsqrt(sum(x[k] ** 2 for k < D) / D) * w[d]
  })");
  CHECK(show_cuts(op, {{4, 1, 6, 8}, {8}}) == "...: 0 - -> 0; ...: 2 - -> 2");
  CHECK(show_cuts(vjp(op, {"x", "w"}), {{4, 8}, {8}, {4, 8}}) == "...: 0 - 0 -> 0 +");
}

TEST_CASE("a matrix product and its gradient are cut along every size") {
  const Op op =
      read_op("op f(a[N, K], b[K, M]) -> c[N, M] { c[i, j] = sum(a[i, k] * b[k, j] for k < K) }");
  CHECK(show_cuts(op, {{2, 3}, {3, 4}}) == "N: 0 - -> 0; K: 1 0 -> +; M: - 1 -> 1");
  CHECK(show_cuts(vjp(op, {"a", "b"}), {{2, 3}, {3, 4}, {2, 4}}) ==
        "N: 0 - 0 -> 0 +; K: 1 0 - -> 1 0; M: - 1 1 -> + 1");
}

TEST_CASE("a lookup is cut along its rows and columns, and not along its table") {
  const Op op = read_op("op f(t[V, D], k[N]: int) -> y[N, D] { y[n, d] = t[k[n], d] }");
  CHECK(show_cuts(op, {{9, 4}, {5}}) == "D: 1 - -> 1; N: - 0 -> 0");
}

TEST_CASE("a stencil is cut along the axes that it does not move on") {
  const Op op = read_op("op f(x[R, D]) -> y[R, D] { y[r, d] = x[r, d] - (x[r, d - 1] ?? 0) }");
  CHECK(show_cuts(op, {{9, 4}}) == "R: 0 -> 0");
  CHECK(show_cuts(vjp(op, {"x"}), {{9, 4}, {9, 4}}) == "R: 0 0 -> 0");
}

TEST_CASE("a sum may be scaled, but nothing else may be done with it") {
  CHECK(cuts_of_body("y[i] = b * x[i]; s = -b * sum(x[i] for i < N) / 2") == "N: 0 - -> 0 +");
  CHECK(cuts_of_body("s = b") == "N: 0 - -> 0 -");
  for (const char* body :
       {"s = sum(x[i] for i < N) + b", "s = sum(x[i] for i < N) / N",
        "s = sum(x[i] for i < N) ** 2", "s += b; for i < N { s += x[i] }",
        "s = max(x[i] for i < N)", "for i < N { s max= x[i] }", "y[i] = x[i] / sum(x[j] for j < N)",
        "y[i] = x[i] * i", "y[i] = x[i - 1] ?? 0", "s = x[0]", "y[i] = uniform(1, i)",
        "scan i < N { y[i] = x[i] }", "require N > 2, \"few\""}) {
    CHECK_MESSAGE(cuts_of_body(body) == "", body);
  }
}

}  // namespace
}  // namespace og::test
