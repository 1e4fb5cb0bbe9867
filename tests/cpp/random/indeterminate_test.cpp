#include "tests/cpp/random/indeterminate.h"

#include <limits>

#include "jit/lang/read.h"
#include "tests/cpp/random/checks.h"

namespace og::test {
namespace {

TEST_CASE("only an infinity whose sign hangs on rounding is excused") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Op op = read_op(R"(op f(x[3], big[]) -> y[2] {
    y[0] = big * (((x[0] + x[1]) + x[2]) - (x[0] + (x[1] + x[2])))
    y[1] = big * (x[0] - x[1])
  })");
  const Tensors inputs{tensor({3}, {0.1, 0.2, 0.3}), filled({}, kInfinity)};
  const Tensors expected = run(op, inputs);
  REQUIRE(expected[0].values() == std::vector{kInfinity, -kInfinity});

  Tensors opposite{tensor({2}, {-kInfinity, kInfinity})};
  excuse_indeterminate(opposite, expected, op, inputs, {});
  CHECK(opposite[0].values() == std::vector{kInfinity, kInfinity});
}

}  // namespace
}  // namespace og::test
