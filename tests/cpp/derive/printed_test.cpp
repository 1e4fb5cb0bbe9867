// A derived op is for people to read too: it is short, and stays in proportion to its source.
#include <doctest/doctest.h>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

constexpr std::string_view kScale = "op scale(x[...], a[...]) -> y[...] { y = a * x }";

constexpr std::string_view kEnergy = R"(op energy(x[N, D]; eps = 0.001) -> u[] {
  for i < N, j < N {
    let r2 = sum((x[i, d] - x[j, d]) ** 2 for d < D)
    u += -rsqrt(r2 + eps)
  }
})";

TEST_CASE("the derivatives of a product") {
  CHECK(print(vjp(read_op(kScale), {"x", "a"})) ==
        R"(op scale_vjp(x[...], a[...], d_y[...]) -> d_x sum like x, d_a sum like a {
  d_x += d_y * a
  d_a += d_y * x
}
)");
  CHECK(print(jvp(read_op(kScale), {"x"})) ==
        R"(op scale_jvp(x[...], a[...], d_x[...]) -> d_y[...] {
  d_y = d_x * a
}
)");
}

TEST_CASE("a gradient recomputes what it needs, under the user's names") {
  CHECK(print(vjp(read_op(kEnergy), {"x"})) ==
        R"(op energy_vjp(x[N, D], d_u[]; eps = 0.001) -> d_x sum like x {
  for i < N, j < N {
    let r2 = sum((x[i, d] - x[j, d]) ** 2 for d < D)
    let d_r2 = d_u * 0.5 * rsqrt(r2 + eps) ** 3
    for d < D {
      let d_t = d_r2 * 2 * (x[i, d] - x[j, d])
      d_x[j, d] -= d_t
      d_x[i, d] += d_t
    }
  }
}
)");
}

TEST_CASE("the gradient of a max is that of its term at the winner") {
  CHECK(print(vjp(read_op("op top(x[N]) -> y[] { y = max(sin(x[i]) for i < N) }"), {"x"})) ==
        R"(op top_vjp(x[N], d_y[]) -> d_x sum like x {
  let best = argmax(sin(x[i]) for i < N)
  if 0 <= best < N {
    d_x[best] += d_y * cos(x[best])
  }
}
)");
}

TEST_CASE("a batch is one more loop") {
  const Op op =
      read_op("op f(x[N], a[N]) -> y like x, u[] { for i < N { y[i] = a[i]; u += x[i] } }");
  CHECK(print(batch(op, {"a"})) == R"(op f_batch(x[N], a[B, N]) -> y[B, N]: like x, u[B]: wide {
  for b < B, i < N {
    y[b, i] = a[b, i]
    u[b] += x[i]
  }
}
)");
}

/// `g` of `g` of ... `x`. Each call uses its argument several times, so this is a graph whose tree
/// is exponentially large.
Op nested(std::string_view body_of_g, int depth) {
  std::string term = "x";
  for (int level = 0; level < depth; ++level) term = concat("g(", term, ", a)");
  return read_op(concat("fn g(v, a) = ", body_of_g, "\nop f(x[], a[]) -> y[] { y = ", term, " }"));
}

TEST_CASE("derivatives of shared expressions grow in proportion") {
  for (const std::string_view body : {
           "sin(v) * v + v",
           "v * v if v > 0 else sin(v) * v",
           "sin(v) if a > 1 else cos(v) if a > 0 else tanh(v)",
           "(sin(v) if a > 0 else 0) + (cos(v) if a < 1 else 0)",
           "(v * sin(v) if v > 0 else v) if a > 0 and v < 2 else 1",
       }) {
    INFO(body);
    const auto length = [&](int depth) {
      const Op op = nested(body, depth);
      return print(vjp(op, {"x"})).size() + print(jvp(op, {"x"})).size();
    };
    // Twice the depth would be 256 times the length if each level doubled it. A guard that is
    // spelt out at each level can make it 4.
    CHECK(length(16) < 5 * length(8));
    for (const double a : {-0.5, 0.5, 1.5}) {
      CHECK(gradient_error(nested(body, 3), {filled({}, 0.7), filled({}, a)}) == "");
    }
  }
}

TEST_CASE("a shared expression stays behind its guards") {
  const Op op = read_op(R"(
    fn root(v) = sqrt(v) if v < 1 else v
    fn twice(v, a) = (v if a > 1 else 0) + (v * v if a > 2 else 0)
    op f(x[], a[]) -> y[] { y = x * x + twice(root(x), a) })");
  CHECK(gradient_error(op, {filled({}, -3), filled({}, 0)}) == "");
  CHECK(gradient_error(op, {filled({}, 0.5), filled({}, 1.5)}) == "");
  CHECK(gradient_error(op, {filled({}, 0.5), filled({}, 2.5)}) == "");
}

}  // namespace
}  // namespace og::test
