#include "jit/call/bind.h"

#include <cmath>

#include "jit/call/layout.h"
#include "jit/ir/signature.h"
#include "jit/lang/read.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;

Layout f32(Shape shape) { return row_major(kF32, std::move(shape)); }

std::string refusal(const char* source, const std::vector<Layout>& inputs,
                    const Attributes& attributes = {},
                    const std::vector<OutputChoice>& choices = {}) {
  return thrown<ArgumentError>([&] { bind_call(read_op(source), inputs, attributes, choices); });
}

constexpr const char* kScale = "op scale(x[...], a[...]) -> y[...] { y = a * x }";
constexpr const char* kCopy = "op copy(x[N, M]) -> y like x { y[i, j] = x[i, j] }";
constexpr const char* kOptions = R"(
  op f(x[N]; gain: real = 2, size: int, flip = false, mode: "avg" | "max" = "avg", eps = 0.5)
      -> y[size] {
    require size <= N or flip, "the size is too large"
    require gain > eps or mode == "max", "the gain is too small"
    y[i] = gain
  })";

TEST_CASE("sizes bind by bare names first, then by name plus constant") {
  const Op op = read_op("op f(a[L + 1, 2 * N], b[N + 2], c[N]) -> y[L * N] { y[i] = c[0] }");
  const Call call = bind_call(op, {f32({5, 6}), f32({5}), f32({3})});
  CHECK(call.integers == std::map<std::string, Int>{{"L", 4}, {"N", 3}});
  CHECK(call.outputs == std::vector{f32({12})});
  const std::vector<SizeSource> sources = size_sources(op);
  REQUIRE(sources.size() == 2);
  CHECK((sources[0].size == "N" && sources[0].input == 2 && sources[0].excess == 0));
  CHECK((sources[1].size == "L" && sources[1].input == 0 && sources[1].excess == 1));
  CHECK(inputs_read(op) == std::vector{false, false, true});
}

TEST_CASE("an input that does not fit is named, with what was expected and what came") {
  const char* source = "op f(x[N, 3], k[..., N, L + 1, 2 * N]: int) -> y[] { y = 1 }";
  const auto ints = [](Shape shape) { return row_major(kI32, std::move(shape)); };
  CHECK(refusal(source, {f32({2, 3})}) == "f: the number of inputs must be 2 (x, k), but got 1");
  CHECK(refusal(source, {ints({2, 3}), ints({2, 1, 4})}) ==
        "f: x must be real (f16, bf16, f32 or f64), but got i32");
  CHECK(refusal(source, {f32({2, 3}), f32({2, 1, 4})}) ==
        "f: k must be of an integer type, but got f32");
  CHECK(refusal(source, {f32({6}), ints({2, 1, 4})}) ==
        "f: x[N, 3] must have 2 dimensions, but got shape [6]");
  CHECK(refusal(source, {f32({2, 3}), ints({2, 1})}) ==
        "f: k[..., N, L + 1, 2 * N] must have at least 3 dimensions, but got shape [2, 1]");
  CHECK(refusal(source, {f32({2, 4}), ints({2, 1, 4})}) ==
        "f: axis 1 of x[N, 3] must be 3, but got shape [2, 4]");
  CHECK(refusal(source, {f32({2, 3}), ints({9, 5, 1, 4})}) ==
        "f: axis 1 of k[..., N, L + 1, 2 * N] must be N = 2 (as in x), but got shape [9, 5, 1, 4]");
  CHECK(refusal(source, {f32({2, 3}), ints({2, 0, 4})}) == containing("must be at least 1"));
  CHECK(refusal(source, {f32({2, 3}), ints({2, 1, 5})}) == containing("must be 2 * N = 4"));
  CHECK(refusal(source, {f32({-2, 3}), ints({2, 1, 4})}) ==
        "f: x cannot have a negative size, but got shape [-2, 3]");
  CHECK(refusal(source, {{kF32, {2, 3}, {1}}, ints({2, 1, 4})}) ==
        "f: x needs a stride for each axis of its shape [2, 3], but got [1]");
}

