// The conventions where finite differences have no answer: kinks, ties, zeros and singularities.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using Values = std::vector<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Op op_of(std::string_view body) { return read_op(concat("op f(x[N]) -> y[] {\n", body, "\n}")); }

Tensor vector_of(const Values& values) { return tensor({std::ssize(values)}, values); }

Tensor unit(std::size_t size, std::size_t at) {
  Values values(size);
  values[at] = 1;
  return vector_of(values);
}

/// In both modes.
void check_gradient(std::string_view body, const Values& x, const Values& expected) {
  INFO(body);
  const Op op = op_of(body);
  CHECK(difference(gradients(op, {vector_of(x)})[0], expected) == "");
  const Op forward = jvp(op, {"x"});
  for (std::size_t at = 0; at < x.size(); ++at) {
    CHECK(difference(run(forward, {vector_of(x), unit(x.size(), at)})[0], {expected[at]}) == "");
  }
}

/// In both modes, over the vjp.
void check_hessian(std::string_view body, const Values& x, const std::vector<Values>& rows) {
  INFO(body);
  const Op gradient = vjp(op_of(body), {"x"});
  for (const Op& second : {vjp(gradient, {"x"}), jvp(gradient, {"x"})}) {
    for (std::size_t at = 0; at < x.size(); ++at) {
      const Tensors inputs{vector_of(x), filled({}, 1), unit(x.size(), at)};
      CHECK(difference(run(second, inputs)[0], rows[at]) == "");
    }
  }
}

TEST_CASE("abs and norm are flat at zero") {
  check_gradient("y = abs(x[0])", {0}, {0});
  check_gradient("y = norm(x)", {0, 0}, {0, 0});
  check_hessian("y = abs(x[0])", {0}, {{0}});
}

TEST_CASE("min and max give a tie to their first operand, and a NaN to its source") {
  for (const char* body : {"y = min(x[0], x[1])", "y = max(x[0], x[1])"}) {
    check_gradient(body, {2, 2}, {1, 0});
    check_gradient(body, {kNan, 2}, {1, 0});
    check_gradient(body, {2, kNan}, {0, 1});
  }
  check_gradient("y = max(x[0], x[0])", {3}, {1});
}

TEST_CASE("clamp passes the gradient at its ends") {
  check_gradient("y = sum(clamp(x[i], 0, 1) for i < N)", {-1, 0, 1, 2}, {0, 1, 1, 0});
}

TEST_CASE("a jump has no gradient, even of a value whose slope is infinite") {
  check_gradient("y = floor(x[0]) + ceil(x[0]) + round(x[0]) + trunc(x[0]) + sign(x[0])", {1}, {0});
  check_gradient("let r = sqrt(x[0]); y = x[0] * (2 + floor(r) + int(r) + (r > 1))", {0}, {2});
}

TEST_CASE("powers at zero") {
  check_gradient("y = x[0] ** 0", {0}, {0});
  check_gradient("y = x[0] ** x[1]", {0, 0}, {0, 0});
  check_gradient("y = x[0] ** x[1]", {0, 1}, {1, 0});
  check_gradient("y = x[0] ** x[1]", {0, 3}, {0, 0});
  check_hessian("y = x[0] ** x[1]", {0, 0}, {{0, 0}, {0, 0}});
  check_hessian("y = x[0] ** x[1]", {0, 2}, {{2, 0}, {0, 0}});
  check_hessian("y = x[0] ** 1.0 + x[0] ** 0.0", {0}, {{0}});
  check_hessian("y = sum(x[0] ** k for k < 4)", {0}, {{2}});
}

TEST_CASE("a zero exponent still has a slope in the exponent") {
  check_hessian("y = x[0] ** x[1]", {2, 0}, {{0, 0.5}, {0.5, std::log(2) * std::log(2)}});
}

TEST_CASE("the side not taken leaks no NaN") {
  for (const char* body : {"y = sqrt(x[0]) if x[0] > 0 else x[0] ** 2",
                           "if x[0] > 0 { y = sqrt(x[0]) } else { y = x[0] ** 2 }",
                           "let v = x[0] ** 2 if x[0] < 0 or log(x[0]) < 0 else log(x[0]); y = v",
                           "y = x[0] ** 2 + sum(sqrt(x[i]) for i < N if x[i] > 0)",
                           "y = max(x[0] ** 2 if i == 0 else -sqrt(x[0] + 3) for i < 2)"}) {
    check_gradient(body, {-3}, {-6});
    check_hessian(body, {-3}, {{2}});
  }
}

TEST_CASE("an extremum gives the whole gradient to its first winner") {
  check_gradient("y = max(x[i] for i < N)", {1, 5, 5}, {0, 1, 0});
  check_gradient("y = min(x[i] for i < N if i > 0)", {0, 2, 2}, {0, 1, 0});
  check_gradient("y = max(x[i] for i < N)", {1, kNan, kNan}, {0, 1, 0});
  check_gradient("y = max(x[2 * i + j] for i < 2, j < 2)", {0, 7, 7, 1}, {0, 1, 0, 0});
}

TEST_CASE("an extremum of nothing has no gradient") {
  check_gradient("y = max(x[i] for i < 0)", {1}, {0});
  check_gradient("y = min(x[i] for i < N if x[i] > 5)", {1, 2}, {0, 0});
}

TEST_CASE("a winner may have the index that an empty search gives") {
  check_gradient("let k = int(-inf); y = max(x[i - k] for k <= i < k + N)", {4, 3}, {1, 0});
}

TEST_CASE("a product is exact at zeros") {
  const char* body = "y = prod(x[i] for i < N)";
  check_gradient(body, {5, 0, -2}, {0, -10, 0});
  check_gradient(body, {0, 7, 0}, {0, 0, 0});
  check_hessian(body, {0, 7, 0}, {{0, 0, 7}, {0, 0, 0}, {7, 0, 0}});
  const Op third = vjp(vjp(vjp(op_of(body), {"x"}), {"x"}), {"x"});
  CHECK(difference(run(third, {filled({3}, 0), filled({}, 1), unit(3, 0), unit(3, 1)})[0],
                   {0, 0, 1}) == "");
}

TEST_CASE("a cotangent of zero keeps its term for the next derivative") {
  const Op gradient = vjp(op_of("y = x[0] ** 2"), {"x"});
  CHECK(difference(gradients(gradient, {vector_of({3}), filled({}, 0)})[1], {6}) == "");
}

}  // namespace
}  // namespace og::test
