// Indices that wrap round, stop or turn back at the edges, in reads and so in their gradients'
// writes.
#include <array>

#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

constexpr std::array kEdgeRules{"e % n",
                                "(n - e) % n",
                                "clamp(e, 0, n - 1)",
                                "n - 1 - abs(n - 1 - abs(e))",
                                "-e - 1 if e < 0 else 2 * n - 1 - e if e >= n else e",
                                "e + n if e < 0 else e - n if e >= n else e",
                                "min(abs(e), n - 1)"};

constexpr std::array kBodies{
    "y[i, j] = x[at(i - 1, H), at(j + 2, W)] * x[at(i + 1, H), j] - x[i, at(j - 1, W)]",
    "y[i, j] = sum(x[at(i + p - 2, H), at(j - q + 1, W)] ** 2 * (p + 2 * q) for p < 5, q < 3)",
    "for i < H, j < W // 2 { y[i, j] = sum(x[at(H - i, H), at(2 * j + q - 1, W)] * (q + 1) for q < "
    "4) }",
    "let t[i < H, j < W] = x[i, at(j + 1, W)] ** 2; y[i, j] = t[at(i - 2, H), j] * t[i, at(j - 1, "
    "W)]"};

TEST_CASE("the gradient of a read past the edges agrees with the interpreter") {
  Dice dice(0);
  for (const char* rule : kEdgeRules) {
    for (const char* body : kBodies) {
      const std::string source =
          concat("fn at(e, n) = ", rule, "\nop f(x[H, W]) -> y[H, W] { ", body, " }");
      const Op gradient = vjp(read_op(source), {"x"});
      const Shape shape{dice.between(4, 24), dice.between(8, 40)};
      const Tensors inputs{random_tensor(shape, 1), random_tensor(shape, 2)};
      const Tensors expected = run(gradient, inputs);
      INFO(source, " at ", shape[0], " x ", shape[1]);
      const bool opens = dice.chance(0.5);
      const bool deterministic = dice.chance(0.3);
      on_every_backend([&](RunOptions options) {
        if (opens) options.open_sizes = shape[0];
        options.deterministic = deterministic;
        CHECK(differences(run(gradient, inputs, options), expected) == "");
      });
    }
  }
}

TEST_CASE("an edge inside a sum is no edge of the index that the sum gives") {
  const Op op = read_op(R"(op f(w[], x[S]) -> y[7] {
    for i < S { y[sum(w >= 0 for max(i - 2, 0) <= j <= i if 10 * i > j) % 7] += x[i] }
  })");
  const Tensors inputs{filled({}, 1), filled({20}, 1)};
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(op, inputs, options)[0].values() == std::vector<double>{1, 0, 1, 18, 0, 0, 0});
  });
}

TEST_CASE("a mirrored write that leaves its axis is still a range error") {
  const Op op = read_op(
      "op f(x[N]) -> y[N] { for i < N, k < 2 { y[N - 1 - abs(N - 1 - abs(i + 3 * k))] += x[i] } }");
  on_every_backend([&](RunOptions options) {
    options.open_sizes = 1;
    CHECK(thrown<RangeError>([&] { run(op, {random_tensor({3}, 1)}, options); }) ==
          containing("index -1 is out of range"));
  });
}

}  // namespace
}  // namespace og::test
