// The rules of the language that a compiler could get wrong while every formula still passes.
#include <cmath>
#include <limits>

#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;
using Values = std::vector<double>;

constexpr double kInf = std::numeric_limits<double>::infinity();

void check_exactly(const char* source, const Tensors& inputs, const std::vector<Values>& expected,
                   std::uint64_t placements = 0) {
  const Op op = read_op(source);
  const auto test = [&](const RunOptions& options) {
    const Tensors outputs = run(op, inputs, options);
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t which = 0; which < outputs.size(); ++which) {
      CHECK_MESSAGE(difference(outputs[which], expected[which], 0) == "", op.outputs[which].name);
    }
  };
  on_every_backend(test, placements);
}

void check_range_error(const char* source, const Tensors& inputs, const std::string& message) {
  const Op op = read_op(source);
  const auto test = [&](const RunOptions& options) {
    CHECK(thrown<RangeError>([&] { run(op, inputs, options); }) == message);
  };
  on_every_backend(test, 1);
}

TEST_CASE("every int format is read with its own sign") {
  Tensors inputs;
  for (const DType dtype : {kI8, kU8, kI16, kU16, kI32, kU32, kI64, kU64}) {
    inputs.push_back(tensor({}, {-2}, dtype));
  }
  check_exactly(R"(op f(a[]: int, b[]: int, c[]: int, d[]: int, e[]: int, g[]: int, h[]: int,
                        k[]: int) -> y[8]: int {
                     y[0] = a; y[1] = b; y[2] = c; y[3] = d; y[4] = e; y[5] = g; y[6] = h; y[7] = k })",
                inputs, {{-2, 254, -2, 65534, -2, 4294967294, -2, -2}});
}

TEST_CASE("any byte but 0 is true") {
  Tensor flags = filled({3}, 0, kBool);
  flags.data()[1] = std::byte{2};
  flags.data()[2] = std::byte{255};
  check_exactly("op f(b[N]: bool) -> y[N]: int, z[N]: bool { y[i] = int(b[i]); z[i] = not b[i] }",
                {flags}, {{0, 1, 1}, {1, 0, 0}});
}

TEST_CASE("every half survives a copy, and a narrower output rounds once") {
  const Op copy = read_op("op copy(x[N]) -> y[N] { y[i] = x[i] }");
  for (const DType dtype : {kF16, kBF16}) {
    Tensor bits(row_major(kU16, {1 << 16}));
    for (Int value = 0; value < bits.size(); ++value) bits.set(value, value);
    Tensor x(row_major(dtype, bits.shape()));
    x.copy_elements_from(bits.data());
    // Through f32, these would become ties and go down to 1.
    const double ulp = dtype == kF16 ? 0x1p-10 : 0x1p-7;
    const Tensor wide = tensor({4}, {1 + ulp / 2 + 0x1p-40, 1 + ulp / 2, 1 + 1.5 * ulp, 1e300});
    on_every_backend([&](RunOptions options) {
      CHECK(difference(run(copy, {x}, options)[0], x, 0) == "");
      options.outputs = {{.dtype = dtype}};
      CHECK(difference(run(copy, {wide}, options)[0], {1 + ulp, 1, 1 + 2 * ulp, kInf}, 0) == "");
    });
  }
}

TEST_CASE("vectors of halves round to even, and stop at the ends of their tensors") {
  const Op mean =
      read_op("op mean(x[N]) -> y[N] { y[i] = ((x[i - 3] ?? 0) + (x[i + 2] ?? 0)) / 2 }");
  for (const DType dtype : {kF16, kBF16}) {
    // Each pair is five steps apart, so its mean is a tie.
    Tensor x(row_major(dtype, {101}));
    const double ulp = dtype == kF16 ? 0x1p-10 : 0x1p-7;
    for (Int i = 0; i < x.size(); ++i) x.set(i, 1 + static_cast<double>(i) * ulp);
    const Tensor expected = run(mean, {x})[0];
    on_every_backend(
        [&](const RunOptions& options) {
          CHECK(difference(run(mean, {x}, options)[0], expected, 0) == "");
        },
        1);
  }
}

TEST_CASE("a sum into halves is kept in f32") {
  // In f16 it would stick at 2048.
  check_exactly("op f(x[N], k[N]: int) -> y[2] { for i < N { y[k[i]] += x[i] } }",
                {filled({3000}, 1, kF16), filled({3000}, 1, kI32)}, {{0, 3000}}, 2);
}

