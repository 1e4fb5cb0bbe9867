// Every primitive on the values where implementations tend to differ.
#include "jit/ir/primitives.h"

#include <algorithm>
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

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Int kLowest = std::numeric_limits<Int>::min();
constexpr Int kHighest = std::numeric_limits<Int>::max();

std::vector<Scalar> special_values(Type type) {
  if (type == Type::kBool) return {false, true};
  if (type == Type::kInt) {
    const std::vector<Int> ints{
        0,       1,       -1, 2, -3, 7, 31, 32, 63, 64, -64, Int{1} << 31, -(Int{1} << 40) - 1,
        kLowest, kHighest};
    return {ints.begin(), ints.end()};
  }
  return {0.0,   -0.0, 1.0,   -1.0,  0.5,  -0.5,   2.5,    -3.5, 0.3,  0.999, 3.0,  -2.0,  1e-5,
          1e-20, -9.3, 20.25, -80.0, 87.0, 1000.5, -800.0, 3e9,  -3e9, 1e30,  kInf, -kInf, kNan};
}

/// The types that a primitive takes its first and last operand in.
std::vector<std::pair<Type, Type>> operand_types(Signature signature) {
  using enum Type;
  switch (signature) {
    case Signature::kNumbers:
    case Signature::kComparison: return {{kReal, kReal}, {kInt, kInt}};
    case Signature::kReals: return {{kReal, kReal}};
    case Signature::kRealAndInt: return {{kReal, kInt}};
    case Signature::kInts:
    case Signature::kToReal: return {{kInt, kInt}};
    case Signature::kBools: return {{kBool, kBool}};
    case Signature::kSelect: return {{kBool, kReal}, {kBool, kInt}};
    case Signature::kToInt: return {{kReal, kReal}, {kBool, kBool}};
  }
  return {};
}

/// One op with an output for each primitive that takes `first` and `last`, over all their pairs.
Op table_op(Type first, Type last) {
  const Expr size = Expr::variable("N", Type::kInt);
  const Expr i = Expr::variable("i", Type::kInt);
  const Expr a = Expr::read("a", first, {i});
  const Expr b = Expr::read("b", last, {i});
  Op op{.name = "table", .inputs = {{"a", first, false, {size}}, {"b", last, false, {size}}}};
  For loop{{"i", integer(0), size}};
  for (const Primitive& row : primitives()) {
    if (std::ranges::count(operand_types(row.signature), std::pair{first, last}) == 0) continue;
    std::vector<Expr> operands{a};
    if (row.arity > 1) operands.push_back(b);
    if (row.arity > 2) operands.push_back(-b);
    const Expr value = Expr::apply(row.prim, operands);
    const std::string name = concat("y", static_cast<int>(row.prim));
    op.outputs.push_back({.name = name, .type = value.type(), .shape = {size}});
    loop.body.push_back({Write{name, {i}, value, true}, 1});
  }
  op.body = {{loop, 1}};
  return op;
}

Tensors all_pairs(Type first, Type last, DType real_format) {
  const std::vector<Scalar> firsts = special_values(first);
  const std::vector<Scalar> lasts = special_values(last);
  Tensors pair;
  for (const Type type : {first, last}) {
    const DType dtype = type == Type::kReal ? real_format : type == Type::kInt ? kI64 : kBool;
    pair.emplace_back(row_major(dtype, {std::ssize(firsts) * std::ssize(lasts)}));
  }
  for (Int at = 0; at < pair[0].size(); ++at) {
    pair[0].set(at, firsts[at / lasts.size()]);
    pair[1].set(at, lasts[at % lasts.size()]);
  }
  return pair;
}

/// Within a few ulp. A result too small to be normal may be flushed to zero, and the argument of
/// `exp` may be rounded once more.
bool is_close(const Scalar& actual, const Scalar& expected, DType dtype, bool is_exp = false) {
  if (actual == expected || type_of(expected) != Type::kReal) return actual == expected;
  const double a = std::get<double>(actual);
  const double b = std::get<double>(expected);
  if (!std::isfinite(b)) return std::isnan(a) && std::isnan(b);
  const double of_argument = is_exp && b > 0 ? 0x1p-24 * std::abs(std::log(b)) : 0;
  return std::abs(a - b) <= (dtype == kF32 ? (2e-6 + of_argument) * std::abs(b) + 2e-38
                                           : 1e-14 * std::abs(b) + 3e-308);
}

