// Ops at the edge of what a rewrite or a placement assumes, held against the interpreter.
#include <limits>

#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using enum DType;

TEST_CASE("a scattered write counts each point of a loop that only its neighbour uses") {
  const Op op = read_op(R"(op f(a[N]: int, b[N, K]: int, w[N]) -> y[50] {
    for i < N, k < K { y[a[i]] += w[i]; y[b[i, k]] += 1 }
  })");
  check_against_reference(op,
                          {random_tensor({20}, 1, kI64, 0, 50),
                           random_tensor({20, 64}, 2, kI64, 0, 50), random_tensor({20}, 3)},
                          4);
}

TEST_CASE("a condition that is part of an index counts as 1") {
  const Op op = read_op(R"(op f(x[N], table[3]) -> y[] {
    for i < N { y += table[1 + int(x[i] > 0)] / 2 if i < 200 else 0 }
  })");
  std::vector<double> signs(256, -1);
  std::fill_n(signs.begin(), 100, 1);
  const Tensors inputs{tensor({256}, signs, kF32), tensor({3}, {1000, 1, 2}, kF32)};
  on_every_backend(
      [&](const RunOptions& options) {
        CHECK(difference(run(op, inputs, options)[0], {(100 + 2 * 100) / 2.0}) == "");
      },
      4);
}

TEST_CASE("a conditional keeps both sides, though it first stood where only one could be taken") {
  const Op op = read_op(R"(op f(x[N]) -> y[N], z[N] {
    for i < N {
      if x[i] > 0 { y[i] = (1 if x[i] > 0 else 5) * x[i] }
      z[i] = 1 if x[i] > 0 else 5
    }
  })");
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(op, {tensor({2}, {2, -2})}, options)[1], {1, 5}) == "");
  });
}

TEST_CASE("a factor that keeps a square from overflowing stays inside it") {
  const Op op = read_op(R"(op length(x[D]) -> y[] {
    let top = max(abs(x[d]) for d < D)
    let scale = 1 / top
    y = top * sqrt(sum((x[d] * scale) ** 2 for d < D))
  })");
  check_against_reference(op, {random_tensor({100}, 1, kF32, -1e25, 1e25)});
}

TEST_CASE("so do factors inside a product of two terms") {
  const Op op =
      read_op("op dot(x[D], z[D], s[]) -> y[] { y = sum((x[d] * s) * (z[d] * s) for d < D) }");
  check_against_reference(op, {random_tensor({100}, 1, kF32, 0, 1e25),
                               random_tensor({100}, 2, kF32, 0, 1e25), tensor({}, {1e-25}, kF32)});
}

TEST_CASE("rsqrt over all pairs is right for a subnormal argument, where nothing softens it") {
  const Tensor bodies = random_tensor({70, 2}, 1, kF32, -1e-20, 1e-20);
  const Op op = read_op(R"(op f(x[N, D]; eps = 0.0) -> y[N] {
    y[i] = sum(rsqrt(sum((x[i, d] - x[j, d]) ** 2 for d < D) + eps) for j < N)
  })");
  for (const double eps : {1e-39, 1e-3}) {
    const Attributes attributes{{"eps", eps}};
    const Tensors expected = run(op, {bodies}, {.attributes = attributes});
    on_every_backend([&](RunOptions options) {
      options.attributes = attributes;
      CHECK(differences(run(op, {bodies}, options), expected) == "");
    });
  }
}

TEST_CASE("a body at infinity, or at NaN, has the same effect on a softened sum") {
  const Op op = read_op(R"(op f(x[N], z[M]) -> y[N] {
    y[i] = sum(rsqrt((x[i] - z[j]) ** 2 + 0.01) + exp(-(x[i] - z[j]) ** 2) for j < M)
  })");
  Tensor x = random_tensor({60}, 1, kF32);
  x.set(0, std::numeric_limits<double>::infinity());
  x.set(1, std::numeric_limits<double>::quiet_NaN());
  x.set(2, 1e30);
  check_against_reference(op, {x, random_tensor({70}, 2, kF32)});
}

TEST_CASE("a division over all pairs is right for a divisor of any size") {
  const Op op = read_op(R"(op f(x[N], z[M], width[N]) -> y[N] {
    y[i] = sum(exp(-abs(x[i] - z[j]) / width[i]) for j < M)
  })");
  const std::vector<double> widths{1e-40, 3e-39, 1e-31,  0,
                                   3e38,  1e-38, -1e-39, std::numeric_limits<double>::infinity()};
  Tensor width = filled({80}, 1e-39, kF32);
  for (std::int64_t i = 0; i < std::ssize(widths); ++i) width.set(i, widths[i]);
  check_against_reference(
      op, {random_tensor({80}, 1, kF32, 0, 1e-39), random_tensor({80}, 2, kF32, 0, 1e-39), width});
}

