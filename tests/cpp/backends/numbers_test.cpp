// Ints and reals at the edges of their formats. The expected values are Python's and NumPy's.
#include <cmath>
#include <limits>
#include <numbers>

#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;
using Values = std::vector<double>;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor vector_of(const Values& values, DType dtype) {
  return tensor({std::ssize(values)}, values, dtype);
}

/// Of the first output.
void check_exactly(const std::string& source, const Tensors& inputs, const Values& expected,
                   const std::vector<OutputChoice>& outputs = {}) {
  INFO(source);
  const Op op = read_op(source);
  on_every_backend([&](RunOptions options) {
    options.outputs = outputs;
    CHECK(difference(run(op, inputs, options)[0], expected, 0) == "");
  });
}

std::string int_of_real(std::string_view formula) {
  return concat("op f(x[N]) -> y[N]: int { y[i] = ", formula, " }");
}

TEST_CASE("int is exact below 2^62") {
  const Tensor x = vector_of({1700000039.5, -0x1p61, 1e30, -kInf, kNan}, kF64);
  check_exactly(int_of_real("int(x[i])"), {x}, {1700000039, -0x1p61, 0x1p62, -0x1p62, -0x1p30});
  const Tensor narrow = vector_of({0x1p31, -0x1p33, 5.5}, kF32);
  check_exactly(int_of_real("int(x[i]) % 7"), {narrow}, {2, 6, 5});
  check_exactly(int_of_real("int(x[int(x[i] != x[i]) + i] + x[-1 - i * i] ?? 0) % 7"), {narrow},
                {2, 6, 5});
  check_exactly(int_of_real("clamp(int(x[i]), -2 ** 32, 2 ** 32)"), {narrow}, {0x1p31, -0x1p32, 5});
  check_exactly(int_of_real("int(int(x[i]) > 2 ** 30)"), {narrow}, {1, 0, 0});
  check_exactly(int_of_real("int(x[int(x[i]) - 2 ** 31 + 2] ?? 0)"), {narrow}, {5, 0, 0});
  check_exactly(int_of_real("int(int(x[i]) == max(int(2 * x[k]) for k < N) // 2)"), {narrow},
                {1, 0, 0});
  check_exactly(int_of_real("int(sum(int(x[k]) >> 20 for k < N) < 0)"), {narrow}, {1, 1, 1});
}

TEST_CASE("a range error names the whole of an index that was a real") {
  const Op op = read_op("op f(x[N]) -> y[N] { y[i] = x[int(x[i]) + 1] }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(thrown<RangeError>([&] {
            run(op, {vector_of({0, 1700000039}, kF64)}, options);
          }) == containing("index 1700000040 is out of range"));
  });
}

TEST_CASE("a quotient of ints that is rounded at once is exact") {
  const Tensors inputs{vector_of({1700000099, -1700000099, 1700000070, 1700000130, 5, -5, 0}, kI64),
                       vector_of({60, 60, -60, 60, 0, 0, 0}, kI32)};
  const auto check = [&](std::string_view formula, Values expected) {
    expected.insert(expected.end(), {0x1p62, -0x1p62, -0x1p30});
    check_exactly(concat("op f(a[N]: int, b[N]: int) -> y[N]: int { for i < N { ", formula, " } }"),
                  inputs, expected);
  };
  check("y[i] = int(floor(a[i] / b[i]))", {28333334, -28333335, -28333335, 28333335});
  check("y[i] = int(ceil(a[i] / b[i]))", {28333335, -28333334, -28333334, 28333336});
  check("y[i] = int(trunc(a[i] / b[i]))", {28333334, -28333334, -28333334, 28333335});
  check("y[i] = int(a[i] / b[i])", {28333334, -28333334, -28333334, 28333335});
  check("y[i] = int(round(a[i] / b[i]))", {28333335, -28333335, -28333334, 28333336});
  check("let q = a[i] / b[i]; let whole = floor(q); y[i] = int(whole)",
        {28333334, -28333335, -28333335, 28333335});
  check("y[i] = int(floor(a[i] / b[i]) * 3 + 1)", {85000003, -85000004, -85000004, 85000006});
  check("y[i] = int(floor(a[i] / b[i]) + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1)",
        {28333343, -28333326, -28333326, 28333344});
  check("y[i] = int(floor((floor(a[i] / b[i]) * 5 + 1) / 2))",
        {70833335, -70833337, -70833337, 70833338});
  check("y[i] = int(floor(a[i] / b[i]) / 1)", {28333334, -28333335, -28333335, 28333335});
  check_exactly("op f(t[N]: int) -> y[N]: int { y[i] = int(floor(t[i] / 60)) }",
                {vector_of({1700000099}, kI64)}, {28333334});
  check_exactly("op f(t[N]: int) -> y[N]: int { y[i] = int(max(floor(t[i] / 60) * 60, 1)) }",
                {vector_of({1700000099, 59}, kI64)}, {1700000040, 1});

  const Op halves = read_op("op f(x[N]) -> y[int(ceil(N / 2))] { }");
  const Call call = bind_call(halves, {{kF32, {(1 << 24) + 1}, {1}}}, {});
  CHECK(call.outputs[0].shape == Shape{8388609});
}

