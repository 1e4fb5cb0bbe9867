// What source means, through the interpreter. Each case also goes through the printer.
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Valued {
  std::string expression;
  double value;
};

/// With x = (3, -1, 3, 0.5) and k = (2, 0).
void check_values(const std::vector<Valued>& cases, std::string_view functions = "") {
  for (const auto& [expression, value] : cases) {
    INFO(expression);
    const Tensors outputs =
        run_source(concat(R"(op f(x[N], k[K]: int; mode: "a" | "b" = "b") -> y[] { y = )",
                          expression, " }\n", functions),
                   {tensor({4}, {3, -1, 3, 0.5}), tensor({2}, {2, 0}, DType::kI32)});
    CHECK(difference(outputs[0], std::vector{value}) == "");
  }
}

Type type_of_expression(std::string_view expression) {
  return std::get<Let>(read_op(in_op(concat("let t = (", expression, ") if true else false")))
                           .body.back()
                           .node)
      .value.type();
}

TEST_CASE("numbers are spelt as in Python") {
  check_values({{"1_000", 1000},
                {"0xfF", 255},
                {"0x1e+1", 31},
                {"0o17", 15},
                {"0b_101", 5},
                {"1.", 1},
                {".5", 0.5},
                {"1E+2", 100},
                {"1.e1", 10},
                {"2_5e-1", 2.5},
                {"00", 0},
                {"-inf", -kInf},
                {"nan", kNan},
                {"pi", std::numbers::pi},
                {"5e-324 > 0", 1},
                {"-9223372036854775808 >> 63", -1}});
}

TEST_CASE("operators have Python's precedence") {
  check_values({{"2 + 3 * 4", 14},
                {"10 - 3 - 2", 5},
                {"10 - (3 - 2)", 9},
                {"-2 ** 2", -4},
                {"(-2.0) ** 2", 4},
                {"2 ** -1", 0.5},
                {"2 ** 3 ** 2", 512},
                {"(2.0 ** 3) ** 2", 64},
                {"2 ** -1 * 4", 2},
                {"-7 // 2", -4},
                {"-7 % 3", 2},
                {"7 // 0", 0},
                {"7.5 // 2", 3},
                {"7 / 2", 3.5},
                {"1 << 2 + 1", 8},
                {"1 | 6 ^ 3 & 5", 7},
                {"1 | 2 == 3", 1},
                {"not 1 > 2", 1},
                {"true or false and false", 1},
                {"not true or true", 1},
                {"1 < 2 < 2", 0},
                {"3 > 2 >= 2 != 1", 1},
                {"(1 < 2) < 2", 1},
                {"1 if false else 2 if true else 3", 2},
                {"(1 if true else 2) if false else 3", 3},
                {"true + true", 2},
                {"- - +3", 3},
                {"0 ** 0", 1},
                {"k[0] ** 5", 32},
                {"4 ** 0.5", 2},
                {"N ** 2.0", 16}});
}

TEST_CASE("types") {
  for (const char* whole : {"n // 2", "n ** 2", "floor(n)", "round(true)", "abs(n)",
                            "clamp(n, 0, 1)", "-true", "true & true", "sum(x[i] > 0 for i < N)",
                            "max(k[i] for i < N)", "argmin(x[i] for i < N)", "k[0] ?\? 0"}) {
    INFO(whole);
    CHECK(type_of_expression(whole) == Type::kInt);
  }
  for (const char* fractional :
       {"n / 1", "n ** n", "n ** -1", "floor(s)", "sqrt(n)", "min(n, s)", "real(true)",
        "n if true else s", "logsumexp(k[i] for i < N)", "k[0] ?\? 0.5"}) {
    INFO(fractional);
    CHECK(type_of_expression(fractional) == Type::kReal);
  }
  CHECK(type_of_expression("all(true for i < N)") == Type::kBool);
}

TEST_CASE("reads that may be out of range") {
  check_values({{"x[4] ?\? 7", 7},
                {"x[-1] ?\? -7", -7},
                {"x[1] ?\? 7 * 2", -2},
                {"x[9] ?\? -2 ** 2", 4},
                {"x[9] ?\? x[8] ?\? x[3]", 0.5},
                {"-x[9] ?\? (1 + 1)", -2},
                {"inside(x[3])", 1},
                {"inside(x[N])", 0}});
}

