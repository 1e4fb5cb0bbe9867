#include <algorithm>

#include "jit/ir/statements.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

std::string with_signature(std::string_view signature) { return concat("op f", signature, " { }"); }

TEST_CASE("bad signatures") {
  check_refusals({
      {with_signature("(x) -> y[]"), "expected '['", "'x[]'"},
      {with_signature("(x[N], eps = 1.0) -> y[]"), "expected '['", "attributes come after a ';'"},
      {with_signature("(; x[N]) -> y[]"), "found '['", "inputs come before the ';'"},
      {with_signature("(x[N][M]) -> y[]"), "one pair of brackets", "'x[N, M]'"},
      {with_signature("(x[N, ...]) -> y[]"), "found '...'", "only first in a shape"},
      {with_signature("(x[N]: wide) -> y[]"), "expected a type", "real, int, bool, index or"},
      {with_signature("(x[N])"), "expected '->'", "-> outputs"},
      {with_signature("(x[N]) -> (y[], z[])"), "expected a name", "no brackets"},
      {with_signature("(x[N], x[N]) -> y[]"), "'x' is already declared, as an input",
       "another name"},
      {with_signature("(x[N]) -> N[]"), "'N' is already declared, as a size", "another name"},
      {with_signature("(x[2 * N]) -> y[]"), "nothing gives the size 'N' a value", "stand alone"},
      {with_signature("(x[N]) -> y[M]"), "nothing gives the size 'M' a value", "'M: int'"},
      {with_signature("(x[N]) -> y[N / 2]"), "a size must be an int", "'//'"},
      {with_signature("(x[N]; r = 0.5) -> y[int(N * r)]"), "real attribute 'r' cannot set a size",
       "int attribute"},
      {with_signature("(k[]: int) -> y[k]"), "only on sizes and attributes", "the largest size"},
      {with_signature("(x[N]) -> y[...]"), "no input does", "'...'"},
      {with_signature("(data[N]) -> y like date"), "'date' is not an input",
       "did you mean 'data'?"},
      {with_signature("(x[N]) -> y like x: int"), "expected 'wide'", "give it a shape"},
      {with_signature("(k[N]: int) -> y[N]: like k"), "'k' is not real", "'y[N]: int'"},
      {with_signature("(; n) -> y[]"), "expected ':' or '='", "size: int"},
      {with_signature("(; n: int = 0.5) -> y[]"), "must be a literal int", "plain value"},
      {with_signature("(; r = 1 / 3) -> y[]"), "must be a literal real", "plain value"},
      {with_signature(R"((; mode = "a") -> y[])"), "must list its options",
       R"(mode: "a" | "other")"},
      {with_signature(R"((; mode: "a" | "a") -> y[])"), "listed twice", "delete one"},
      {with_signature(R"((; mode: "a" | "b" = "c") -> y[])"), "is not an option", R"("a", "b")"},
      {with_signature(R"((; mode: "a" | "b" = 0) -> y[])"), "one of its options", "in quotes"},
  });
}

TEST_CASE("a signature lowers to its parts") {
  const Op op =
      read_op(R"(op f(x[..., 2 * L], start[L + 1]: int; gain: real = 2, on = true, size: int,
                                mode: "a" | "b" = "b")
                           -> y like x, g sum like x, h[..., size]: like x, w[L]: wide, k like start { })");
  CHECK(op.inputs[0].mapped);
  CHECK(op.inputs[1].type == Type::kInt);
  CHECK(op.attributes[0].fallback == Scalar(2.0));
  CHECK(op.attributes[1].type == Type::kBool);
  CHECK(!op.attributes[2].fallback);
  CHECK(op.attributes[3].fallback == Scalar(std::int64_t{1}));
  CHECK(op.outputs[0].form == Output::Form::kLike);
  CHECK(op.outputs[0].shape == op.inputs[0].shape);
  CHECK(op.outputs[1].form == Output::Form::kSumLike);
  CHECK(op.outputs[2].form == Output::Form::kMapped);
  CHECK(op.outputs[2].like == "x");
  CHECK(op.outputs[3].wide);
  CHECK(op.outputs[4].type == Type::kInt);
}