TEST_CASE("an open size that is computed through reals is rounded as the call's own") {
  const Op op = read_op("op f(x[N]) -> y[int(N * 0.29)] { for i < int(N * 0.29) { y[i] = x[i] } }");
  for (const auto& [dtype, size] : {std::pair{kF32, 29}, {kF64, 28}}) {
    on_every_backend([&, format = dtype, length = size](RunOptions options) {
      options.open_sizes = 1;
      CHECK(difference(run(op, {filled({100}, 3, format)}, options)[0], filled({length}, 3)) == "");
    });
  }
}

TEST_CASE("% and // on reals are NumPy's") {
  const Tensors inputs{vector_of({0.9, 1e8, 5, -5, -1e-10, 7.5, 1, kInf, -6}, kF32),
                       vector_of({0.1, 2 * std::numbers::pi, kInf, kInf, 1, -2, 0, 3, 3}, kF32)};
  check_exactly("op f(a[N], b[N]) -> y[N] { y[i] = a[i] % b[i] }", inputs,
                {0.099999964F, 5.443127F, 5, kInf, 1, -0.5, kNan, kNan, 0});
  check_exactly("op f(a[N], b[N]) -> y[N] { y[i] = a[i] // b[i] }", inputs,
                {8, 15915493, 0, -1, -1, -4, kInf, kNan, -2});
  check_exactly("op f(a[N]) -> y[N] { y[i] = a[i] % 1 }",
                {vector_of({-1e-10, 2.25, -0.25, kInf}, kF32)}, {1, 0.25, 0.75, kNan});
}

TEST_CASE("atan2 has slope 0 at the origin, and its true slope beside it") {
  const Op op = read_op("op f(a[N], b[N]) -> y[N] { y[i] = atan2(a[i], b[i]) }");
  const Tensors inputs{vector_of({0, 0x1p-100, 0x1p100, kInf}, kF32),
                       vector_of({0, 0x1p-100, 0x1p100, 1}, kF32)};
  on_every_backend([&](const RunOptions& options) {
    const Tensors slopes = gradients(op, inputs, options);
    CHECK(difference(slopes[0], {0, 0x1p99, 0x1p-101, 0}, 0) == "");
    CHECK(difference(slopes[1], {0, -0x1p99, -0x1p-101, 0}, 0) == "");
  });
}

TEST_CASE("an i32 output wraps, but keeps the ints that stand for an infinity") {
  const std::vector<OutputChoice> narrow{{.dtype = kI32}};
  const Tensor k = vector_of({3, 1}, kI32);
  check_exactly(R"(op f(k[N]: int) -> y[3]: int {
                     y[0] = max(k[i] for i < N if k[i] > 5); y[1] = min(k[i] for i < N if k[i] > 5)
                     y[2] = k[0] * 2654435761 })",
                {k}, {-0x1p31, 0x1p31 - 1, -626627309}, narrow);
  check_exactly(int_of_real("int(x[i])"), {vector_of({kInf, -kInf, 0x1p32 + 7}, kF64)},
                {0x1p31 - 1, -0x1p31, 7}, narrow);
}

