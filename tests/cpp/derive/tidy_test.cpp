#include "jit/derive/tidy/tidy.h"

#include <doctest/doctest.h>

#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"

namespace og::test {
namespace {

Op op_of(std::string_view body) {
  return read_op(concat("op f(x[N], a[], k[]: int) -> y[], z[N] {\n", body, "\n}"));
}

void check_tidy(std::string_view before, std::string_view after) {
  CHECK(print(tidy(op_of(before))) == print(op_of(after)));
}

void check_untouched(std::string_view body) { check_tidy(body, body); }

TEST_CASE("what no output needs goes, with its loops and branches") {
  check_tidy("acc s; for i < N { if a > 0 { s += x[i] } }; let m = max(x[i] for i < N); y = a",
             "y = a");
  check_tidy("if a > 0 { let v = x[0] } else { y = a }", "if not a > 0 { y = a }");
}

TEST_CASE("an accumulator with a few plain writes becomes a value") {
  check_tidy("acc s; s += a; s -= x[0]; y = sin(s)", "y = sin(a - x[0])");
  check_tidy("acc s; if a > 0 { s += sqrt(a) }; y = s", "y = sqrt(a) if a > 0 else 0");
  check_tidy("acc s; y = exp(s) * a", "y = a");
  check_untouched("acc s; s += a; for i < N { s += x[i] }; y = s");
}

TEST_CASE("a let is inlined only where that repeats no work") {
  check_tidy("let v = sin(a); if k > 0 { y = v }", "if k > 0 { y = sin(a) }");
  check_tidy("let v = a; z[i] = v * v", "z[i] = a * a");
  check_untouched("let v = sin(a); y = v * v");
  check_untouched("let v = sin(a); z[i] = v");
  check_untouched("let v = sin(a); y = max(v * x[i] for i < N)");
}

TEST_CASE("a long chain of lets does not become one expression") {
  std::string body = "let v0 = a";
  for (int at = 1; at <= 1000; ++at) body += concat("\nlet v", at, " = sin(v", at - 1, ')');
  CHECK(tidy(op_of(body + "\ny = v1000")).body.size() > 50);
}

TEST_CASE("identities") {
  check_tidy("y = 1 * a + 0", "y = a");
  check_tidy("y = -(-a) / 1 + -x[k + 0]", "y = a - x[k]");
  check_tidy("y = a ** (2 - 1) * x[0] ** (1 - 1)", "y = a");
  check_tidy("y = a if 2 > 1 or a > 0 else x[0]", "y = a");
  check_tidy("if 2 < 1 and a > 0 { y = a } else { y = x[0] }", "y = x[0]");
  check_tidy("if a > 0 { y += a } else { y += a }", "y += a");
}

TEST_CASE("a product with zero stays, since the other factor may be NaN") {
  check_untouched("y = 0 * a");
}

TEST_CASE("what feeds a jump keeps every bit") {
  check_untouched("y = floor(1 / (a + 0))");
  check_untouched("acc s; s += a; s += x[0]; s += x[1]; y = s * (s > 1)");
  // In f32 this sum is 1, and in f64 it is not.
  check_untouched("y = a if 1 + 1e-10 > 1 else x[0]");
}

}  // namespace
}  // namespace og::test