TEST_CASE("what feeds a jump is evaluated as written") {
  // A fused multiply-add would see the 2^-24, and 41 * (1 / 41) is below 1.
  check_exactly(
      R"(op f(a[], b[], c[]) -> fused[]: bool, divided[]: int, side[] {
                     fused = a * a - b > 0
                     side = sign(b - a * a)
                     divided = int(floor(c / 41)) })",
      {tensor({}, {1 + 0x1p-12}, kF32), tensor({}, {1 + 0x1p-11}, kF32), tensor({}, {41}, kF32)},
      {{0}, {1}, {0}});
}

TEST_CASE("a search that data makes too long for its positions is a range error") {
  const char* source =
      "op f(x[N], n[]: int) -> y[] { y = x[min(argmax(i for i < max(n, 1)), N - 1)] }";
  check_exactly(source, {tensor({3}, {5, 6, 7}, kF32), tensor({}, {2}, kI64)}, {{6}});
  check_range_error(
      source, {tensor({3}, {5, 6, 7}, kF32), tensor({}, {0x1p31 + 1}, kI64)},
      "f, line 1: an argmax or argmin may have at most 2147483647 terms, but has 2147483649");
}

TEST_CASE("nested extremes of ints keep a minus, which NVIDIA's assembler can drop") {
  check_exactly(
      R"(op f(a[N]: int, b[N]: int, c[N]: int) -> most[N]: int, least[N]: int, top[]: int {
                     most[i] = max(max(-a[i], -b[i]), c[i])
                     least[i] = min(min(-a[i], -c[i]), -b[i])
                     top = max(-b[i] for i < N) })",
      {tensor({3}, {5, -6, 1}, kI16), tensor({3}, {7, 2, -9}, kI16), tensor({3}, {-8, 3, 4}, kI16)},
      {{-5, 6, 9}, {-7, -3, -4}, {9}});
}

TEST_CASE("empty reductions") {
  const char* source = R"(op f(x[N], k[N]: int) -> y[5], at[2]: int, flags[3]: bool {
    y[0] = sum(x[i] for i < N if k[i] > 0);  y[1] = prod(x[i] for i < N if k[i] > 0)
    y[2] = max(x[i] for i < N if k[i] > 0);  y[3] = min(x[i] for i < N if k[i] > 0)
    y[4] = logsumexp(x[i] for i < N if k[i] > 0)
    at[0] = argmax(x[i] for i < N if k[i] > 0);  at[1] = argmin(k[i] for i < N if k[i] > 0)
    flags[0] = any(k[i] > 0 for i < N);  flags[1] = all(k[i] <= 0 for i < N)
    flags[2] = max(k[i] for i < N if k[i] > 0) == 1 << 63
  })";
  for (const Int size : {0, 70}) {
    check_exactly(source, {filled({size}, 2, kF32), filled({size}, 0, kI32)},
                  {{0, 1, -kInf, kInf, -kInf}, {-0x1p30, -0x1p30}, {0, 1, 1}});
  }
}

TEST_CASE("ties go to the first index, and NaN wins") {
  constexpr Int kWidth = 300;
  Tensor x = filled({3, kWidth}, 1, kF32);
  for (const Int at : {37, 38, 69, 290}) x.set(at, 2.0);
  x.set(kWidth + 5, kInf);
  for (const Int at : {131, 163, 260}) x.set(kWidth + at, double{NAN});
  for (Int at = 0; at < kWidth; ++at) x.set(2 * kWidth + at, -kInf);
  check_exactly(R"(op f(x[R, N]) -> top[R], high[R]: int, low[R]: int {
                     top[r] = max(x[r, i] for i < N)
                     high[r] = argmax(x[r, i] for i < N)
                     low[r] = argmin(x[r, i] for i < N) })",
                {x}, {{2, NAN, -kInf}, {37, 131, 0}, {0, 131, 0}}, 3);
}

TEST_CASE("each position of a call has outputs of its own") {
  check_exactly(R"(op f(x[..., N], a[...]) -> total[], square[], da sum like a, some[]: bool {
                     for i < N { total += x[i] }
                     square = total ** 2
                     da = a * total
                     some = total > 5 })",
                {tensor({2, 1, 2}, {1, 2, 3, 4}, kF32), tensor({3}, {1, 10, 100}, kF32)},
                {{30}, {3 * (9 + 49)}, {10, 100, 1000}, {1}}, 2);
}

TEST_CASE("elements that nothing writes are zero") {
  check_exactly(
      "op f(x[N]) -> y[2 * N + 1], z[2] { for i < N { if x[i] > 1 { y[2 * i + 1] = x[i] } } }",
      {tensor({3}, {1, 2, 3}, kF32)}, {{0, 0, 0, 2, 0, 3, 0}, {0, 0}}, 1);
}

