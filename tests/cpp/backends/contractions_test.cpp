// Kernels that work on tiles. Each test compiles with the first few forced placements that give it
// tiles, which differ in their shapes.
#include "tests/cpp/support/contractions.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/weigh.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/compiling.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool has_tiles(const Op& op, const Tensors& inputs, const RunOptions& options) {
  const Scheduled scheduled(op, bind_tensors(op, inputs, options),
                            context_of(options.backend).target(),
                            {.placement_seed = options.placement_seed});
  return scheduled.tiled_kernels() > 0;
}

/// Calls `test` with options that tile the op, `shapes` times on each back end that has tiles.
template <class Test>
void on_tiles(const Op& op, const Tensors& inputs, int shapes, const Test& test) {
  for (const Backend backend : chosen_backends()) {
    if (backend == Backend::kReference || !context_of(backend).target().has_tensor_cores())
      continue;
    int left = shapes;
    for (std::uint64_t seed = 1; left > 0; ++seed) {
      if (!drawn_alternatives(seed, context_of(backend).target())
               .has_taken(Alternative::kTileContractions))
        continue;
      const RunOptions options{.backend = backend, .placement_seed = seed};
      INFO("on ", describe(options));
      CHECK(has_tiles(op, inputs, options));
      test(options);
      --left;
    }
  }
}

void check_tiled(const Op& op, const Tensors& inputs, int shapes = 1) {
  const Tensors expected = run(op, inputs);
  on_tiles(op, inputs, shapes, [&](const RunOptions& options) {
    CHECK(differences(run(op, inputs, options), expected) == "");
  });
}

struct Derived {
  Op op;
  Tensors inputs;
};

Derived gradient_of(const Op& op, const Tensors& inputs) {
  const Tensors outputs = run(op, inputs);
  return {vjp(op, real_input_names(op)),
          derivative_inputs(inputs, outputs, random_seeds(outputs, 9))};
}

void check_tiled_with_gradient(const Op& op, const Tensors& inputs, int shapes = 1) {
  check_tiled(op, inputs, shapes);
  const Derived gradient = gradient_of(op, inputs);
  check_tiled(gradient.op, gradient.inputs, shapes);
}

Tensors random_tensors(DType dtype, const std::vector<Shape>& shapes) {
  Tensors tensors;
  for (const Shape& shape : shapes)
    tensors.push_back(random_tensor(shape, tensors.size() + 1, dtype));
  return tensors;
}

TEST_CASE("a product of matrices is right in each format, with its gradients' transposes") {
  for (const DType dtype : {kBF16, kF16, kF32}) {
    INFO(name_of(dtype));
    check_tiled_with_gradient(read_op(kMatmul), random_tensors(dtype, {{136, 88}, {88, 24}}));
  }
}

TEST_CASE("a product is right at odd sizes, with any strides, and in mixed formats") {
  const Op op = read_op(kMatmul);
  check_tiled(op, random_tensors(kBF16, {{37, 45}, {45, 131}}), 3);
  const Tensors even = random_tensors(kF32, {{40, 48}, {48, 32}});
  check_tiled(op, {even[0].with_strides({-48, 1}, 1), even[1].with_strides({2, 96})});
  check_tiled(op, {even[0].as(kBF16), even[1]});
  check_tiled(op, {even[0], even[1].as(kF16)});
}

TEST_CASE(
    "a product is right at each width of its tiles, whose rows are swizzled by their length") {
  for (const std::int64_t width : {16, 48, 96}) {
    for (const DType dtype : {kBF16, kF32}) {
      INFO(name_of(dtype), ", ", width);
      check_tiled(read_op(kMatmul), random_tensors(dtype, {{24, 80}, {80, width}}));
    }
  }
}

