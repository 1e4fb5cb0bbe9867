// `scan`, `var` and `break`: what they compute, and what is refused.
#include <cmath>

#include "jit/derive/recipe.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/scans.h"

namespace og::test {
namespace {

using Values = std::vector<double>;

/// Runs `body` with `x` = 1, 2, 3, 4 and `n` = 3.
void check_body(std::string_view body, const Values& expected) {
  INFO(body);
  const Tensors outputs = run_source(concat("op f(x[N], n[]: int) -> y[N] {\n", body, "\n}"),
                                     {tensor({4}, {1, 2, 3, 4}), filled({}, 3, DType::kI32)});
  CHECK(difference(outputs[0], expected) == "");
}

TEST_CASE("a scan reads what earlier steps finished") {
  check_body("scan i < N { y[i] = (y[i - 1] ?? 0) + x[i] }", {1, 3, 6, 10});
  check_body("scan i < N reversed { y[i] = (y[i + 1] ?? 0) + x[i] }", {10, 9, 7, 4});
  check_body("y[0] = 5; scan 1 <= i < N { y[i] = y[i - 1] * x[i] }", {5, 10, 30, 120});
  check_body("scan i < N { y[N - 1 - i] = (y[N - i] ?? 0) + x[i] }", {10, 6, 3, 1});
  check_body("scan i < N { y[i] = x[i] + sum(y[j] for j < i) }", {1, 3, 7, 15});
  check_body("scan i < N { y[i] = x[i] + (y[i - max(n, 1)] ?? 0) }", {1, 2, 3, 5});
  check_body("scan i < n { y[i] += x[i]; y[i + 1] += 2 * y[i] }", {1, 4, 11, 22});
}

TEST_CASE("several ranges nest, each in its own direction") {
  check_body("var k = 0; scan i < 2, j < 2 reversed { y[k] += 10 * i + j; k += 1 }",
             {1, 0, 11, 10});
  const Tensor cost = tensor({2, 3}, {1, 9, 9, 2, 3, 4});
  CHECK(difference(run_source(kWarpCost, {cost})[0], {1 + 3 + 4}) == "");
}

TEST_CASE("a var holds its latest value") {
  check_body("var v = 1.0; y[0] = v; v = v + 2; y[1] = v; v -= 1; y[2] = v", {1, 3, 2, 0});
  check_body("var v = 0.0; scan i < N { y[i] = v; v += x[i] }", {0, 1, 3, 6});
  check_body("var v = 0.0; scan i < N { if i % 2 == 1 { v = x[i] }; y[i] = v }", {0, 2, 2, 4});
  check_body("var v = 7.0; scan n <= i < 1 { v = x[i] }; y[0] = v", {7, 0, 0, 0});
  check_body("var v = 0.0; scan 1 <= i <= n reversed { v = 10 * v + x[i] }; y[0] = v",
             {432, 0, 0, 0});
  check_body("var odd = false; scan i < N { y[i] = odd; odd = not odd }", {0, 1, 0, 1});
  check_body("var v = 0; scan i < N { scan j <= i { v += 1 }; y[i] = v }", {1, 3, 6, 10});
}

TEST_CASE("an array is assigned whole, from its old values") {
  check_body("var h[i < N] = x[i]; scan t < n { h[i] = h[(i + 1) % N] }; y[i] = h[i]",
             {4, 1, 2, 3});
  check_body("var h[i < N] = x[i]; if n > 2 { h[i] += h[N - 1 - i] }; y[i] = h[i]", {5, 5, 5, 5});
  check_body("var h[i < N] = x[i]; scan t < n { h[i] = 2 * h[i] }; scan i < N { y[i] = h[i] }",
             {8, 16, 24, 32});
}

TEST_CASE("break skips the rest of its step, and ends the nearest scan") {
  check_body("scan i < N { y[i] += 1; if x[i] > 2 { break }; y[i] += 1 }", {2, 2, 1, 0});
  check_body("scan i < N reversed { if x[i] < 3 { break }; y[i] = 1 }", {0, 0, 1, 1});
  check_body("scan i < N { scan j < N { if j > i { break }; y[i] += 1 } }", {1, 2, 3, 4});
  check_body("scan i < N, j < N { if j > i { break }; y[i] += 1 }", {1, 2, 3, 4});
  check_body(
      "var v = 0.0; scan i < N { v += x[i]; if i == 1 { v += 100; break }; v += 10 }; y[0] = v",
      {113, 0, 0, 0});
  check_body(
      "scan i < N { if i > 0 { if i == 2 { break }; y[i] += 1 }; if i == 3 { break }; y[i] += 2 }",
      {2, 3, 0, 0});
  check_body("scan i < N { y[i] += 1; break; y[i] += 1 }", {1, 0, 0, 0});
}

TEST_CASE("a scan that stops early takes no memory for the steps that it might have run") {
  CHECK(difference(run_source(kNewtonRoot, {tensor({2}, {7, 0})})[0], {3, std::sqrt(2.0)}) == "");
  check_body(
      "var h[i < N] = x[i]; scan t < 2 ** 62 { h[i] += 1; if h[0] > 5 { break } }; y[i] = h[i]",
      {6, 7, 8, 9});
}

TEST_CASE("the first axis of an accumulator may be time of any length") {
  check_body("acc h[n + 1]; scan t < n { h[t + 1] = h[t] + x[t] }; y[0] = h[n]", {6, 0, 0, 0});
  CHECK(thrown<RangeError>([] { check_body("acc h[n]; scan t < N { h[t] += 1 }", {}); }) ==
        containing("index 3 is out of range for axis 0 of h, whose size is 3"));
}

TEST_CASE("the words of ordered loops are still names") {
  const Tensors outputs = run_source(R"(op f(reversed[]: int) -> scan[2], var[], break[] {
    scan[0] = 1; var = 2; break += 3
    scan 1 <= i < reversed reversed { scan[i] = 4 }
  })",
                                     {filled({}, 2, DType::kI32)});
  CHECK(differences(outputs, {tensor({2}, {1, 4}), filled({}, 2), filled({}, 3)}) == "");
}