TEST_CASE("bad names") {
  check_refusals({
      {in_op("u = x[i]"), "unknown name 'i'", "loop over it"},
      {in_op("u = Eps"), "unknown name 'Eps'", "did you mean 'eps'?"},
      {in_op("u = sqtr(s)"), "unknown function 'sqtr'", "did you mean 'sqrt'?"},
      {in_op("u = gelu(s)"), "unknown function 'gelu'", ""},
      {in_op("if s > 0 { let t = 1 }\nu = t"), "unknown name 't'", "line 2 ends with its block"},
      {in_op("let t = 1\nlet t = 2"), "already declared, as a let on line 2", "another name"},
      {in_op("for i < N { for i < M { } }"), "as a loop variable", "another name"},
      {in_op("let t = 1\nt = 2"), "'t' is a let, so it cannot be written", "'acc t'"},
      {in_op("let v[i < N] = 1\nv[0] += 2"), "'v' is a let", "'acc v'"},
      {in_op("x[0] = 1"), "'x' is an input, so it cannot be written",
       "only outputs and accumulators"},
      {in_op("for i < N { i += 1 }"), "is a loop variable", "only outputs"},
      {in_op("z[i, j] += m[i, j]"), "unknown name 'i'", "'for i < N, j < M { z[i, j] += ... }'"},
      {in_op("y = x"), "'y[N]' takes 1 index, not 0", "an index for each axis"},
      {in_op("u = m[0]"), "'m[N, M]' takes 2 indices, not 1", "an index for each axis"},
      {in_op("u = s[0]"), "'s[]' takes 0 indices, not 1", "leading '...'"},
      {in_op("u = eps[0]"), "an attribute with one value", "without indices"},
  });
}

TEST_CASE("bad types") {
  check_refusals({
      {in_op("u = x[s]"), "an index must be an int, but 's' is a real", "'int(s)'"},
      {in_op("u = x[floor(s)]"), "an index must be an int", "'int(floor(s))'"},
      {in_op("u = x[N / 2]"), "an index must be an int", "'//' divides ints"},
      {in_op("u = x[2 ** n]"), "an index must be an int", "'1 << n'"},
      {in_op("for i < s { }"), "a bound of a range must be an int", "'int(s)'"},
      {in_op("if n { }"), "a condition must be a bool, but 'n' is an int", "'n != 0'"},
      {in_op("if (n > 0) & (N > 0) { }"), "a condition must be a bool", "'and'"},
      {in_op("b[i] = n and true"), "an operand of 'and' must be a bool", "'n != 0'"},
      {in_op("b[i] = not s"), "an operand of 'not' must be a bool", "'s != 0'"},
      {in_op("c[i] = s << 1"), "an operand of '<<' must be an int", "'int(s)'"},
      {in_op("c[i] = x[i]"), "a value for 'c' must be an int", "'int(x[i])'"},
      {in_op("b[0] -= true"), "cannot be subtracted from", "means 'or'"},
      {in_op("u = mode + 1"), "'mode' is a choice", R"(one of "a", "b")"},
      {in_op(R"(if mode == "c" { })"), R"("c" is not an option of 'mode')", R"("a", "b")"},
      {in_op(R"(if n == "a" { })"), "a string is not a value", "an option of a choice"},
      {in_op("u = x[:]"), "a slice is an array, where one value", "write an index"},
      {in_op("u = (s + 1) ?\? 0"), "is not an element of a tensor", "test a read"},
      {in_op("b[0] = inside(exp(s))"), "is not an element of a tensor", "test a read"},
      {in_op("for i < N { acc h[i] }"), "only on sizes and attributes", "the largest size"},
      {in_op("let v[i < k[0]] = 1"), "only on sizes and attributes", "the largest size"},
      {in_op("let v[1 <= i < N] = 1"), "the range of an array", "starts at 0"},
      {in_op("require s > 0, \"no\""), "only sizes and attributes", "guard data with 'if'"},
  });
}