TEST_CASE("the statements of a reduction or a fn stay under their guard") {
  const std::string bad = "sum(x[i + 9] for i < 2)";
  check_values({{bad + " if N > 9 else 1", 1},
                {"1 if N < 9 else " + bad, 1},
                {"N > 9 and " + bad + " > 0", 0},
                {"N < 9 or " + bad + " > 0", 1},
                {"x[0] ?\? " + bad, 3},
                {"9 < N < " + bad, 0},
                {"at(x, 9) if N > 9 else at(x, 1)", -1},
                {"N < 9 and at(x, 0) > 0", 1},
                {"max(at(x, i) for i < 9 if i < N and at(x, i) < 1)", 0.5}},
               "fn at(v[L], i) { let t = v[i]; return t }");
}

TEST_CASE("reductions") {
  check_values({{"sum(x[i] for i < N)", 5.5},
                {"sum(i * j for i < 4, i <= j < 4 if j != 2)", 19},
                {"sum(d * d for -2 <= d <= 2)", 10},
                {"sum(d for 0 < d < 3)", 3},
                {"sum(i for i <= k[0])", 3},
                {"prod(x[i] for i < N)", -4.5},
                {"prod(i + j for 1 <= i < 3, j < 2)", 12},
                {"max(x[i] * j for i < N, j < 3 if i != j)", 6},
                {"min(x[i] for i < N)", -1},
                {"argmax(x[i] for i < N)", 0},
                {"argmax(x[i] for 1 <= i < N)", 2},
                {"argmin(x[i] for i < N if i != 1)", 3},
                {"any(x[i] < 0 for i < N)", 1},
                {"all(x[i] > 0 for i < N)", 0},
                {"all(x[i] > 0 for i < N if i != 1)", 1},
                {"max(sum(x[j] for j < i) for i < N)", 5},
                {"logsumexp(1000 for i < 2)", 1000 + std::numbers::ln2},
                {"logsumexp(-inf for i < 2)", -kInf},
                {"logsumexp(inf * x[i] for i < 2)", kInf},
                {"logsumexp(nan for i < 2)", kNan}});
}

TEST_CASE("empty reductions") {
  check_values({{"sum(1.5 for i < 0)", 0},
                {"prod(2 for i < -1)", 1},
                {"max(1.5 for i < 0)", -kInf},
                {"min(1.5 for i < N if false)", kInf},
                {"max(1.5 for i < 2, j < 0)", -kInf},
                {"logsumexp(1 for i < 0)", -kInf},
                {"any(true for i < 0)", 0},
                {"all(false for i < 0)", 1},
                {"argmax(1 for i < 0)", -(1 << 30)}});
}

TEST_CASE("built-ins of the prelude") {
  check_values({{"clamp(x[0], 0, 1)", 1},
                {"clamp(N, 0.5, 9)", 4},
                {"clamp(nan, 0, 1)", kNan},
                {"lerp(2, 6, 0.25)", 3},
                {"isnan(nan)", 1},
                {"isnan(inf)", 0},
                {"isfinite(-inf)", 0},
                {"isfinite(nan)", 0},
                {"isfinite(N)", 1},
                {"norm(x)", std::sqrt(19.25)},
                {"norm(k)", 2}});
}

TEST_CASE("choices") {
  check_values(
      {{R"(mode == "b")", 1}, {R"("a" == mode)", 0}, {R"(mode != "b")", 0}, {"is_b(mode)", 1}},
      R"(fn is_b(choice) = choice == "b")");
}

TEST_CASE("a fn replaces a built-in in its own file only") {
  check_values({{"max(1, 2)", 42}, {"clamp(0, 1, 2)", 1}, {"lerp(1)", 1}, {"max(i for i < 3)", 2}},
               "fn max(a, b) = 42\nfn lerp(a) = a");
}