TEST_CASE("attributes take their defaults, and convert only upwards") {
  const Op op = read_op(kOptions);
  const Attributes given{{"size", true}, {"mode", "max"}, {"eps", Int{3}}};
  CHECK(bind_call(op, {f32({4})}, given).integers ==
        std::map<std::string, Int>{{"N", 4}, {"size", 1}, {"flip", 0}, {"mode", 1}});
  CHECK(real_attributes(op, given) == std::vector{2.0, 3.0});

  const auto with = [](const Attributes& attributes) {
    return refusal(kOptions, {f32({4})}, attributes);
  };
  CHECK(with({}) == "f: attribute size has no default, and must be given as an int");
  CHECK(with({{"size", 2.0}}) == "f: attribute size must be an int, but got 2.0");
  CHECK(with({{"size", "big"}}) == R"(f: attribute size must be an int, but got "big")");
  CHECK(with({{"size", Int{2}}, {"flip", Int{1}}}) ==
        "f: attribute flip must be a bool, but got 1");
  CHECK(with({{"size", Int{2}}, {"mode", "sum"}}) ==
        R"(f: attribute mode must be one of "avg", "max", but got "sum")");
  CHECK(with({{"sise", Int{2}}}) ==
        "f: there is no attribute sise; it has gain, size, flip, mode, eps");
}

TEST_CASE("a requirement is checked as soon as its names are known") {
  CHECK(refusal(kOptions, {f32({4})}, {{"size", Int{5}}}) ==
        "f: the size is too large (got N = 4, flip = false, size = 5)");
  const Op op = read_op(kOptions);
  const Call call = bind_call(op, {f32({4})}, {{"size", Int{1}}, {"gain", -1.0}});
  const auto running_with = [&](const std::vector<double>& reals) {
    return thrown<ArgumentError>([&] { check_real_requirements(op, call, reals); });
  };
  CHECK_NOTHROW(check_real_requirements(op, call, std::vector{0.6, 0.5}));
  CHECK(running_with({0.25, 0.5}) ==
        R"(f: the gain is too small (got eps = 0.5, gain = 0.25, mode = "avg"))");
  CHECK(running_with({NAN, 0.5}) == containing("gain = nan"));
  CHECK(running_with({1}) == "f: the number of real attributes must be 2, but got 1");
}

TEST_CASE("a requirement comes before the sizes that it protects") {
  const char* source = R"(op f(x[N], w[N - 3]) -> y[] { require N >= 3, "too short"; y = 1 })";
  CHECK(refusal(source, {f32({2}), f32({0})}) == "f: too short (got N = 2)");
}

TEST_CASE("leading dimensions broadcast") {
  const Op op = read_op(
      "op f(x[..., N], a[...], w[N]) -> each[..., N], total[N], da sum like a, dw sum like w {}");
  const Call call = bind_call(op, {f32({5, 1, 3}), f32({4}), f32({3})});
  CHECK(call.leading == Shape{5, 4});
  CHECK(call.outputs == std::vector{f32({5, 4, 3}), f32({3}), f32({4}), f32({3})});
  CHECK(bind_call(read_op(kScale), {f32({1}), f32({2, 0})}).leading == Shape{2, 0});
  CHECK(refusal(kScale, {f32({2, 3}), f32({2})}) ==
        "scale: the leading dimensions of a[...] must broadcast with [2, 3], those of the inputs "
        "before it, but are [2]");
  CHECK(refusal("op f(x[...], a[...]) -> y like x { y = a }", {f32({1}), f32({4})}) ==
        "f: output y is like x, so the leading dimensions of x must be all of [4], but are [1]");
}

TEST_CASE("each output has its format") {
  const Op op = read_op(
      "op f(k[N]: int, x[N], w[N]) -> a[N], b like w, c[], d[N]: wide, e like k, g[N]: bool {}");
  const auto formats = [&](DType x, DType w) {
    std::vector<DType> found;
    const Call call = bind_call(op, {row_major(kU8, {2}), row_major(x, {2}), row_major(w, {2})});
    for (const Layout& output : call.outputs) found.push_back(output.dtype);
    return found;
  };
  CHECK(formats(kF16, kBF16) == std::vector{kF16, kBF16, kF32, kF32, kI64, kBool});
  CHECK(formats(kF32, kF64) == std::vector{kF32, kF64, kF64, kF64, kI64, kBool});
  CHECK(bind_call(read_op("op f(k[N]: int) -> y[N] {}"), {row_major(kI64, {2})}).outputs[0].dtype ==
        kF32);
}