TEST_CASE("a printed scan reads back as the same op") {
  for (const char* source : {kRunningTotal, kWarpCost, kBlend, kStateSpace, kNewtonRoot}) {
    const Op op = read_op(source);
    for (const Op& each : {op, derive(op, {Derivation::Kind::kVjp, {op.inputs[0].name}})}) {
      const std::string printed = print(read_op(print(each)));
      CHECK(print(read_op(printed)) == printed);
    }
  }
}

TEST_CASE("a read that no earlier step finished is refused") {
  CHECK(refusal("op f(x[N]) -> y[N] {\nscan i < N { y[i] = x[i] + (y[i + 1] ?? 0) }\n}") ==
        R"('y[i + 1]' may not be finished: line 2 may write it in a later step
  2 | scan i < N { y[i] = x[i] + (y[i + 1] ?? 0) }
    |                             ^
  hint: read an earlier step, at an index such as 'i - 1'; the ranges alone must show that it is earlier)");
  const char* later = "in a later step";
  const char* same = "in the same step";
  check_refusals({
      {in_op("scan i < N reversed { y[i] = y[i - 1] ?? 0 }"), later, "'i + 1'"},
      {in_op("scan i < N { y[i] = y[k[i]] }"), "'y[k[i]]' may not be finished", "'i - 1'"},
      {in_op("scan i < N { y[i] = y[i - n] ?? 0 }"), later, "the ranges alone"},
      {in_op("scan i < N { y[i] = sum(y[i - j] ?? 0 for -1 <= j < 3) }"), later, "earlier step"},
      {in_op("scan i < N { y[i] = norm(y) }"), "'y' may not be finished", "earlier step"},
      {in_op("scan i < N, j < M { z[i, j] = z[i, j + 1] ?? 0 }"), later, "'j - 1'"},
      {in_op("scan i < N { y[i] = y[i] + 1 }"), same, "after the statement that writes it"},
      {in_op("scan i < N { y[i] = sum(y[i - j] ?? 0 for j < 3) }"), same, "'i - 1'"},
      {in_op("scan i < N { y[i] += 1; u += y[i]; y[i] += 1 }"), same, "after the statement"},
      {in_op("scan i < N { if s > 0 { y[i] = 1 } else { u += y[i] } }"), same,
       "after the statement"},
      {in_op("scan i < N { for j < M { z[i, j] = 1; u += z[i, 0] } }"), "for another value of 'j'",
       "index every access with 'j'"},
      {in_op("for j < M { scan i < N { z[i, j] = z[i - 1, j - 1] ?? 0 } }"),
       "for another value of 'j'", "make the loop a scan"},
      {in_op("scan i < N { u += u * x[i] }"), "'i' is not an index of each write", "a 'var'"},
      {in_op("scan i < N { y[k[i]] += y[i - 1] ?? 0 }"), "'i' is not an index of each write",
       "write it at 'i'"},
      {in_op("scan i < N { y[i] += y[i - 1] ?? 0 }\ny[0] += 1"),
       "'y' is read before it is complete: line 3 writes it", "write 'scan' in place of 'for'"},
      {in_op("var v = 1\nfor i < N { y[i] = y[i - 1] ?? 0 }"), "'y' is read before it is complete",
       "write 'scan' in place of 'for'"},
      {in_op(concat("scan i < N {\n", repeated("y[i] += y[i - 1] ?? 0\n", 1025), '}')),
       "more than 1048576 pairs of a read and a write of 'y'", "as a loop"},
  });
}

