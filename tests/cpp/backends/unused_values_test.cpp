// A value that goes unused puts no NaN into a gradient, wherever it was named.
#include <limits>

#include "jit/derive/jvp.h"
#include "jit/derive/select.h"
#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using Values = std::vector<double>;

void check_gradient(std::string_view body, const Values& x, const Values& expected) {
  INFO(body);
  const Op op = read_op(concat("fn positive(v, t) { return v if t > 0 else 0 }\n",
                               "op f(x[N]) -> y[] {\n", body, "\n}"));
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(gradients(op, {tensor({std::ssize(x)}, x)}, options)[0], expected) == "");
  });
}

TEST_CASE("a guard keeps out a singularity that was named before it") {
  const Values x{0, -1, 4};
  const Values slopes{0, 0, 0.25};
  check_gradient("for i < N { let r = sqrt(x[i]); if x[i] > 0 { y += r } }", x, slopes);
  check_gradient("y = sum(positive(sqrt(x[i]), x[i]) for i < N)", x, slopes);
  check_gradient("let r[i < N] = sqrt(x[i]); y = sum(r[i] for i < N if x[i] > 0)", x, slopes);
  check_gradient("let r[i < N] = sqrt(x[i]); y = r[2]", x, slopes);
  check_gradient("for i < N { let r = sqrt(x[i]); y += sum(r for k < int(x[i])) / 4 }", x, slopes);
  check_gradient("let s = sum(log(x[i]) for i < N); y = s if x[0] > 0 else x[2]", x, {0, 0, 1});
}

TEST_CASE("so does a loop that the sizes leave empty") {
  check_gradient("let r = sqrt(x[0]); y = x[1] + sum(x[i] * r for 2 <= i < N)", {0, 3}, {0, 1});
}

TEST_CASE("a value that does not move meets no slope in forward mode") {
  const auto check = [](std::string_view body, const Values& expected) {
    INFO(body);
    const Op op = jvp(read_op(concat("op f(x[N]) -> y[N] { ", body, " }")), {"x"});
    on_every_backend([&](const RunOptions& options) {
      CHECK(difference(run(op, {tensor({2}, {-1, 4}), filled({2}, 1)}, options)[0], expected) ==
            "");
    });
  };
  check("y[i] = sqrt(max(x[i], 0))", {0, 0.25});
  check("y[i] = sqrt(x[i] if x[i] > 0 else 0)", {0, 0.25});
  check("y[i] = sqrt(sum(x[j] ** 2 for j < i))", {0, -1});
  check("acc h[N]; for i < N { h[int(abs(x[i]) > 0)] += x[i] + 0.5 }; y[i] = sqrt(h[i])", {0, 0.5});
}

TEST_CASE("the side of a max that loses has no slope") {
  check_gradient("y = sum(max(sqrt(x[i]), 0.5) for i < N)", {0, 4}, {0, 0.25});
  check_gradient("let r[i < N] = sqrt(x[i]); y = max(r[i] for i < N)", {0, 4}, {0, 0.25});
}

TEST_CASE("a missing value that is masked later does not reach the weights") {
  check_gradient("for 0 < i < N { let v = x[0] * x[i]; y += 0 if isnan(x[i]) else v }",
                 {2, std::numeric_limits<double>::quiet_NaN(), 3}, {3, 0, 2});
}

TEST_CASE("a cotangent of zero is still differentiated") {
  const Op op = read_op("op f(x[]) -> y[] { let r = x ** 3; y = r if x > 0 else 0 }");
  const Tensors slopes = gradients(vjp(op, {"x"}), {filled({}, 2), filled({}, 0)});
  CHECK(difference(slopes[1], {12}) == "");
}

TEST_CASE("an output that is left out has no part in the gradient") {
  const Op two =
      read_op("op two(x[N]) -> sq[N], root[N] { sq[i] = x[i] ** 2; root[i] = sqrt(sq[i]) }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(gradients(select_outputs(two, {"sq"}), {tensor({2}, {0, 2})}, options)[0],
                     {0, 4}) == "");
    CHECK(difference(run(select_outputs(two, {"root"}), {tensor({2}, {0, -2})}, options)[0],
                     {0, 2}) == "");
  });
  CHECK(thrown<ArgumentError>([&] { select_outputs(two, {"x"}); }) ==
        "select of two: outputs names 'x', which is not an output; the outputs are sq, root");
}

TEST_CASE("a reduction that is reversed outside its loops keeps to its guards") {
  check_gradient(
      "for i < N { if x[i] > 5 { y += x[i] * sum(x[k + N] for k < N) } else { y += x[i] } }",
      {1, 2}, {1, 1});
  check_gradient("for i < N - 2 { let last = x[N]; y += sum(x[k] * last for k < N) }", {1, 2},
                 {0, 0});
  // The write to `h` never runs, and so says nothing of the range of `j`. Each of the three pairs
  // adds x[i] * x[j] * (x[0] + x[1] + x[2]).
  check_gradient(R"(acc h[1, N]
    for i < N, j < i { for k < N - 3 { h[j, k] += 1 }; y += x[i] * sum(x[k] * x[j] for k < N) })",
                 {1, 1, 1}, {9, 9, 9});
}

}  // namespace
}  // namespace og::test
