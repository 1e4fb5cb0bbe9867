#include <bit>
#include <cmath>

#include "jit/ir/primitives.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

/// The printed body without its indent.
std::string printed_body(const Op& op) {
  const std::string text = print(op);
  std::string body;
  for (std::size_t at = text.find(" {\n") + 3; !text.substr(at).starts_with("}\n");) {
    const std::size_t end = text.find('\n', at) + 1;
    body += text.substr(at + 2, end - at - 2);
    at = end;
  }
  body.pop_back();
  return body;
}

/// `op f(x[N]) -> y[]`, with a body that adds up the value.
Op op_of(const Expr& value) {
  Op op = read_op("op f(x[N]) -> y[] { }");
  op.body.push_back({Write{"y", {}, value}});
  return op;
}

Expr x_at(std::int64_t index) { return Expr::read("x", Type::kReal, {integer(index)}); }
Expr less(const Expr& a, const Expr& b) { return Expr::apply(Prim::kLess, {a, b}); }

TEST_CASE("the short forms print as they were written") {
  for (const char* body :
       {"z[i, j] = m[i, j] * 2", "u -= s / n", "u = x[n + 1] ?\? 0", "u = (m[n, 0] ?\? 0) + 1",
        "for i < N, i <= j < M {\n  u += m[i, j]\n}", "for i < n {\n  y[i] = 1\n}",
        "let t = sum(m[i, j] for i < N, j < M if i != j)", "let t = any(x[i] > 0 for i < N)",
        "let t = max(m[i, j] for i < N, j < M if i < j)", "let v[i < N, j < 2] = x[i] * j",
        "if 0 <= n < N {\n  u = 1\n} else if mode != \"b\" {\n  u = 2\n} else {\n  u = 3\n}",
        "b[i] = inside(m[i, n]) or isnan(s)", "u = clamp(s, 0, n)", "acc h[N, 2]: int",
        "u = (-s) ** 2 - -s ** 2.0 + real(n) ** 2", "u = floor(real(n)) + n // 2.0",
        "u = s - (s - 1) + s / (s * 0.1)", "c[i] = (i + 1 << 2 | 1) & n"}) {
    CHECK(printed_body(read_op(in_op(body))) == std::string(body));
  }
}

TEST_CASE("a signature prints as it was written") {
  for (const char* signature :
       {"(x[..., N], k[N + 1]: int) -> y[..., 2 * N]: like x, g sum like x, w[N]: wide",
        R"((; r = -inf, n = -3, on = true, size: int, mode: "a" | "b\"" = "b\"") -> y[size]: bool)",
        "() -> y[]"}) {
    const std::string source = concat("op f", signature, " {\n}\n");
    CHECK(print(read_op(source)) == source);
  }
}

TEST_CASE("names that the compiler made unique print clean, and never clash") {
  const Op op = read_op(in_op("for i < N { u += g(x[i]) }\nfor i < N { u += i }",
                              "fn g(a) { let i = a * a; let i2 = i + 1; return i2 }"));
  CHECK(printed_body(op) ==
        "for i < N {\n  let a = x[i]\n  let i2 = a * a\n  let i2_2 = i2 + 1\n  u += i2_2\n}\nfor i "
        "< N {\n  u += i\n}");
  Op reserved = op_of(Expr::variable("acc.2", Type::kReal));
  reserved.body.insert(reserved.body.begin(), {Let{"acc.2", real(1)}});
  CHECK(printed_body(reserved) == "let acc2 = 1.0\ny += acc2");
}

TEST_CASE("a sole write prints as += where the reader could not see that it is") {
  Op op = read_op(in_op("for i < N { y[k[i]] += 1 }"));
  std::get<Write>(std::get<For>(op.body[0].node).body[0].node).sole = true;
  CHECK(printed_body(op) == "for i < N {\n  y[k[i]] += 1\n}");
}

