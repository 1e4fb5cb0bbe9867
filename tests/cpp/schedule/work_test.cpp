// Work that must not grow faster than it has to. Nothing here runs a kernel.
#include "tests/cpp/support/work.h"

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }
Layout i32(Shape shape) { return row_major(DType::kI32, std::move(shape)); }

Variant compiled(const Op& op, std::vector<Layout> inputs, std::string_view target = "sm_90") {
  return compile(op, bind_call(op, std::move(inputs), {}), named_target(target), {});
}

/// Ten times the sizes may take `growth` times the work, and other placements a few times that. One
/// more loop would take ten times.
void check_growth(const std::string& source, double growth,
                  const std::function<std::vector<Layout>(std::int64_t)>& inputs,
                  std::int64_t size) {
  const Op op = read_op(source);
  for (const std::string_view target : {"cpu", "sm_90"}) {
    INFO(source, " on ", target);
    const Work small = work_of(op, inputs(size), {}, 1, target);
    const Work large = work_of(op, inputs(10 * size), {}, 1, target);
    CHECK(large.forward < 4 * growth * small.forward);
    CHECK(large.gradient < 4 * growth * small.gradient);
  }
}

TEST_CASE("a reduction that its loops do not change is reversed once") {
  for (const char* body :
       {"y[i] = exp(x[i] - max(x[k] for k < N)) / sum(exp(x[j] - max(x[k] for k < N)) for j < N)",
        "y[i] = x[i] - logsumexp(x[k] for k < N) if x[i] > 0 else 0",
        "for i < N { let v[k < N] = tanh(x[k]); y[i] = v[i] / norm(v) }",
        "for i < N, k < N { y[i] += sin(x[k]) }"}) {
    check_growth(
        concat("op f(x[N]) -> y[N] { ", body, " }"), 10,
        [](std::int64_t size) { return std::vector{f32({size})}; }, 20'000);
  }
}

TEST_CASE("so is one that only an inner loop changes") {
  for (const char* body :
       {"y[i, j] = x[i, j] / sum(exp(x[k, j]) for k < N)",
        "y[i, j] = x[i, j] / sum(x[k, j] for k < N) / sum(x[i, k] for k < M)",
        "for i < N, i <= j < M { y[i, j] = x[i, j] / sum(x[k, j] ** 2 for k < N) }"}) {
    check_growth(
        concat("op f(x[N, M]) -> y like x { ", body, " }"), 100,
        [](std::int64_t size) {
          return std::vector{f32({size, size})};
        },
        100);
  }
}

TEST_CASE("and one that the leading axes do not change") {
  check_growth(
      "op f(x[...], w[K]) -> y[...] { y = x / sum(exp(w[k]) for k < K) }", 10,
      [](std::int64_t size) {
        return std::vector{f32({size}), f32({size})};
      },
      20'000);
}

TEST_CASE("the gradient of a rasteriser's running product is quadratic, as the op is") {
  const Op op = read_op(R"(
    fn alpha(g, h, w, xy[G, 2], sharpness[G], opacity[G]) =
      opacity[g] * exp(-sharpness[g] * ((xy[g, 0] - w) ** 2 + (xy[g, 1] - h) ** 2))
    op splat(xy[G, 2], sharpness[G], opacity[G], rgb[G, 3], id[K]: int, tile[A, B, 2]: int)
        -> image[16 * A, 16 * B, 3] {
      for h < 16 * A, w < 16 * B {
        let lo = max(tile[h // 16, w // 16, 0], 0)
        for lo <= i < min(tile[h // 16, w // 16, 1], K) {
          let t = exp(sum(log1p(-alpha(id[j], h, w, xy, sharpness, opacity)) for lo <= j < i))
          for c < 3 { image[h, w, c] += t * alpha(id[i], h, w, xy, sharpness, opacity) * rgb[id[i], c] }
        }
      }
    })");
  const Op gradient = vjp(op, {"xy", "sharpness", "opacity", "rgb"});
  for (const std::int64_t tiles : {1, 4}) {
    for (const char* target : {"cpu", "sm_90"}) {
      const Variant variant =
          compiled(gradient,
                   {f32({500, 2}), f32({500}), f32({500}), f32({500, 3}), i32({9000}),
                    i32({tiles, tiles, 2}), f32({16 * tiles, 16 * tiles, 3})},
                   target);
      CHECK(variant.operations.size() == 3);  // Up to n^2.
    }
  }
}

TEST_CASE("the gradient of cross-entropy takes one kernel and no scratch") {
  for (const char* picked : {"x[n, t[n]]", "(x[n, t[n]] if t[n] != -100 else 0)",
                             "sum(x[n, v] for v < V if v == t[n])"}) {
    INFO(picked);
    const Op op = read_op(concat("op f(x[N, V], t[N]: int) -> loss[N] {\n",
                                 "loss[n] = logsumexp(x[n, v] for v < V) - ", picked, " }"));
    const Variant variant = compiled(
        vjp(op, {"x"}),
        {row_major(DType::kBF16, {8192, 128256}), i32({8192}), row_major(DType::kBF16, {8192})});
    CHECK(variant.launches.size() == 1);
    CHECK(steps_for(variant, variant.guards.typical).workspace_bytes == 0);
  }
}

TEST_CASE("so does that of its shifted forms") {
  for (const char* loss : {"logsumexp(x[b, n, v] for v < V) - x[b, n, t[b, n + 1]]",
                           "logsumexp(x[b, n, v] - x[b, n, t[b, n + 1]] for v < V)"}) {
    INFO(loss);
    const Op op =
        read_op(concat("op f(x[B, N, V], t[B, N]: int) -> y[B, N - 1] { y[b, n] = ", loss, " }"));
    const Variant variant =
        compiled(vjp(op, {"x"}), {row_major(DType::kBF16, {4, 2048, 32768}), i32({4, 2048}),
                                  row_major(DType::kBF16, {4, 2047})});
    CHECK(variant.launches.size() == 1);
    CHECK(steps_for(variant, variant.guards.typical).workspace_bytes == 0);
  }
}

TEST_CASE("a long sum that is compared is not repeated for each of its terms in the gradient") {
  for (const char* term :
       {"let s = sum(a[i, d] * b[j, d] for d < D); y[i] += s if s > 0 else 0.1 * s",
        "let s = sum((a[i, d] - b[j, d]) ** 2 for d < D); if s < 9 { y[i] += exp(-s) }"}) {
    const Op op =
        read_op(concat("op f(a[N, D], b[M, D]) -> y[N] { for i < N, j < M { ", term, " } }"));
    for (const std::int64_t rows : {1024, 8192}) {
      for (const std::string_view target : {"cpu", "sm_90"}) {
        INFO(term, " with ", rows, " rows on ", target);
        CHECK(work_of(op, {f32({rows, 128}), f32({rows, 128})}, {}, 1, target).ratio() < 12);
      }
    }
  }
}

TEST_CASE("the count of operations is that of a formula") {
  // For each element: two loads, a product and a store, and at most as much again for the address.
  const Variant variant = compiled(read_op("op f(a[N], b[N]) -> y[N] { y[i] = a[i] * b[i] }"),
                                   {f32({1 << 20}), f32({1 << 20})});
  CHECK(variant.operations.at(0) >= 4 << 20);
  CHECK(variant.operations.at(0) <= 8 << 20);
}

TEST_CASE("a conversion stays in 32 bits where no result can differ") {
  const auto is_narrow = [](std::string_view formula) {
    const Variant variant =
        compiled(read_op(concat("op f(x[N], t[N]) -> y[N] { y[i] = ", formula, " }")),
                 {f32({4096}), f32({4096})});
    return variant.source.find("og_to_int(", variant.source.find(variant.launches[0].kernel)) ==
           std::string::npos;
  };
  CHECK(is_narrow("x[int(floor(t[i])) + 1] ?? 0"));
  CHECK(is_narrow("x[clamp(int(t[i]), 0, N - 1)]"));
  CHECK(is_narrow("x[int(clamp(t[i], 0, 1) * 255) * 3 % N]"));
  CHECK(is_narrow(
      "x[int(t[i]) * 64 + int(x[i])] if 0 <= int(t[i]) < 64 and 0 <= int(x[i]) < 64 else 0"));
  CHECK_FALSE(is_narrow("x[int(t[i]) % N]"));
}

TEST_CASE("the searches for a winner do not multiply each other's code when the tensors are tiny") {
  const Op op = read_op(R"(op f(x[M, N], w[M], n[]: int, rows[N]: int) -> y updates x {
    for i < M, j < M, k < N {
      for l < clamp(n, 0, 4) { if inside(y[j - 4, k]) { y[j - 4, k] max= w[j] } }
      if 0 <= 2 * j - 1 < M { y[2 * j - 1, k] max= -x[rows[k], k] }
    }
    for i < M, j < N, k < N, i % 3 - 1 < l < min(n if x[i, k] >= 0 else k, 4) {
      y[rows[j], j] max= w[i] * x[i, j] + x[rows[k], j]
    }
  })");
  const Op gradient = vjp(op, {"x", "w"});
  const auto length = [&](std::int64_t m, std::int64_t n) {
    return compiled(gradient, {f32({m, n}), f32({m}), i32({}), i32({n}), f32({m, n})}, "cpu")
        .source.size();
  };
  CHECK(length(2, 4) < 8 * length(5, 5));
}

}  // namespace
}  // namespace og::test