TEST_CASE("arrays, accumulators and slices") {
  const Tensors outputs =
      run_source(R"(
    op f(m[R, C], k[R]: int) -> y[R], h[2]: int, seen[3]: bool {
      let half = C // 2
      let twice[r < R, c < 2 * half] = 2 * m[r, c]
      acc count[half + 1]: int
      for r < R { count[k[r]] += 1; seen[k[r]] += true }
      h[i] = count[i]
      y[r] = tail(twice[r, :]) + column(m, 1)
    }
    fn tail(v[L]) = v[L - 1] + (v[L] ?? 100)
    fn column(a[H, W], j) = total(a[:, j])
    fn total(v[L]) { acc t; for i < L { t -= v[i] }; return -t })",
                 {tensor({2, 2}, {1, 2, 3, 4}), tensor({2}, {1, 1}, DType::kI64)});
  CHECK(difference(outputs[0], {110, 114}) == "");
  CHECK(difference(outputs[1], {0, 2}) == "");
  CHECK(difference(outputs[2], {0, 1, 0}) == "");
}

TEST_CASE("on a slice, the fallback covers only the axes that are kept") {
  CHECK_THROWS_WITH_AS(
      run_source("op f(m[R, C]) -> y[] { y = g(m[R, :]) }\nfn g(v[L]) = v[0] ?\? 0",
                 {filled({2, 2}, 1)}),
      "f, line 1: index 2 is out of range for axis 0 of m, whose size is 2", RangeError);
}

TEST_CASE("sizes that a fn needs to be equal are checked at the call") {
  const char* source =
      "op f(a[N], b[M]) -> y[] { y = dot(a, b) }\nfn dot(p[L], q[L]) = sum(p[i] * q[i] for i < L)";
  CHECK(run_source(source, {filled({2}, 3), filled({2}, 4)})[0][0] == 24);
  CHECK_THROWS_WITH_AS(run_source(source, {filled({2}, 3), filled({3}, 4)}),
                       doctest::Contains("axis 0 of 'q' in fn 'dot' must be N, but is M"),
                       ArgumentError);
}

TEST_CASE("a size or a require may use lets and fns") {
  const char* source = R"(op f(x[N]; eps = 1.0) -> y[clamp(N, 1, 2), up(N)] {
                            let pairs = N // 2
                            require pairs > 0 and isfinite(eps), "too \"few\""
                          }
                          fn up(n) { let t = n + 3; return t // 4 })";
  CHECK(run_source(source, {filled({5}, 0)})[0].shape() == Shape{2, 2});
  CHECK_THROWS_WITH_AS(run_source(source, {filled({1}, 0)}), doctest::Contains("too \"few\""),
                       ArgumentError);
}

TEST_CASE("an output with its own shape can take the format of an input") {
  const Tensors outputs =
      run_source("op f(a[], b[N]) -> y[2], z[2]: like b, u[]: like b, w like b: wide { }",
                 {filled({}, 0, DType::kF16), filled({3}, 0, DType::kBF16)});
  CHECK(outputs[0].dtype() == DType::kF16);
  CHECK(outputs[1].dtype() == DType::kBF16);
  CHECK(outputs[2].dtype() == DType::kBF16);
  CHECK(outputs[3].dtype() == DType::kF32);
}

Tensor gradient_of(std::string_view expression, const std::vector<double>& x) {
  return gradients(read_op(concat("op f(x[N]) -> y[] { y = ", expression, " }")),
                   {tensor({std::ssize(x)}, x)})[0];
}

TEST_CASE("gradients of the built-ins at their kinks") {
  CHECK(difference(gradient_of("norm(x)", {0, 0}), {0, 0}) == "");
  CHECK(difference(gradient_of("norm(x)", {3, 4}), {0.6, 0.8}) == "");
  CHECK(difference(gradient_of("sum(clamp(x[i], 0, 1) for i < N)", {-1, 0, 1, 2}), {0, 1, 1, 0}) ==
        "");
  const char* softmax = "logsumexp(x[i] for i < N)";
  CHECK(difference(gradient_of(softmax, {900, -kInf, 900}), {0.5, 0, 0.5}) == "");
  CHECK(difference(gradient_of(softmax, {-kInf, -kInf}), {0, 0}) == "");
  CHECK(difference(gradient_of(softmax, {kInf, 900}), {0, 0}) == "");
  CHECK(gradient_error(read_op("op f(x[N]) -> y[] { y = logsumexp(x[i] for i < N) * norm(x) }"),
                       {random_tensor({4}, 1)}) == "");
}

}  // namespace
}  // namespace og::test