TEST_CASE("an axis whose length comes from data can only be time") {
  const char* message = "a size can depend only on sizes and attributes, and 'k[0]' does not";
  check_refusals({
      {in_op("acc h[k[0]]; for i < N { h[i] += 1 }"), message, "the largest size"},
      {in_op("acc h[k[0]]; scan i < N { h[k[i]] += 1 }"), message, "the largest size"},
      {in_op("acc h[k[0]]; scan i < N, j < M { h[j] += 1 }"), message, "the largest size"},
      {in_op("acc h[k[0]]; scan i < N { h[i] = 1 }; scan i < N { u += h[0] }"), message, "largest"},
      {in_op("acc h[N, k[0]]; scan i < N { h[0, i] = 1 }"), message, "the largest size"},
  });
}

TEST_CASE("a misplaced var or break is refused") {
  check_refusals({
      {in_op("var v = 0.0; for i < N { v += x[i] }"), "the var 'v' is assigned inside a 'for'",
       "write 'scan' for 'for'"},
      {in_op("var v = 0; scan i < N { v += x[i] }"),
       "the var 'v' is an int, and cannot be given a real", "such as 0.0"},
      {in_op("var h[i < N] = 0.0; h[0] = 1"), "is an array, which is assigned whole",
       "'h[i] = ...'"},
      {in_op("var h[i < N] = 0.0; h = 1"), "'h' takes an array with 1 axis", "a new name"},
      {in_op("var h[i < N] = 0.0; scan t < N { h[t] = 1 }"), "assigned whole", "if condition else"},
      {in_op("var v = 0.0; v[i] = 1"), "the var 'v' has one value", "'var v[i < N] = ...'"},
      {in_op("var v = true; v -= true"), "a bool cannot be subtracted from", "means 'or'"},
      {in_op("var v: real = 0"), "expected '='", "a var has the type of its value"},
      {in_op("let v = 0.0; scan i < N { v = x[i] }"), "'v' is a let", "make it a 'var'"},
      {in_op("for i < N { break }"), "'break' stands only inside a scan", "write 'scan'"},
      {in_op("scan i < N { u += g(1) }", "fn g(a) { break; return a }"), "only inside a scan",
       "write 'scan'"},
      {in_op("scan i < N { for j < M { break } }"), "'break' cannot leave a 'for'", "any("},
      {in_op("for i < N reversed { }"), "a 'for' has no order to reverse", "write 'scan'"},
  });
}

}  // namespace
}  // namespace og::test