TEST_CASE("the gradient of a sum over all pairs survives regrouping, and a guard keeps out NaN") {
  const Op op = read_op(R"(op f(x[N, D], z[M, D], w[M]; sigma = 0.7) -> y[N], near[N] {
    for i < N, j < M {
      let r2 = sum((x[i, d] - z[j, d]) ** 2 for d < D)
      y[i] += w[j] * exp(-r2 / (2 * sigma ** 2))
      if r2 > 100 { near[i] += r2 }
    }
  })");
  const Tensors inputs{random_tensor({150, 2}, 1, kF32), random_tensor({190, 2}, 2, kF32),
                       random_tensor({190}, 3, kF32), random_tensor({150}, 4, kF32),
                       filled({150}, std::numeric_limits<double>::infinity(), kF32)};
  check_against_reference(vjp(op, {"x", "z", "w"}), inputs, 1);
}

TEST_CASE("a tensor that is written in pieces is written whole") {
  const Op op = read_op(R"(op f(x[R, D], z[R, D]) -> y[R, 3 * D], cell[R]: int {
    for r < R, d < D { y[r, d] += x[r, d] * z[r, d]; y[r, 2 * D + d] += x[r, d] - z[r, d] }
    cell[r] = int(y[r, r] * 10)
  })");
  const Tensors inputs{random_tensor({5, 12}, 1, kF32), random_tensor({5, 12}, 2, kF32)};
  check_against_reference(op, inputs, 2);
  on_every_backend([&](RunOptions options) {
    options.open_sizes = 1;
    CHECK(differences(run(op, inputs, options), run(op, inputs)) == "");
  });
}

TEST_CASE("taps that are off a whole vector read the right neighbours, and nothing past a row") {
  const Op op = read_op(R"(op f(x[H, W]) -> y like x {
    y[i, j] = sum((k + 1) * x[i + k % 2, j + k - 3] ?? 0 for k < 4) + 7 * x[i, j + 5] ?? 9 +
      x[i - 1, j + 1] ?? 0 + 3 * x[i, j - 2] ?? 0
  })");
  check_against_reference(op, {random_tensor({3, 16}, 1, kF32)}, 6);
  check_against_reference(op, {random_tensor({64, 512}, 1, kF16)});
}

TEST_CASE("a table that is sampled many times over gives the same samples, and the same gradient") {
  const Op op = read_op(R"(op f(x[N, C, W], at[K], item[K]: int) -> y[K, C], first[C] {
    for k < K, c < C {
      y[k, c] = sum(x[item[k], c, int(at[k]) + t] ?? 0.5 * (t + 1) for t < 6)
    }
    first[c] = x[0, C - 1 - c, 1]
  })");
  const Tensors inputs{random_tensor({2, 32, 9}, 1, kF16), random_tensor({50}, 2, kF32, -3, 9),
                       random_tensor({50}, 3, kI32, 0, 3)};
  check_against_reference(op, inputs, 1);
  const Tensors seeds = random_seeds(run(op, inputs), 4);
  check_against_reference(vjp(op, {"x"}), derivative_inputs(inputs, {}, seeds), 1);
}

TEST_CASE("a loop whose end wraps around is empty") {
  const Op op = read_op(R"(op f(a[M]: int) -> count[M], last[M]: int {
    for m < M {
      for a[m] <= k < a[m] + 3 { count[m] += 1 }
      last[m] = argmax(k for a[m] <= k < a[m] + 3)
    }
  })");
  Tensor a = tensor({2}, {5, 0}, kI64);
  a.set(1, std::numeric_limits<std::int64_t>::max() - 1);
  check_against_reference(op, {a});
}

TEST_CASE("a condition serves as an index in every lane") {
  for (const char* index : {"sign(i) % N", "sign(i)", "int(x[i] > 0)"}) {
    const Op op = read_op(concat("op f(x[N], w[N]) -> y[] { y = sum(w[", index, "] for i < N) }"));
    check_against_reference(op, {random_tensor({96}, 1, kF32), random_tensor({96}, 2, kF32)}, 1);
  }
}

/// Inlined, these would take 30^8 and 5^16 steps for each element.
TEST_CASE("the work of a chain of arrays does not multiply") {
  const auto chain = [](int length, std::string_view step) {
    std::string source =
        concat("fn step(a[N], w[N, N], i) = ", step, "\nop chain(a0[N], w[N, N]) -> y[N] {\n");
    for (int link = 0; link < length; ++link) {
      source += concat("let a", link + 1, "[i < N] = step(a", link, ", w, i)\n");
    }
    return read_op(concat(source, "y[i] = a", length, "[i] }"));
  };
  const Tensor x = random_tensor({30}, 1);
  const Tensor w = random_tensor({30, 30}, 2);
  for (const Op& op : {chain(8, "tanh(sum(w[i, j] * a[j] for j < N))"),
                       chain(16, "tanh(sum(w[0, k] * a[i + k - 2] ?? 0 for k < 5))")}) {
    check_against_reference(op, {x, w});
  }
}