TEST_CASE("a result of halves that is computed again replaces what a neighbour has stored for it") {
  // Rows with one infinite factor of f32, whose low part is NaN.
  Tensors inputs{random_tensor({24, 32}, 1, kBF16, 1, 2), random_tensor({32, 32}, 2, kBF16, 1, 2)};
  for (const std::int64_t row : {0, 3}) inputs[0].set(row * 32, 1000.0);
  check_tiled(read_op("op f(a[N, K], b[K, M]) -> y[N, M] { y[n, m] = min(sum(exp(a[n, k]) * b[k, "
                      "m] for k < K), 1e4) }"),
              inputs);
}

TEST_CASE("a product of f32 keeps its digits, though tensor cores take 11 and round towards zero") {
  const Op op = read_op(kMatmul);
  // All terms are positive, so errors of one sign would add up.
  const Tensors inputs{random_tensor({16, 63}, 1, kF32, 1, 2),
                       random_tensor({63, 16}, 2, kF32, 1, 2)};
  const Tensors exact = run(op, {inputs[0].as(kF64), inputs[1].as(kF64)});
  on_tiles(op, inputs, 1, [&](const RunOptions& options) {
    CHECK(differences(run(op, inputs, options), exact, 0x1p-21) == "");
  });
}

TEST_CASE("a computed factor is not rounded to the other factor's bf16") {
  // Each pair of terms cancels, but for digits that one bf16 does not hold.
  const Op op = read_op(R"(op f(a[N, K], b[K, M]) -> y[N, M] {
    y[n, m] = sum((1 + a[n, k] / 1024) * b[k, m] for k < K) * 1024
  })");
  Tensors inputs = random_tensors(kBF16, {{16, 32}, {32, 16}});
  for (std::int64_t i = 0; i < inputs[1].size(); ++i)
    inputs[1].set(i, i / 16 % 2 == 0 ? 1.0 : -1.0);
  check_tiled(op, inputs);
}

TEST_CASE("fast precision rounds a wide factor once, and to the nearest") {
  const Op op = read_op(R"(op f(a[N, K], b[K, M]) -> y[N, M] {
    y[n, m] = sum((1 + a[n, k] / 4096) * b[k, m] for k < K) - K
  })");
  // Each factor lies 0.75 of a last place above 1, which is all that is left of the sum.
  for (const auto& [dtype, place] :
       {std::pair(kF32, 0x1p-10), std::pair(kF16, 0x1p-10), std::pair(kBF16, 0x1p-7)}) {
    INFO(name_of(dtype));
    const Tensors inputs{tensor({16, 32}, std::vector(512, 3072 * place), dtype),
                         tensor({32, 16}, std::vector(512, 1.0), dtype)};
    on_tiles(op, inputs, 1, [&, last = place](RunOptions options) {
      CHECK(difference(run(op, inputs, options)[0], std::vector(256, 24 * last), 0) == "");
      options.precision = Precision::kFast;
      CHECK(difference(run(op, inputs, options)[0], std::vector(256, 32 * last), 0) == "");
    });
  }
}

TEST_CASE("fast precision keeps a NaN, and attention stays within a half type's rounding") {
  const auto check_fast = [](const Op& op, const Tensors& inputs) {
    const Tensors expected = run(op, inputs);
    on_tiles(op, inputs, 1, [&](RunOptions options) {
      options.precision = Precision::kFast;
      CHECK(differences(run(op, inputs, options), expected, 0x1p-6) == "");
    });
  };
  Tensors matrices = random_tensors(kF32, {{16, 16}, {16, 16}});
  constexpr std::uint32_t kNanOfAGpu = 0x7fffffff;
  std::memcpy(matrices[0].data(), &kNanOfAGpu, sizeof kNanOfAGpu);
  check_fast(read_op(kMatmul), matrices);
  const Derived gradient =
      gradient_of(read_op(attention()), random_tensors(kBF16, {{21, 16}, {40, 16}, {40, 16}}));
  check_fast(gradient.op, gradient.inputs);
}