TEST_CASE("a reduction with statements prints through a fn") {
  const std::string text =
      print(read_op(in_op("acc h[N + 1]\nu = min(sum(m[i, j] + h[i] for j < M) for i < N)")));
  CHECK(text.find("let min = min(min_term(h, m, i) for i < N)\n") != std::string::npos);
  CHECK(text.find("fn min_term(h[size], m[N, M], i) {\n") != std::string::npos);
  CHECK(refusal(text) == "accepted");
}

TEST_CASE("a negative index in the core form compiles again") {
  CHECK(refusal(print(op_of(select(boolean(false), x_at(-1), real(0))))) == "accepted");
}

TEST_CASE("reals print so that they read back to the same bits") {
  Dice dice(1);
  std::vector<double> values = {0.1,      -0.0,     1e6, 1e22, 5e-324, 123456789012345680000.0,
                                HUGE_VAL, -HUGE_VAL};
  while (values.size() < 200) {
    const auto value = std::bit_cast<double>(dice.bits());
    if (!std::isnan(value)) values.push_back(value);
  }
  for (const double value : values) {
    CHECK(std::get<Write>(read_op(print(op_of(real(value)))).body[0].node).value == real(value));
  }
}

TEST_CASE("a shared part gets a let") {
  const Expr part = x_at(0) * x_at(1);
  CHECK(printed_body(op_of(part + part)) == "let t = x[0] * x[1]\ny += t + t");
}

TEST_CASE("sharing under guards prints short, and stays under them") {
  // Each level uses the one below twice, and only where x[0] > 0. At the bottom are a read out of
  // range and a singularity.
  Expr value = x_at(7) + Expr::apply(Prim::kSqrt, {x_at(0)});
  for (int level = 0; level < 40; ++level) {
    value = select(less(real(level), x_at(0)), value, x_at(1)) +
            select(less(real(0), x_at(0)), -value, real(1));
  }
  const std::string text = print(op_of(value));
  CHECK(text.size() < 20'000);
  const Op again = read_op(text);
  CHECK(std::get<Write>(again.body[0].node).value == value);
  CHECK(run(again, {tensor({2}, {0, 5})})[0][0] == 6);
  CHECK(print(value).size() < 5'000);
}

TEST_CASE("a deep expression prints in pieces that the reader accepts") {
  Expr value = x_at(0);
  for (int level = 0; level < 1000; ++level) value = real(1) - value;
  CHECK(run(read_op(print(op_of(value))), {tensor({1}, {3})})[0][0] == 3);
}

/// A random expression over the parts made so far, from any primitive that takes their types.
Expr random_expression(Dice& dice) {
  std::vector<Expr> parts = {x_at(0),      x_at(1),     real(2),    real(-1),
                             real(0.5),    integer(-2), integer(3), Expr::variable("N", Type::kInt),
                             boolean(true)};
  while (parts.size() < 40) {
    const Primitive& row = primitives()[dice.below(primitives().size())];
    std::vector<Expr> operands;
    while (std::ssize(operands) < row.arity) operands.push_back(dice.pick(parts));
    try {
      parts.push_back(Expr::apply(row.prim, operands));
    } catch (const InternalError&) {
      continue;  // The types did not fit.
    }
  }
  Expr last = parts.back();
  if (last.type() == Type::kBool) last = Expr::apply(Prim::kToInt, {last});
  return last.type() == Type::kInt ? Expr::apply(Prim::kToReal, {last}) : last;
}

TEST_CASE("random expressions keep their value through the printer") {
  Dice dice(2);
  const Tensors inputs = {tensor({2}, {0.3, -1.7})};
  for (int trial = 0; trial < 500; ++trial) {
    const Op op = op_of(random_expression(dice));
    INFO(print(op));
    CHECK(differences(run(read_op(print(op)), inputs), run(op, inputs), 0) == "");
  }
}

}  // namespace
}  // namespace og::test