TEST_CASE("a gradient does not trust an int that its output may have wrapped") {
  const auto check = [](const char* source, const Tensors& inputs, const Values& expected) {
    const Op op = read_op(source);
    on_every_backend([&](const RunOptions& options) {
      RunOptions narrow = options;
      narrow.outputs = {{}, {.dtype = kI32}};
      const Tensors outputs = run(op, inputs, narrow);
      const Tensors given = derivative_inputs(inputs, outputs, {filled(outputs[0].shape(), 1)});
      CHECK(difference(run(vjp(op, {"table"}), given, options)[0], expected) == "");
    });
  };
  const Tensors inputs{tensor({7}, {1, 2, 3, 4, 5, 6, 7}), vector_of({1, 2, 3}, kI32)};
  check(R"(op f(table[T], id[N]: int) -> y[N], key[N]: int {
             for i < N { let h = id[i] * 2654435761; key[i] = h; y[i] = table[h % T] } })",
        inputs, {0, 1, 0, 1, 0, 1, 0});
  check(R"(op f(table[T], id[N]: int) -> y[N], key[N]: int {
             key[i] = id[i] * 2654435761; y[i] = table[key[i] % T] })",
        inputs, {0, 1, 0, 1, 0, 1, 0});
  // The windows start at rows 5, 3 and 1.
  check(R"(op f(table[T], id[N]: int) -> y[N], at[N]: int {
             for i < N {
               let h = id[i] * 2654435761
               let best = argmax(table[k % T] for h <= k < h + 2)
               at[i] = best; y[i] = table[best % T] } })",
        inputs, {0, 0, 1, 0, 1, 0, 1});
}

TEST_CASE("a long sum is accurate, whether data bounds it or scatters it") {
  constexpr Int kCount = 1'000'000;
  const Tensors inputs{filled({kCount}, 0.1, kF32), vector_of({0, kCount}, kI32)};
  for (const char* body :
       {"for s < S { y[s] = sum(x[i] for max(start[s], 0) <= i < min(start[s + 1], N)) }",
        "for s < S, start[s] <= i < start[s + 1] { y[start[s]] += x[i] }",
        "for i < N { y[int(x[i])] += x[i] }"}) {
    INFO(body);
    const Op op = read_op(concat("op f(x[N], start[S + 1]: int) -> y[16 * S] { ", body, " }"));
    on_every_backend([&](const RunOptions& options) {
      CHECK(run(op, inputs, options)[0][0] == doctest::Approx(0.1 * kCount).epsilon(1e-5));
    });
  }
}

TEST_CASE("so is a histogram whose data fills one bin") {
  const Op op = read_op("op f(x[N]) -> y[2000] { for i < N { y[int(x[i])] += x[i] } }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(op, {filled({400'000}, 0.1, kF32)}, options)[0][0] ==
          doctest::Approx(40'000).epsilon(1e-5));
  });
}

TEST_CASE("an op and its gradient agree on a short sum that is compared") {
  const Op op = read_op(R"(op f(a[N, D], b[N, D], w[N]) -> y[N] {
                             y[i] = w[i] if sum(a[i, d] * b[i, d] for d < D) > 0 else 0 })");
  // Each row's terms cancel but for rounding.
  constexpr Int kRows = 64;
  constexpr Int kTerms = 8;
  Tensors inputs{random_tensor({kRows, kTerms}, 1, kF32), random_tensor({kRows, kTerms}, 2, kF32),
                 filled({kRows}, 1, kF32)};
  for (Int at = 0; at < kRows * kTerms; ++at) {
    if (at % kTerms < kTerms / 2) continue;
    inputs[0].set(at, -inputs[0][at - kTerms / 2]);
    inputs[1].set(at, inputs[1][at - kTerms / 2]);
  }
  on_every_backend(
      [&](const RunOptions& options) {
        const Tensor y = run(op, inputs, {.backend = options.backend})[0];
        CHECK(difference(gradients(op, inputs, options)[2], y, 0) == "");
      },
      3);
}

}  // namespace
}  // namespace og::test
