// The checks that other tests rely on must be able to fail.
#include <cmath>

#include "jit/lang/read.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

TEST_CASE("a difference is found and located") {
  const Tensor x = tensor({2, 2}, {1, NAN, INFINITY, 4});
  CHECK(difference(x.with_strides({-1, 3}, 1), x) == "");
  CHECK(difference(x, {1, NAN, INFINITY, 4.5}) == "1 of 4 elements differ: [1, 1] is 4, not 4.5");
  CHECK(difference(x, {1, 2, -INFINITY, 4}) ==
        "2 of 4 elements differ: [0, 1] is nan, not 2; [1, 0] is inf, not -inf");
  CHECK(difference(x, filled({4}, 0)) == "the shape is [2, 2], not [4]");
}

TEST_CASE("a wrong derivative is found, at the order where it is wrong") {
  const Tensors inputs{random_tensor({5}, 1)};
  CHECK(gradient_error(read_op("op f(x[...]) -> y[...] { y = x * stop_gradient(x) }"), inputs) ==
        containing("f_vjp by x gives a slope of"));
  // The value and the slope of a square, but no curvature.
  const Op tangent = read_op(R"(op f(x[...]) -> y[...] {
    let a = stop_gradient(x)
    y = a * a + 2 * a * (x - a) })");
  CHECK(gradient_error(tangent, inputs, {}, 1) == "");
  CHECK(gradient_error(tangent, inputs, {}, 2) == containing("f_vjp_vjp by x gives a slope of"));
}

}  // namespace
}  // namespace og::test