TEST_CASE("infinities and NaNs give what the formula gives, also where a mask hides them") {
  Tensors inputs = random_tensors(kF32, {{24, 24}, {24, 16}});
  inputs[0].set(30, kInfinity);
  inputs[1].set(24 * 16 - 1, kNan);
  inputs[1].set(20 * 16, -kInfinity);
  check_tiled(read_op(kMatmul), inputs);
  check_tiled(read_op(R"(op f(a[N, N], b[N, M]) -> y[N, M] {
    y[n, m] = sum(a[n, k] * b[k, m] for k < N if k <= n)
  })"),
              inputs);
  check_tiled(read_op(R"(op f(a[N, K], b[K, M]) -> is_large[N, M]: bool {
    is_large[n, m] = sum(a[n, k] * b[k, m] for k < K) > 1e30
  })"),
              inputs);
}

TEST_CASE("products that share a factor are right, and an infinite one is taken only once") {
  const Op op = read_op(R"(op f(a[N, K], b[K, M], p[N, M]) -> y[N, M] {
    y[n, m] = sum((3 * a[n, k] * b[k, m] - sqrt(a[n, k]) * sqrt(b[k, m])) * p[n, m] for k < K)
  })");
  Tensors inputs{random_tensor({20, 24}, 1, kF32, 1, 2), random_tensor({24, 16}, 2, kF32, 1, 2),
                 random_tensor({20, 16}, 3, kF32)};
  inputs[2].set(5, kInfinity);
  check_tiled(op, inputs);
}

TEST_CASE("attention is right with its gradient, in each format") {
  for (const DType dtype : {kBF16, kF16, kF32}) {
    INFO(name_of(dtype));
    check_tiled_with_gradient(read_op(attention()),
                              random_tensors(dtype, {{2, 21, 16}, {2, 72, 16}, {2, 72, 24}}));
  }
}

TEST_CASE("attention is right under a causal mask, in a window, and with a cap and a bias") {
  const Tensors inputs = random_tensors(kF32, {{150, 8}, {150, 8}, {150, 8}});
  check_tiled_with_gradient(read_op(attention("j < M if j <= i")), inputs);
  check_tiled_with_gradient(
      read_op(attention("max(i - 20, 0) <= j < min(i + 1, M)", "3 * tanh(s) - (i - j) / 8")),
      inputs);
}

TEST_CASE("attention's second derivatives are right") {
  const Derived first =
      gradient_of(read_op(attention()), random_tensors(kF32, {{18, 8}, {20, 8}, {20, 8}}));
  const Derived second = gradient_of(first.op, first.inputs);
  check_tiled(second.op, second.inputs);
  check_tiled(jvp(first.op, real_input_names(first.op)),
              derivative_inputs(first.inputs, {}, random_seeds(first.inputs, 5)));
}

TEST_CASE("a row of attention that is all masked gives what the interpreter gives") {
  Tensors inputs = random_tensors(kF32, {{20, 8}, {70, 8}, {70, 8}});
  check_tiled_with_gradient(read_op(attention("j < M if 4 * i > 30 + j % 3")), inputs);
  // The first rows have only -inf, and the others start with whole chunks of it.
  check_tiled(read_op(attention("j < M", "-inf if i < 3 or j < 66 else s")), inputs);
  inputs[1].set(69 * 8, kNan);
  inputs[2].set(69 * 8, kInfinity);
  check_tiled(read_op(attention("j < M if j < 50 + i")), inputs);
}

TEST_CASE("scores of -inf are skipped, unless what they hide is not finite") {
  Tensors inputs = random_tensors(kF32, {{200, 8}, {200, 8}, {200, 8}});
  const Op causal = read_op(attention("j < M", "s if j <= i else -inf"));
  check_tiled_with_gradient(causal, inputs);
  // The first 70 rows have no score above -inf.
  check_tiled(read_op(attention("j < M if j <= i", "s + (-inf if j < 70 else 0)")), inputs);
  inputs[2].set(199 * 8, kInfinity);
  check_tiled(causal, inputs);
}