TEST_CASE("an output like an input has its memory order, without its gaps") {
  const Op op = read_op("op f(x[..., C, W]) -> y like x {}");
  const auto strides_like = [&](Shape strides) {
    return bind_call(op, {{kF32, {2, 3, 4}, std::move(strides)}}).outputs[0].strides;
  };
  CHECK(strides_like({12, 1, 3}) == Shape{12, 1, 3});
  CHECK(strides_like({2, -10, 100}) == Shape{1, 2, 6});
  CHECK(strides_like({0, 0, 0}) == Shape{12, 4, 1});
  CHECK(strides_like({0, 1, 3}) == Shape{12, 1, 3});
}

TEST_CASE("a caller may choose an output's format and strides") {
  const Call call =
      bind_call(read_op(kCopy), {f32({2, 3})}, {}, {{kF16, Shape{2, 3}, Shape{1, 5}}});
  CHECK(call.outputs[0] == Layout{kF16, {2, 3}, {1, 5}});
  CHECK(call.arithmetic == kF32);

  const auto with = [](const OutputChoice& choice) {
    return refusal(kCopy, {f32({2, 3})}, {}, {choice});
  };
  CHECK(with({.dtype = kI64}) ==
        "copy: output y must be real (f16, bf16, f32 or f64), but got i64");
  CHECK(with({.shape = Shape{3, 2}}) == "copy: output y must have shape [2, 3], but got [3, 2]");
  for (const Shape& strides : {Shape{2, 1}, Shape{0, 1}, Shape{1, 1}, Shape{3, 0}, Shape{-3, 1}}) {
    CHECK(with({.strides = strides}) == containing("must be positive and keep its elements apart"));
  }
  CHECK(refusal("op f(x[]) -> k[]: int {}", {f32({})}, {}, {{.dtype = kI16}}) ==
        "f: output k must be i32 or i64, but got i16");
}

TEST_CASE("sizes that are negative or overflow are refused") {
  constexpr Int kHuge = Int{1} << 32;
  CHECK(refusal("op f(x[N]) -> y[N - 3] {}", {f32({2})}) ==
        "f: the size N - 3 of y cannot be negative, but is -1");
  CHECK(refusal("op f(x[N]) -> y[] { acc h[N - 3]; y = h[0] ?? 0 }", {f32({2})}) ==
        "f: the size N - 3 of h cannot be negative, but is -1");
  CHECK(refusal("op f(x[N]) -> y[N * N] {}", {f32({kHuge})}) ==
        "f: the size N * N of y does not fit 64 bits");
  CHECK(refusal("op f(x[N]) -> y[N, 0, N] {}", {f32({kHuge})}) == containing("y is too large"));
  CHECK(refusal(kCopy, {{kF32, {2, kHuge}, {1, kHuge}}}) == containing("x is too large"));
  CHECK(refusal("op f(x[...], a[...]) -> y[] {}", {f32({kHuge, 1}), f32({kHuge})}) ==
        containing("the broadcast of the inputs is too large"));
}

TEST_CASE("a search has a limit, which its result's 32 bits set") {
  constexpr std::int64_t kMost = 2147483647;
  for (const std::string name : {"argmax", "argmin"}) {
    const std::string source = "op f(x[N]) -> y[]: int { y = " + name + "(x[i] for i < N) }";
    CHECK_NOTHROW(bind_call(read_op(source), {f32({kMost})}));
    CHECK(refusal(source.c_str(), {f32({kMost + 1})}) ==
          "f: the " + name + " on line 1 may have at most 2147483647 terms, but has 2147483648");
  }
}

}  // namespace
}  // namespace og::test