TEST_CASE("bad calls") {
  check_refusals({
      {in_op("u = exp(s, s)"), "'exp' takes 1 argument, not 2", "'exp(a)'"},
      {in_op("u = clamp(s, 0)"), "'clamp' takes 3 arguments, not 2", "'clamp(x, lo, hi)'"},
      {in_op("u = max(x)"), "'max' takes 2 arguments, not 1", "'max(x[i] for i < N)'"},
      {in_op("u = sum(x)"), "'sum' needs a range", "'sum(x[i] for i < N)'"},
      {in_op("u = mean(x[i] for i < N)"), "'mean' is not a reduction", "/ N"},
      {in_op("u = norm(x[i] for i < N)"), "'norm' is not a reduction", "let v[i < N]"},
      {in_op("u = argmax(m[i, j] for i < N, j < M)"), "takes one range", "k // M"},
      {in_op("u = any(x[i] for i < N)"), "a term of 'any' must be a bool", "!= 0"},
      {in_op("u = sum(1 for i < N if k[i])"), "a filter must be a bool", "!= 0"},
      {in_op("u = norm(m)"), "takes an array with 1 axis here, but 'm' has 2", "a slice"},
      {in_op("u = norm(s - s)"), "expected an array", "let v[i < N]"},
      {in_op("u = norm(x - x)"), "takes 1 index, not 0", "arithmetic is on single elements"},
      {in_op("u = g(s)", "fn g(a) = a[0]"), "a parameter with one value", "'a[N]'"},
      {in_op("u = g(s)", "fn g(a) = a + eps"), "unknown name 'eps'", "sees only its parameters"},
      {in_op("u = g(y)", "fn g(v[L]) { v[0] += 1; return 0 }"), "'v' is a parameter",
       "only outputs"},
      {in_op("acc h[2]\nu = g(h)", "fn g(v[3]) = v[0]"),
       "axis 0 of 'v' in fn 'g' must be 3, but is 2", "that size"},
      {in_op("", "fn g(a) = g(a)"), "fn 'g' calls itself: g -> g", "cannot recurse"},
      {in_op("", "fn g(a) = h(a)\nfn h(a) = 1 + g(a)"), "calls itself: g -> h -> g", "use a loop"},
  });
}

TEST_CASE("an error inside a fn says where it was called") {
  CHECK(refusal(in_op("u = outer(x, s)",
                      "fn outer(v[L], a) = inner(v, a)\nfn inner(w[L], at) = w[at]")) ==
        "an index must be an int, but 'at' is a real\n"
        "  5 | fn inner(w[L], at) = w[at]\n"
        "    |                        ^\n"
        "  hint: convert it: 'int(at)' rounds toward zero\n"
        "  note: in fn 'inner', called on line 4\n"
        "  note: in fn 'outer', called on line 2");
}

TEST_CASE("an error inside a built-in stands at its call") {
  const std::string text = refusal(in_op("u = lerp(mode, 0, 1)"));
  CHECK(text.find("  2 | u = lerp(mode, 0, 1)\n    |     ^\n") != std::string::npos);
  CHECK(text.ends_with("note: in the built-in 'lerp'"));
}

TEST_CASE("statements keep the user's lines") {
  std::vector<int> lines;
  visit_statements(
      read_op(in_op("u = 1 +\n norm(x)\ny[0] = g(s)", "fn g(a) {\n let t = a\n return t }")).body,
      [&](const Stmt& stmt) { lines.push_back(stmt.line); });
  CHECK(lines == std::vector{3, 3, 3, 2, 7, 4});
}