TEST_CASE("a mask from data is right, and so are documents between offsets") {
  Tensors inputs = random_tensors(kF32, {{200, 8}, {200, 8}, {200, 8}});
  inputs.push_back(tensor({6}, {3, 20, 20, 21, 150, 197}, kI64));
  check_tiled_with_gradient(read_op(kDocuments), inputs);
  inputs[3] = random_tensor({200}, 4, kI32, 0, 3);
  for (std::int64_t i = 0; i < 100; ++i) inputs[3].set(i, std::int64_t{7});
  check_tiled(read_op(R"(op f(q[L, D], k[L, D], v[L, D], group[L]: int) -> y like q {
    y[i, d] = sum(tanh(dot(q[i, :], k[j, :])) * v[j, d] for j < L if group[i] == group[j])
  })"),
              inputs);
}

TEST_CASE("a loop beside a product, or in a factor, may have another length at each point") {
  Tensors inputs = random_tensors(kF32, {{40, 40}, {40, 40}});
  inputs.push_back(random_tensor({40}, 4, kI32, 0, 9));
  for (const std::string element :
       {"sum(a[i, k] * b[k, j] for k < N) + sum(a[i, m] * b[m, j] for m < n[j])",
        "sum(a[i, k] * sum(b[m, j] for m < clamp(n[k], 0, 4)) for k < N)",
        "sum(sum(a[k, m] * a[m, i] for m < clamp(n[i], 0, 4)) * b[k, j] for k < N)"}) {
    INFO(element);
    check_tiled(
        read_op("op f(a[N, N], b[N, N], n[N]: int) -> y[N, N] { y[i, j] = " + element + " }"),
        inputs);
  }
}

TEST_CASE("a loop of a product may have a length that the loop around it decides") {
  Tensors inputs = random_tensors(kF32, {{24, 24}, {24, 24}});
  inputs.push_back(random_tensor({24}, 4, kI32, 0, 5));
  for (const std::string total :
       {"sum(a[i, k] * a[i, m] * b[k, j] for k < N, m < clamp(n[k], 0, 4))",
        "sum(a[i, k] * b[m, l] * b[k + l, j] for k < N - 2, m < clamp(n[k], 0, 4), l < 3)",
        "sum(a[i, k + m] * b[k + m, j] for k < N - 2, m < k % 3)",
        "sum(exp(sum(a[i, d] * b[k, d] for d < N) / N) * a[m, k] for k < N, m < k % 3)"}) {
    INFO(total);
    check_tiled(read_op("op f(a[N, N], b[N, N], n[N]: int) -> y[N, N] { y[i, j] = " + total +
                        " + sum(a[i, k] * b[k, j] for k < N) }"),
                inputs);
  }
}

TEST_CASE("an int that is staged for each column may be negative") {
  Tensors inputs = random_tensors(kF32, {{200, 8}, {200, 8}, {200, 8}});
  inputs.push_back(random_tensor({200}, 4, kI16, -200, 3));
  check_tiled(read_op(R"(op f(q[L, D], k[L, D], v[L, D], level[L]: int) -> y like q {
    y[i, d] = sum(tanh(dot(q[i, :], k[j, :]) + abs(level[j] + i) / 99) * v[j, d] for j < L)
  })"),
              inputs);
}

TEST_CASE("keys that serve a group of heads are right, under a softmax that is written by hand") {
  const Op op = read_op(R"(op f(q[G, H, L, D], k[G, L, D], v[G, L, D]) -> y like q {
    for g < G, h < H, i < L {
      let s[j < L] = dot(q[g, h, i, :], k[g, j, :])
      let top = max(s[j] for j <= i)
      let total = sum(exp(s[j] - top) for j <= i)
      for d < D { y[g, h, i, d] = sum(exp(s[j] - top) * v[g, j, d] for j <= i) / total }
    }
  })");
  check_tiled_with_gradient(op, random_tensors(kF32, {{2, 3, 30, 24}, {2, 30, 24}, {2, 30, 24}}));
}