TEST_CASE("any strides and alignment, in and out") {
  const Op op = read_op("op f(x[N, M], w[M]) -> y[N, M] { y[i, j] = x[i, j] + w[j] }");
  const Tensor x = random_tensor({5, 8}, 1, kF32);
  const Tensor w = random_tensor({8}, 2, kF32);
  Values expected;
  for (Int at = 0; at < x.size(); ++at) expected.push_back(x[at] + w[at % 8]);
  on_every_backend([&](RunOptions options) {
    for (const Tensor& moved :
         {x.with_strides({8, 1}, 1), x.with_strides({1, 5}), x.with_strides({-11, -1})}) {
      CHECK(difference(run(op, {moved, w}, options)[0], expected) == "");
    }
    options.outputs = {{.strides = Shape{2, 13}}};
    options.output_misalignment = 3;
    CHECK(difference(run(op, {x, w}, options)[0], expected) == "");
  });
}

TEST_CASE("a guard keeps the other side from being evaluated") {
  check_exactly(R"(op f(x[N], k[M]: int) -> y[M], z[M]: bool {
                     y[m] = x[k[m]] if 0 <= k[m] < N else -1
                     z[m] = not inside(x[k[m]]) or x[k[m]] > 5 })",
                {tensor({2}, {5, 6}, kF32), tensor({5}, {1, -1, 2, 0x1p32, 0}, kI64)},
                {{6, -1, -1, -1, 5}, {1, 1, 1, 1, 0}}, 1);
}

TEST_CASE("a range error names the op, the line, the tensor and the index") {
  const Tensor x = filled({2, 3}, 1, kF32);
  const auto indices = [](double last) { return tensor({3}, {0, 2, last}, kI64); };
  const char* gather = "op gather(x[N, M], k[K]: int) -> y[K] {\n y[i] = x[1, k[i]] }";
  check_range_error(gather, {x, indices(3)},
                    "gather, line 2: index 3 is out of range for axis 1 of x, whose size is 3");
  check_range_error(
      gather, {x, indices(0x1p32)},
      "gather, line 2: index 4294967296 is out of range for axis 1 of x, whose size is 3");
  check_range_error(
      "op put(x[..., M], k[M]: int) -> y[..., M] {\n\n for i < M { y[k[i]] += x[i] } }",
      {x, indices(-1)}, "put, line 3: index -1 is out of range for axis 0 of y, whose size is 3");
  check_range_error("op bin(k[K]: int) -> y[] { acc h[3]; for i < K { h[k[i]] += 1 }; y = h[0] }",
                    {indices(7)},
                    "bin, line 1: index 7 is out of range for axis 0 of h, whose size is 3");
}

TEST_CASE("a write that is never in range is reported, also under a guard that some points fail") {
  for (const char* guard : {"i < 2", "i > 0", "i == 0"}) {
    check_range_error(
        concat("op f(x[N]) -> y[N, 4] { for i < N { if ", guard, " { y[i, 4] = x[i] } } }").c_str(),
        {filled({3}, 1, kF32)},
        "f, line 1: index 4 is out of range for axis 1 of y, whose size is 4");
  }
}

TEST_CASE("so is a write to an empty output, if it happens") {
  const char* source = "op f(k[N]: int) -> y[0] { for i < N { if k[i] > 0 { y[k[i]] += 1 } } }";
  check_range_error(source, {tensor({2}, {0, 5}, kI64)},
                    "f, line 1: index 5 is out of range for axis 0 of y, whose size is 0");
  check_exactly(source, {tensor({2}, {0, 0}, kI64)}, {{}});
}

TEST_CASE("reads of an empty input that do not happen are no error, whatever their loops") {
  check_exactly(R"(op f(x[M], at[N]: int, wanted[]: bool) -> y[N], z[] {
    if wanted {
      for i < N { y[i] = x[at[i]] }
      for j < N { if at[j] > 0 { z += x[j] } }
    }
  })",
                {filled({0}, 0), filled({2}, 1, kI64), filled({}, 0, kBool)}, {{0, 0}, {0}});
}

TEST_CASE("a range error ends a loop that data bounds") {
  const Op op = read_op("op f(x[N], n[]: int) -> y[] { y = sum(x[i] for i < n) }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(thrown<RangeError>([&] {
            run(op, {filled({4}, 1, kF32), filled({}, 0x1p60, kI64)}, options);
          }) == containing("is out of range for axis 0 of x, whose size is 4"));
  });
}

}  // namespace
}  // namespace og::test
