// The rewrites that the cost model weighs. Each forced placement draws some of them.
#include <cmath>
#include <limits>

#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/alternatives.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/contractions.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using enum DType;

constexpr std::uint64_t kDraws = 6;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void check_gradient_against_reference(const Op& op, const Tensors& inputs) {
  const Tensors outputs = run(op, inputs);
  check_against_reference(vjp(op, real_input_names(op)),
                          derivative_inputs(inputs, outputs, random_seeds(outputs, 9)), kDraws);
}

TEST_CASE("a stencil's gradient is right with its terms stored, staged in tiles or unrolled") {
  check_gradient_against_reference(read_op(kEdges), {random_tensor({2, 11, 20}, 1, kF32)});
}

TEST_CASE("max pooling's gradient goes to the first of equal maxima, also as a gather") {
  std::vector<double> tied;
  for (std::int64_t i = 0; i < 560; ++i) tied.push_back(static_cast<double>(i * i % 7 % 3));
  check_gradient_against_reference(read_op(kMaxPool), {tensor({2, 7, 10, 4}, tied, kF32)});
}

TEST_CASE("a stored term that reads what a scan has left comes after that scan") {
  const Op op = read_op(R"(op f(x[N], w[K]) -> y[N] {
    var h = 0.0
    scan t < N { h = tanh(h + x[t]) }
    acc spread[N + K]
    for i < N, k < K { spread[i + k] += sum(sin(h * x[i] + j) for j < 20) * w[k] }
    y[i] = spread[i + 1]
  })");
  check_against_reference(op, {random_tensor({40}, 1, kF32), random_tensor({5}, 2, kF32)}, 2);
}

TEST_CASE("a variance by runs loses nothing to a mean that is far from zero") {
  const Op op = read_op(kBatchNorm);
  const Tensors inputs{random_tensor({301, 4}, 1, kF32, 999, 1001), random_tensor({4}, 2, kF32)};
  const Tensors expected = run(op, inputs);
  on_every_backend(
      [&](const RunOptions& options) {
        // The mean of squares less the square of the mean would be off by a tenth.
        CHECK(differences(run(op, inputs, options), expected, 1e-3) == "");
      },
      kDraws);
  check_gradient_against_reference(op, {random_tensor({37, 4}, 1, kF32), inputs[1]});
}

TEST_CASE("three channels that are added as four leave their neighbours alone") {
  const Op op = read_op(kPush);
  Tensor x = random_tensor({40, 3}, 1, kF32);
  x.set(2, kInfinity);
  const Tensors inputs{x, random_tensor({40}, 2, kI32, 0, 33)};
  const Attributes attributes{{"count", std::int64_t{33}}};
  const Tensors expected = run(op, inputs, {.attributes = attributes});
  on_every_backend(
      [&](RunOptions options) {
        options.attributes = attributes;
        CHECK(differences(run(op, inputs, options), expected) == "");
      },
      kDraws);
}

TEST_CASE("a fold over pairs of vectors is right with one side transposed, in whole lanes or not") {
  for (const std::int64_t rows : {64, 67}) {
    check_against_reference(read_op(kKernelSum),
                            {random_tensor({rows, 9}, 1, kF32), random_tensor({65, 9}, 2, kBF16),
                             random_tensor({65}, 3, kF32)},
                            2);
  }
}

TEST_CASE("interleaved fields are right when they move as whole vectors") {
  check_against_reference(read_op(kUnpack),
                          {random_tensor({6}, 1, kF32), random_tensor({6, 32}, 2, kU8, 0, 256),
                           random_tensor({16}, 3, kF32)},
                          kDraws);
}

TEST_CASE("a loaded index that is kept in 32 bits still tells a far place from a near one") {
  const Op op = read_op(R"(op f(x[N], at[M]: int) -> y[M] {
    for m < M {
      let i = at[m]
      y[m] = (x[i - 2] ?? 0) + 2 * (x[i - 1] ?? 0) + 4 * (x[i] ?? 0) + 8 * (x[i + 1] ?? 0)
    }
  })");
  const Tensor x = tensor({3}, {1, 16, 256}, kF32);
  const Tensor at = tensor({6}, {1, -1, 4, 2147483647, -2147483648, 1 << 30}, kI32);
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(op, {x, at}, options)[0], {2 + 64 + 2048, 8, 256, 0, 0, 0}) == "");
  });
}

/// Each element of `function(a, b)` against the interpreter's, relative to itself.
void check_relative_error(std::string_view function, const std::vector<double>& firsts,
                          const std::vector<double>& seconds, double allowed) {
  // Both vary at each point, and there is so much arithmetic that a GPU takes its quick forms.
  const Op op = read_op(concat("op f(a[N], b[N]) -> y[N], busy[N] { y[i] = ", function,
                               "; busy[i] = sum(sin(a[i] * k) for k < 4) }"));
  std::vector<double> a;
  std::vector<double> b;
  for (const double first : firsts) {
    a.insert(a.end(), seconds.size(), first);
    b.insert(b.end(), seconds.begin(), seconds.end());
  }
  const Tensors inputs{tensor({std::ssize(a)}, a, kF32), tensor({std::ssize(b)}, b, kF32)};
  const Tensor expected = run(op, inputs)[0];
  on_every_backend([&](const RunOptions& options) {
    const Tensor actual = run(op, inputs, options)[0];
    for (std::int64_t i = 0; i < std::ssize(a); ++i) {
      const double right = expected[i];
      const double found = actual[i];
      INFO(function, " of ", a[i], " and ", b[i], " is ", found, ", not ", right);
      const double slack = allowed * std::abs(right) + std::numeric_limits<float>::min();
      CHECK((std::isfinite(right) ? std::abs(found - right) <= slack
                                  : found == right || (std::isnan(found) && std::isnan(right))));
    }
  });
}

TEST_CASE(
    "the quick forms are good to a few units in the last place, and keep every special case") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<double> any{0,    -0.0, 1,    -1,    0.999, 1.5,       -2.5,       3,  1e-41,
                                1e-9, 7e9,  3e38, -3e38, 0.3,   kInfinity, -kInfinity, nan};
  constexpr double kUnit = 0x1p-23;
  check_relative_error("a[i] / b[i]", any, any, 3 * kUnit);
  check_relative_error("sqrt(a[i])", any, {0}, 2 * kUnit);
  check_relative_error("a[i] ** b[i]", any, {0, 1, 2, 3, -1, 0.5, 0.75, 2.2, -3.7, 4, 11, nan},
                       8 * kUnit);
  // An exponent is rounded once more, which counts in proportion to its size.
  const std::vector<double> modest{0,  1e-9, 0.3,  -0.3,      2,          -2, 8,
                                   -8, 200,  -200, kInfinity, -kInfinity, nan};
  check_relative_error("sigmoid(a[i])", modest, {0}, 8 * kUnit);
  check_relative_error("softplus(a[i])", modest, {0}, 8 * kUnit);
}

}  // namespace
}  // namespace og::test
