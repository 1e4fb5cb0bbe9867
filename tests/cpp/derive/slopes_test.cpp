// The slope columns of the table of primitives.
#include <doctest/doctest.h>

#include <cmath>

#include "jit/derive/vjp.h"
#include "jit/ir/primitives.h"
#include "jit/lang/read.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

Op applying(Prim prim, std::vector<Expr> operands) {
  Op op = read_op("op f(a[...], b[...]) -> y[...] { y = a }");
  op.body = {{Write{"y", {}, Expr::apply(prim, std::move(operands)), true}, 1}};
  return op;
}

Expr scalar(const char* name) { return Expr::read(name, Type::kReal, {}); }

/// Those of `points` at which `op` is finite, as its two inputs.
Tensors within_domain(const Op& op, const std::vector<std::pair<double, double>>& points) {
  std::vector<double> a;
  std::vector<double> b;
  for (const auto& [first, second] : points) {
    if (!std::isfinite(run(op, {filled({}, first), filled({}, second)})[0][0])) continue;
    a.push_back(first);
    b.push_back(second);
  }
  return {tensor({std::ssize(a)}, a), tensor({std::ssize(b)}, b)};
}

TEST_CASE("every primitive on reals agrees with finite differences to third order") {
  for (const Primitive& row : primitives()) {
    if (row.signature != Signature::kNumbers && row.signature != Signature::kReals) continue;
    if (row.prim == Prim::kStopGradient) continue;  // Its slope is wrong on purpose.
    if (row.prim == Prim::kPolygamma)
      continue;  // Its order is whole. lgamma's slopes go through it.
    INFO(row.name);
    const Op op = row.arity == 1 ? applying(row.prim, {scalar("a")})
                                 : applying(row.prim, {scalar("a"), scalar("b")});
    const Tensors inputs = within_domain(op, {{0.37, 1.3},
                                              {0.81, -0.35},
                                              {-0.62, 0.9},
                                              {2.7, 0.8},
                                              {-1.9, -1.2},
                                              {1.7, 0.45},
                                              {4.2, 1.1}});
    REQUIRE(inputs[0].size() >= 3);
    CHECK(gradient_error(op, inputs, {}, 3) == "");
  }
}

TEST_CASE("so does a power with an int exponent") {
  for (int exponent = -3; exponent <= 4; ++exponent) {
    INFO(exponent);
    const Op op = applying(Prim::kPowInt, {scalar("a"), integer(exponent)});
    CHECK(gradient_error(op, {tensor({2}, {0.7, -1.3}), filled({2}, 0)}, {}, 3) == "");
  }
}

TEST_CASE("stop_gradient hides its operand from every order") {
  const Op op = read_op("op f(x[]) -> y[] { y = x * x * stop_gradient(x) }");
  const Tensor x = filled({}, 3);
  CHECK(difference(gradients(op, {x})[0], {18}) == "");
  CHECK(difference(gradients(vjp(op, {"x"}), {x, filled({}, 1)})[0], {6}) == "");
}

}  // namespace
}  // namespace og::test