TEST_CASE("an array that goes through scratch to a jump is evaluated as written") {
  // The map is chaotic, so one fused multiply-add would change the cell.
  std::string source = "op f(x[N]) -> y[N]: int { acc a[N]; for i < N { let v0 = x[i]\n";
  constexpr int kSteps = 120;
  for (int step = 0; step < kSteps; ++step) {
    source += concat("let v", step + 1, " = v", step, " * v", step, " - 1.9\n");
  }
  source += concat("a[i] = v", kSteps, " }; y[i] = int(a[i] * 100) }");
  check_against_reference(read_op(source), {random_tensor({20}, 1)});
}

TEST_CASE("a loop that steps by a guard's modulus misses no term, in an op or in its gradient") {
  const Op op = read_op(R"(op f(x[N], w[K]; up = 1, down = 1, shift = 0) -> y[23], z[23] {
    y[p] = sum(w[k] * x[(p * down + k + shift) // up] ?? 0
               for k < K if (p * down + k + shift) % up == 0)
    z[p] = sum(w[k] * (p + 1) for k < K if (p + shift - k) % up == 1)
  })");
  const Tensors inputs{random_tensor({9}, 1), random_tensor({5}, 2), random_tensor({23}, 3),
                       random_tensor({23}, 4)};
  const Op gradient = vjp(op, {"x", "w"});
  for (const auto& [up, down, shift] : {std::array<std::int64_t, 3>{3, 2, -4}, {7, 1, 2}}) {
    const Attributes attributes{{"up", up}, {"down", down}, {"shift", shift}};
    for (const Op* each : {&op, &gradient}) {
      const Tensors given(inputs.begin(), inputs.begin() + std::ssize(each->inputs));
      const Tensors expected = run(*each, given, {.attributes = attributes});
      on_every_backend([&](RunOptions options) {
        options.attributes = attributes;
        CHECK(differences(run(*each, given, options), expected) == "");
      });
    }
  }
}

TEST_CASE("a long search in runs finds the first of equals, a NaN, and the best of infinities") {
  const Op op = read_op(R"(op f(x[N], z[R, M]) -> near[R, N]: int, far[R, N]: int {
    near[r, i] = argmin(abs(x[i] - z[r, j]) for j < M)
    far[r, i] = argmax(abs(x[i] - z[r, j]) for j < M)
  })");
  // Whole numbers tie often. The last run of the 150 overlaps the one before it.
  constexpr std::int64_t kTerms = 150;
  Tensor z = filled({3, kTerms}, std::numeric_limits<double>::infinity(), kF32);
  Tensor x = filled({120}, 0, kF32);
  for (std::int64_t j = 0; j < 2 * kTerms; ++j) z.set(j, static_cast<double>(j * 37 % 141));
  for (std::int64_t i = 0; i < 120; ++i) x.set(i, static_cast<double>(i) * 1.5);
  z.set(kTerms + 125, std::numeric_limits<double>::quiet_NaN());
  z.set(kTerms + 149, std::numeric_limits<double>::quiet_NaN());
  check_against_reference(op, {x, z}, 2);
}

TEST_CASE("a small table that is read in place and then looked up gives the same sums") {
  const Op op = read_op(R"(op f(x[R, N], label[N]: int) -> first[R], y[R, N] {
    for r < R {
      acc total[3]
      for i < N { total[label[i]] += x[r, i] }
      first[r] = total[0]
      for i < N { y[r, i] = x[r, i] * total[label[i] - 1] ?? 1 }
    }
  })");
  check_against_reference(op, {random_tensor({2, 150}, 1), random_tensor({150}, 2, kI32, 0, 3)});
}

TEST_CASE("a read stays in a loop that may not run, though its address is the same throughout") {
  // The loops' ends keep these reads inside. With a start past its end, they would be far outside.
  const Tensor start = tensor({}, {9}, kI32);
  SUBCASE("the indices cancel in an overlapping view") {
    const Op op = read_op(R"(op f(x[3, 3], start[]: int) -> y[] {
      let first = start % 10
      y = sum(x[k, 2 - (k - first)] for first <= k < 3)
    })");
    check_against_reference(op, {filled({3, 3}, 1).with_strides({1, 1}), start});
  }
  SUBCASE("the loop runs at most once, and the stride is open") {
    const Op op = read_op(R"(op f(x[N], start[]: int) -> y[N] {
      y[i] = sum(x[i + k] for start % 10 <= k < 1)
    })");
    const Tensors inputs{random_tensor({33}, 1).with_strides({6}), start};
    on_every_backend([&](RunOptions options) {
      for (std::uint64_t seed = 0; seed < 4; ++seed) {
        options.open_sizes = seed;
        CHECK(differences(run(op, inputs, options), {filled({33}, 0)}) == "");
      }
    });
  }
}

}  // namespace
}  // namespace og::test