TEST_CASE("a length from data skips chunks, whatever int it is") {
  const Op op = read_op(R"(op f(a[B, N, K], b[B, K, M], first[B]: int, end[B]: int) -> y[B, N, M] {
    y[p, n, m] = sum(a[p, n, k] * b[p, k, m] for k < K if first[p] <= k and k < end[p]) +
      sum(b[p, k, m] * a[p, n, k] ** 2 for k < K if first[p] < k and k <= end[p] - 1)
  })");
  Tensors inputs = random_tensors(kF32, {{6, 16, 160}, {6, 160, 16}});
  inputs.push_back(tensor({6}, {0, 63, 64, 200, -4e18, 100}, kI64));
  inputs.push_back(tensor({6}, {160, 65, 128, 300, 4e18, -4e18}, kI64));
  check_tiled(op, inputs, 2);
}

TEST_CASE("folds of pairs are right: a kernel sum with its gradient, and a tropical product") {
  check_tiled_with_gradient(read_op(kKernelSum), random_tensors(kF32, {{35, 20}, {90, 20}, {90}}),
                            2);
  check_tiled(read_op(R"(op f(a[N, K], b[K, M]) -> y[N, M] {
    y[n, m] = min(a[n, k] + b[k, m] for k < K)
  })"),
              random_tensors(kBF16, {{20, 50}, {50, 24}}));
}

TEST_CASE("a convolution's taps join its channels, and its pixels its images") {
  const Op op = read_op(R"(op f(x[B, C, H, W], w[O, C, 3, 3], bias[O]) -> y[B, O, H, W] {
    y[b, o, i, j] = bias[o] + sum(w[o, c, p, q] * (x[b, c, i + p - 1, j + q - 1] ?? 0)
                                  for c < C, p < 3, q < 3)
  })");
  check_tiled_with_gradient(op, random_tensors(kF32, {{2, 5, 6, 7}, {9, 5, 3, 3}, {9}}));
  // With the channels last, whole lines are copied, or are zero past an edge.
  check_tiled(read_op(R"(op f(x[H, W, C], w[3, 3, C, O]) -> y[H, W, O] {
    y[i, j, o] = sum(w[p, q, c, o] * (x[i + p - 1, j + q - 1, c] ?? 0) for p < 3, q < 3, c < C)
  })"),
              random_tensors(kBF16, {{3, 7, 32}, {3, 3, 32, 16}}), 2);
}

TEST_CASE("a total loss, which has no rows of its own, reads them from a table that has tiles") {
  const Op op = read_op(R"(op f(x[N, D], w[V, D], target[N]: int) -> loss[] {
    for n < N { loss += logsumexp(dot(x[n, :], w[v, :]) for v < V) - dot(x[n, :], w[target[n], :]) }
  })");
  Tensors inputs = random_tensors(kF32, {{20, 136}, {40, 136}});
  inputs.push_back(random_tensor({20}, 3, kI32, 0, 40));
  check_tiled_with_gradient(op, inputs);
}

TEST_CASE("rows that are looked up are range checked, but only those that exist") {
  const Op op = read_op(R"(op f(a[R, K], b[K, M], row[N]: int) -> y[N, M] {
    y[n, m] = sum(a[row[n] - 1, k] * b[k, m] for k < K)
  })");
  Tensors inputs = random_tensors(kF32, {{5, 20}, {20, 18}});
  inputs.push_back(random_tensor({19}, 3, kI32, 1, 6));
  check_tiled(op, inputs);
  inputs[2].set(18, std::int64_t{6});
  on_tiles(op, inputs, 1, [&](const RunOptions& options) {
    CHECK(thrown<RangeError>([&] { run(op, inputs, options); }) == containing("is 5"));
  });
}

TEST_CASE("attention and its gradient are right with open sizes") {
  const Op op = read_op(attention("j < M if j <= i + 20"));
  const Tensors inputs = random_tensors(kBF16, {{2, 24, 16}, {2, 56, 16}, {2, 56, 16}});
  for (const Derived& each : {Derived{op, inputs}, gradient_of(op, inputs)}) {
    const Tensors expected = run(each.op, each.inputs);
    on_tiles(each.op, each.inputs, 1, [&](RunOptions options) {
      options.open_sizes = 3;
      CHECK(differences(run(each.op, each.inputs, options), expected) == "");
    });
  }
}

}  // namespace
}  // namespace og::test
