// Small gradients that are easy to get wrong. The answers were worked out by hand.
#include "jit/derive/vjp.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using enum DType;
using Values = std::vector<double>;

Tensor vector(const Values& values, DType dtype = kF32) {
  return tensor({std::ssize(values)}, values, dtype);
}
Tensor scalar(double value, DType dtype = kF32) { return tensor({}, {value}, dtype); }

/// The cotangent is all ones unless given.
void check_case(std::string_view source, const Tensors& inputs, const Values& output,
                const std::vector<Values>& expected, const Tensors& cotangents = {}) {
  const Op op = read_op(source);
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(op, inputs, options)[0], output) == "");
    const Tensors found = gradients(op, inputs, options, cotangents);
    REQUIRE(found.size() == expected.size());
    for (std::size_t which = 0; which < found.size(); ++which) {
      CHECK(difference(found[which], expected[which]) == "");
    }
  });
}

TEST_CASE("a loop bounded by data, then a non-linear use") {
  check_case("op f(x[N], c[], n[]: int) -> y[] { y = c * sum(x[k] for k < n) ** 2 }",
             {vector({1, 2, 4}), scalar(0.5), scalar(2, kI64)}, {4.5}, {{3, 3, 0}, {9}});
}

TEST_CASE("a value added on every iteration") {
  check_case("op f(a[N]) -> y[N] { y[i] = sum(a[i] for j < 4) }", {vector({1.5, -2})}, {6, -8},
             {{4, 4}});
}

TEST_CASE("one array through two indices") {
  check_case("op f(a[N]) -> y[N, N] { y[i, j] = a[i] * a[j] }", {vector({1, 2, 4})},
             {1, 2, 4, 2, 4, 8, 4, 8, 16}, {{14, 14, 14}});
}

TEST_CASE("a diagonal") {
  check_case("op f(a[N, N]) -> y[N] { y[i] = a[i, i] }", {tensor({2, 2}, {1, 2, 3, 4}, kF32)},
             {1, 4}, {{10, 0, 0, 20}}, {vector({10, 20})});
}

TEST_CASE("no NaN leaks from the side not taken") {
  check_case(
      "op f(x[N]) -> u[] { for i < N, j < N { u += 0 if i == j else -rsqrt((x[i] - x[j]) ** 2) } }",
      {vector({0, 2, 6})}, {-11.0 / 6}, {{-5.0 / 9, 3.0 / 8, 13.0 / 72}});
}

TEST_CASE("powers at zero") {
  const char* polynomial = "op f(x[], c[3]) -> y[] { y = sum(c[k] * x ** k for k < 3) }";
  check_case(polynomial, {scalar(0), vector({5, 3, 2})}, {5}, {{3}, {1, 0, 0}});
  const Op slope = vjp(read_op(polynomial), {"x"});
  on_every_backend([&](const RunOptions& options) {
    const Tensors second = gradients(slope, {scalar(0), vector({5, 3, 2}), scalar(1)}, options);
    CHECK(difference(second[0], Values{4}) == "");
  });
  check_case("op f(a[], b[]) -> y[] { y = a ** b }", {scalar(0), scalar(3)}, {0}, {{0}, {0}});
}

TEST_CASE("a product with zeros") {
  const char* product = "op f(x[N]) -> y[] { y = prod(x[i] for i < N) }";
  check_case(product, {vector({5, 0, -2})}, {0}, {{0, -10, 0}});
  check_case(product, {vector({0, 7, 0})}, {0}, {{0, 0, 0}});
}

TEST_CASE("a tie is counted once") {
  check_case("op f(t[]) -> y[] { y = max(t, t) }", {scalar(3)}, {3}, {{1}});
  check_case("op f(x[N]) -> y[] { y = max(x[i] for i < N) }", {vector({1, 3, 3})}, {3},
             {{0, 1, 0}});
}

TEST_CASE("a filtered max") {
  check_case("op f(x[N], w[K]) -> y[N] { y[i] = max(x[i] * w[k] for k < K if w[k] != 0) }",
             {vector({2, -1}), vector({3, 0, -4})}, {6, 4}, {{3, -4}, {2, 0, -1}});
}

TEST_CASE("repeated indices") {
  check_case("op f(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }",
             {vector({7, -2}), vector({1, 1, 0, 1}, kI32)}, {-2, -2, 7, -2}, {{3, 7}},
             {vector({1, 2, 3, 4})});
}

TEST_CASE("a broadcast operand gets a gradient in its own shape") {
  for (const Tensor& a : {scalar(2), vector({2})}) {
    const Tensors inputs{vector({1, -3, 5}), a};
    check_case(catalogue_source("scale"), inputs, {2, -6, 10}, {{2, 4, 6}, {10}},
               {vector({1, 2, 3})});
    CHECK(gradients(read_op(catalogue_source("scale")), inputs)[1].shape() == a.shape());
  }
}

TEST_CASE("a cotangent whose strides are 0") {
  check_case("op f(x[N, M]) -> y like x { y[i, j] = x[i, j] ** 2 }",
             {tensor({2, 2}, {1, 2, 3, 4}, kF32)}, {1, 4, 9, 16}, {{2, 4, 6, 8}},
             {filled({2, 2}, 1, kF32).with_strides({0, 0})});
}

TEST_CASE("huge coordinates") {
  check_case(R"(op f(x[N], at[P]) -> y[P] { for p < P {
                  let k = int(floor(at[p]))
                  y[p] = lerp(x[k] ?? 0, x[k + 1] ?? 0, at[p] - floor(at[p])) } })",
             {vector({2, 6}), vector({0.5, 3e9, -3e9})}, {4, 0, 0}, {{0.5, 0.5}, {4, 0, 0}});
}

}  // namespace
}  // namespace og::test