TEST_CASE("write, then read") {
  for (const char* body :
       {"u += 1; y[i] = u", "for i < N { acc t; for j < M { t += m[i, j] }; y[i] = t }",
        "acc t; u = t", "if inside(y[n]) { y[n] += 1 }", "y[i] = x[i]; u = norm(y)"}) {
    CHECK(refusal(in_op(body)) == "accepted");
  }
  for (const char* body :
       {"u += u", "let t = u; u += 1", "for i < N { y[i] += 1; u += y[i] }",
        "for 1 <= i < N { y[i] = y[i - 1] + x[i] }", "if s > 0 { u += 1 } else { y[0] += u }",
        "for i < c[0] { c[1] += 1 }", "u = norm(y); y[0] += 1", "acc t; t += 1; u = t; t += 1"}) {
    check_refusals({{in_op(body), "is read before it is complete: line 2 writes it",
                     "after the whole statement"}});
  }
}

/// Whether the compiler may rely on each write being the only one of its element.
bool all_sole(const Op& op) {
  bool sole = true;
  visit_statements(op.body, [&](const Stmt& stmt) {
    if (const auto* write = std::get_if<Write>(&stmt.node)) sole = sole && write->sole;
  });
  return sole;
}

TEST_CASE("'=' where nothing else writes the element") {
  for (const char* body :
       {"z[i, j] = 1",
        "z[i, i] = 1",
        "y[k[0]] = 1",
        "for i < N { y[N - 1 - i] = 1 }",
        "for l < n, f < M { y[l * M + f] = 1 }",
        "for l < n, f < 1 { y[l + f] = 1 }",
        "for a < n, d < 3, f < M { let at = (a * 3 + d) * M + f; y[at] = 1 }",
        "for l < n, -n <= d <= n { y[l * (2 * n + 1) + d + n] = 1 }",
        "for i < N, j < k[i] { z[i, j + k[i]] = 1 }",
        "for i < N, j < M { z[i + j, j] = 1 }",
        "for i < n { y[2 * i] = 1; y[2 * i + 1] = 2 }",
        "z[i, 0] = 1; z[i, 1] = 2",
        "for l < n, f < M { y[2 * (l * M + f)] = 1; y[2 * (l * M + f) + 1] = 2 }",
        "for i < n { y[i] = 1 }; for j < M { y[n + j] = 2 }",
        "y[0] = 1; for 1 <= i < N { y[i] = 2 }",
        "for i < N { if x[i] > 0 { y[i] = 1 } else if x[i] < 0 { y[i] = 2 } else { y[i] = 3 } }",
        "for i < N { if i < N - n { y[i + n] = 1 } else { y[i + n - N] = 2 } }",
        "for i < N - 1 { if i >= n { y[i + 1] = 1 } else { y[i] = 2 } }",
        "if s > 0 { y[i] = 1 } else { y[0] = 2 }",
        "for i < N { acc t; t = x[i]; y[i] = t }"}) {
    INFO(body);
    CHECK(all_sole(read_op(in_op(body))));
  }
}

TEST_CASE("'=' in two branches that may meet from different iterations") {
  for (const char* body :
       {"for i < n { if x[i] > 0 { y[i] = 1 } else { y[i + 1] = 2 } }",
        "for i < n, j < 2 { if x[i] > 0 { y[2 * i + j] = 1 } else { y[2 * i + 2 - j] = 2 } }",
        "for i < n, j < 2 { if x[j] > 0 { y[2 * i + j] = 1 } else { y[2 * i + 1 - j] = 2 } }",
        "for i < N { if i < n { y[i + 1] = 1 } else { y[i] = 2 } }",
        "for i < n, j < n { if i <= j { z[i, j] = 1 } else { z[j, i] = 2 } }"}) {
    check_refusals({{in_op(body), "in another iteration line 2 may also write", "+= ...'"}});
    // A saved op was accepted once, and added them.
    CHECK(!all_sole(read_op(in_op(body), {}, Origin::kRecipe)));
  }
}