void check_table(Type first, Type last, DType real_format) {
  const Op op = table_op(first, last);
  const Tensors inputs = all_pairs(first, last, real_format);
  const Tensors expected = run(op, inputs);
  on_every_backend([&](const RunOptions& options) {
    const Tensors actual = run(op, inputs, options);
    for (std::size_t which = 0; which < actual.size(); ++which) {
      const Prim prim =
          std::get<Write>(std::get<For>(op.body[0].node).body[which].node).value.prim();
      std::string wrong;
      for (Int at = 0; at < actual[which].size() && wrong.size() < 300; ++at) {
        const Scalar value = actual[which].get(at);
        if (is_close(value, expected[which].get(at), actual[which].dtype(), prim == Prim::kExp))
          continue;
        wrong += concat('(', show(inputs[0].get(at)), ", ", show(inputs[1].get(at)), ") gives ",
                        show(value), ", not ", show(expected[which].get(at)), "; ");
      }
      CHECK_MESSAGE(wrong == "", primitive(prim).name, " on ", name_of(inputs[0].dtype()));
    }
  });
}

TEST_CASE("each primitive agrees with the table on special values") {
  using enum Type;
  for (const DType format : {kF32, kF64}) {
    check_table(kReal, kReal, format);
    check_table(kReal, kInt, format);
    check_table(kBool, kReal, format);
  }
  check_table(kInt, kInt, kF32);
  check_table(kBool, kInt, kF32);
  check_table(kBool, kBool, kF32);
}

TEST_CASE("the exponentials are good to a few ulp over their whole range") {
  const Op op = read_op(R"(op f(x[N]) -> a like x, b like x, c like x, d like x {
    a[i] = exp(x[i]); b[i] = exp2(1.5 * x[i]); c[i] = tanh(x[i] / 8); d[i] = tanh(x[i] / 4096)
  })");
  const Tensor x = random_tensor({4001}, 1, kF32, -110, 95);
  const Tensors expected = run(op, {x});
  on_every_backend([&](const RunOptions& options) {
    const Tensors actual = run(op, {x}, options);
    for (std::size_t which = 0; which < actual.size(); ++which) {
      double worst = 0;
      for (Int at = 0; at < x.size(); ++at) {
        const double right = expected[which][at];
        const double error = std::abs(actual[which][at] - right) - 0x1p-126;
        if (actual[which][at] == right || error <= 0) continue;
        worst = std::max(worst, std::isfinite(error) ? error / std::abs(right) : kInf);
      }
      CHECK_MESSAGE(worst < 4 * 0x1p-23, op.outputs[which].name);
    }
  });
}

TEST_CASE("the corners of the language have their stated values") {
  const std::vector<std::pair<std::string, double>> corners{{"int(x[0] * 3e9)", 3e9},
                                                            {"int(x[0] * -inf)", -0x1p62},
                                                            {"int(x[0] * nan)", -0x1p30},
                                                            {"int(x[0] * -2.7)", -2},
                                                            {"round(x[0] * 2.5)", 2},
                                                            {"round(x[0] * -3.5)", -4},
                                                            {"k[0] // 2", -4},
                                                            {"k[0] % 2", 1},
                                                            {"k[0] % -2", -1},
                                                            {"k[0] // k[1]", 0},
                                                            {"k[0] % k[1]", 0},
                                                            {"k[0] / 2", -3.5},
                                                            {"k[0] >> 70", -1},
                                                            {"k[0] << 64", 0},
                                                            {"(k[0] << 62) * 4", 0},
                                                            {"-7.5 % (2 * x[0])", 0.5},
                                                            {"x[1] ** k[1]", 1},
                                                            {"min(x[0], x[2])", kNan},
                                                            {"max(x[2], x[0])", kNan},
                                                            {"clamp(x[2], 0, 1)", kNan},
                                                            {"floor(x[2])", kNan},
                                                            {"sigmoid(-1000 * x[0])", 0},
                                                            {"softplus(1000 * x[0])", 1000},
                                                            {"x[2] != x[2]", 1},
                                                            {"x[0] / x[1]", kInf},
                                                            {"x[2] * 0", kNan},
                                                            {"x[2] - x[2]", kNan}};
  std::string body;
  for (std::size_t at = 0; at < corners.size(); ++at) {
    body += concat("y[", at, "] = ", corners[at].first, '\n');
  }
  const Op op = read_op(concat("op f(x[3], k[2]: int) -> y[", corners.size(), "] {", body, '}'));
  on_every_backend([&](const RunOptions& options) {
    const Tensor y =
        run(op, {tensor({3}, {1, 0, kNan}, kF32), tensor({2}, {-7, 0}, kI32)}, options)[0];
    for (Int at = 0; at < y.size(); ++at) {
      CHECK_MESSAGE(is_close(y[at], corners[at].second, kF32), corners[at].first, " is ", y[at]);
    }
  });
}

}  // namespace
}  // namespace og::test