TEST_CASE("'=' in two branches that fill the same row in different orders") {
  for (const char* body :
       {"for i < n, j < M { if x[i] > 0 { y[i * M + j] = 1 } else { y[i * M + M - 1 - j] = 2 } }",
        "for i < n, j < 2 { if x[i] > 0 { y[2 * i + j] = 1 } else { y[2 * i + 1 - j] = 2 } }",
        "for i < n { if x[i] > 0 { for j < M { y[i * M + j] = 1 } } else { for l < M { y[i * M + "
        "l] = 2 } } }"}) {
    INFO(body);
    CHECK(all_sole(read_op(in_op(body))));
  }
}

TEST_CASE("'=' where something else may write the element") {
  check_refusals({
      {in_op("for i < N { u = x[i] }"), "several values of 'i' may write 'u'", "'u += ...'"},
      {in_op("for j < M { y[i] = m[i, j] }"), "several values of 'j'",
       "'for i < N { y[i] += ... }'"},
      {in_op("for i < N { y[k[i]] = 1 }"), "several values of 'i'", "'y[k[i]] += ...'"},
      {in_op("for i < N { y[i // 2] = 1 }"), "several values of 'i'", "+="},
      {in_op("for i < N { y[i * n] = 1 }"), "several values of 'i'", "+="},
      {in_op("for i < N { y[i - i] = 1 }"), "several values of 'i'", "+="},
      {in_op("for i < N { y[i * i] = 1 }"), "several values of 'i'", "+="},
      {in_op("for i < N, j < M { y[i + j] = 1 }"), "several values", "+="},
      {in_op("for i < N, j < 3 { y[2 * i + j] = 1 }"), "several values", "+="},
      {in_op("for i < N { let t = sum(1 for j < i); y[i - t] = 1 }"), "several values", "+="},
      {in_op("y[i] = 1\ny[0] += 1"), "line 3 may also write 'y[i]'", "'for i < N { y[i] += ... }'"},
      {in_op("y[0] = 1\ny[n] = 1"), "line 3 may also write 'y[0]'", "+="},
      {in_op("for i < n { y[i] = 1; y[i + 1] = 2 }"), "may also write", "+="},
      {in_op("for i < n { y[2 * i] = 1; y[2 * i + 2] = 2 }"), "may also write", "+="},
      {in_op("if s > 0 { u = 1 }; if s < 0 { u = 2 }"), "may also write", "+="},
  });
}

std::string random_assignments(Dice& dice) {
  const auto index = [&] {
    std::string sum = concat(60 + dice.between(0, 2));
    for (const char* term : {"i", "j", "1"}) {
      sum += concat(" + ", term, " * ",
                    dice.pick({"0", "0", "1", "1", "-1", "2", "3", "N", "-N", "2 * N", "i"}));
    }
    return sum;
  };
  const std::string row = index();
  const std::string first = concat("y[", row, ", ", dice.pick({"0", "i", "j"}), "] = 1");
  const std::string second =
      concat("y[", dice.chance(0.3) ? row : index(), ", ", dice.pick({"0", "i", "j"}), "] = 1");
  return concat("op f(; N: int) -> y[120, 8] { for i < ", dice.pick({"2", "3", "N"}), ", ",
                dice.pick({"j < 1", "j < 2", "j < N", "j <= i", "i <= j < i + 2"}), " {\n",
                dice.pick({first, concat(first, "\n", second),
                           concat("if i == j { ", first, " } else { ", second, " }")}),
                "\n} }");
}

TEST_CASE("a write that is marked sole never meets another") {
  Dice dice(3);
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string source = random_assignments(dice);
    if (refusal(source) != "accepted") continue;
    Op op = read_op(source);
    if (!all_sole(op)) continue;
    // Unmarked, the writes add, and so count themselves.
    visit_statements(op.body, [](Stmt& stmt) {
      if (auto* write = std::get_if<Write>(&stmt.node)) write->sole = false;
    });
    ++accepted;
    INFO(source);
    for (int size = 0; size <= 4; ++size) {
      CHECK(std::ranges::max(run(op, {}, {.attributes = {{"N", size}}})[0].values()) <= 1);
    }
  }
  CHECK(accepted > 200);
}

}  // namespace
}  // namespace og::test
