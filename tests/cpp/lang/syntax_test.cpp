#include "tests/cpp/lang/source.h"

namespace og::test {
namespace {

TEST_CASE("an error shows the line, a caret and a hint") {
  CHECK(refusal("op f(x[N]; eps = 1.0) -> y[N] {\n  y[i] = x[i] + epsi\n}") ==
        "unknown name 'epsi'\n"
        "  2 |   y[i] = x[i] + epsi\n"
        "    |                 ^\n"
        "  hint: did you mean 'eps'?");
}

TEST_CASE("a column counts code points") {
  int line = 0;
  int column = 0;
  try {
    read_op("# é\r\nop f(α[], β[]) -> y[] { y = α * β * γ }");
  } catch (const SourceError& error) {
    line = error.line;
    column = error.column;
  }
  CHECK(line == 2);
  CHECK(column == 37);
}

TEST_CASE("a long line is shown around the caret") {
  const std::string text =
      refusal(in_op(concat("u += ", repeated("s + ", 100), "oops", repeated(" + s", 100))));
  CHECK(text.size() < 400);
  CHECK(text.find("s + oops + s") != std::string::npos);
}

TEST_CASE("where a newline does not end a statement") {
  for (const char* body :
       {"u = s +\n s", "u =\n s", "u +=\n\n # why\n s", "u = (s\n + s)", "u = m[0,\n 0\n]",
        "u = s if\n s > 0 else\n 0", "u = s if s > 0\n else 0", "for i < N,\n j < M\n{ u += 1 }",
        "if s > 0 { u = 1 }\n\nelse\n{ u = 2 }", "if s > 0 and\n s < 1 { }", "u = x[5] ?\?\n 0",
        ";; u = 1;; "}) {
    CHECK(refusal(in_op(body)) == "accepted");
  }
  CHECK(refusal("\xEF\xBB\xBFop f(x[],)\r\n  ->\r\n y[],\r\n z[]\r\n{\r\n y = x\r\n}\r\n") ==
        "accepted");
}

TEST_CASE("words that are not reserved are free for names") {
  CHECK(refusal("op sum(cos[real], int[]; wide = 1, in = 2) -> sum sum like cos {"
                " sum[i] = cos(cos[i]) + int(int) + wide + in }") == "accepted");
}

TEST_CASE("a source with several ops needs a name") {
  const char* source = "op a() -> y[] { y = one() }\nfn one() = 1\nop b() -> y[] { }";
  CHECK(read_op(source, "b").name == "b");
  CHECK_THROWS_WITH_AS(read_op(source), "the source holds several ops, so name one of: a, b",
                       ArgumentError);
  CHECK_THROWS_WITH_AS(read_op(source, "c"), "the source has no op named 'c'; it has a, b",
                       ArgumentError);
}

TEST_CASE("habits from Python") {
  check_refusals({
      {in_op("for i in range(N) { }"), "a range is written as a comparison", "'for i < N'"},
      {in_op("for i in range(1, N - 1) { }"), "as a comparison", "'for 1 <= i < N - 1'"},
      {in_op("u = sum(x[i] for i in x)"), "as a comparison", "'for i < N'"},
      {in_op("for i < N:\n u += 1"), "expected '{', found ':'", "in braces"},
      {"def f(x):\n  return x", "expected 'op' or 'fn', found 'def'", "op name(x[N])"},
      {"import numpy as np", "expected a path in quotes", "what is built in needs none"},
      {in_op("if s > 0 { } elif s < 0 { }"), "found 'elif'", "'else if'"},
      {in_op("if s > 0 { }\nelif s < 0 { }"), "found 'elif'", "'else if'"},
      {in_op("while s > 0 { }"), "found 'while'", "'scan k < most { ... }'"},
      {in_op("for i < N { continue }"), "found 'continue'", "under 'if condition"},
      {in_op("assert N > 0"), "found 'assert'", "require condition"},
      {in_op("b[i] = True"), "unknown name 'True'", "'true'"},
      {in_op("u = np.exp(s)"), "no modules or methods", "'exp'"},
      {in_op("u = math.pi"), "no modules or methods", "'pi'"},
      {in_op("u = s.abs()"), "no modules or methods", "'abs(...)'"},
      {in_op("u = x.shape[0]"), "no modules or methods", "sizes are named in the signature"},
      {in_op("u = len(x)"), "unknown function 'len'", "sizes are named"},
      {in_op("u = float(n)"), "unknown function 'float'", "'real'"},
      {in_op("u = x[-1]"), "does not count from the end", "'N - 1'"},
      {in_op("u = norm(x[1:])"), "a slice takes a whole axis", "let part["},
      {in_op("u = norm(x[:2])"), "a slice takes a whole axis", "let part["},
      {in_op("u = x[...]"), "found '...'", "only first in a shape"},
      {in_op("u = sum([x[i] for i < N])"), "found 'for'", "sum(x[i] for i < N)"},
      {in_op("u = sum(m[i, j] for i < N for j < M)"), "found 'for'", "for i < N, j < M"},
      {in_op("u = sum(x[i] if x[i] > 0 for i < N)"), "expected 'else'", "a filter comes last"},
      {in_op("u += x[i] for i < N"), "found 'for'", "reduce with"},
      {in_op("u = clamp(s, lo=0, hi=1)"), "found '='", "by position"},
      {in_op("u = x @ x"), "found '@'", "write the sum out"},
      {in_op("u *= 2"), "found '*='", "prod("},
      {in_op("t = 1"), "unknown name 't'", "'let t = ...'"},
      {in_op("\"\"\"Doc.\"\"\""), "expected a statement", "a comment starts with '#'"},
      {in_op("u = s \\\n + s"), "found '\\'", "goes on by itself"},
      {in_op("return s"), "only as the last statement of a fn", "writes to its outputs"},
  });
}

TEST_CASE("habits from C and from mathematics") {
  check_refusals({
      {in_op("if s > 0 && s < 1 { }"), "found '&&'", "'and'"},
      {in_op("if (s > 0 || s < 1) { }"), "found '||'", "'or'"},
      {in_op("if !(s > 0) { }"), "found '!'", "'not'"},
      {in_op("if s = 0 { }"), "found '='", "'=='"},
      {in_op("u = s > 0 ? s : 0"), "found '?'", "'a if condition else b'"},
      {in_op("u = m[0][1]"), "one pair of brackets", "'m[i, j]'"},
      {in_op("for (int i = 0; i < N; i++) { }"), "not three clauses", "'for i < N"},
      {in_op("for i = 0..N { }"), "expected '<' or '<='", "'lo <= i < hi'"},
      {in_op("u++"), "found '++'", "'+= 1'"},
      {in_op("float t = 1"), "does not start with a type", "'let t = ...'"},
      {in_op("const t = 1"), "found 'const'", "'let name = value'"},
      {in_op("// it's a comment"), "found '//'", "a comment starts with '#'"},
      {in_op("u = s // the scale"), "found 'scale'", "a comment starts with '#'"},
      {in_op("u = s // scale"), "unknown name 'scale'", "a comment starts with '#'"},
      {in_op("/* why */"), "found '/*'", "a comment starts with '#'"},
      {in_op("u = 1.0f"), "'1.0f' is not a number", "no suffix"},
      {in_op("u = 2s"), "'2s' is not a number", "needs its '*'"},
      {in_op("u = expf(s)"), "unknown function 'expf'", "did you mean 'exp'?"},
      {in_op("u = erfinv(s)"), "unknown function 'erfinv'", "it is not built in"},
      {in_op("u = exp10(s)"), "unknown function 'exp10'", "'10 ** x'"},
      {in_op("y[i] = cumsum(x)"), "unknown function 'cumsum'", "write a scan"},
      {in_op("u = cumsum(x[i] for i < N)"), "is not a reduction", "a running sum"},
      {in_op("u = exp(1j * s)"), "'1j' is not a number", "there are no complex numbers"},
      {in_op("u = rand()"), "unknown function 'rand'", "uniform(seed, i)"},
      {in_op("u = g(s)", "op g(a[]) -> b[] { b = a }"), "'g' is an op", "share in a 'fn'"},
      {in_op("u = roi_align(s)"), "'roi_align' is an op", "one after the other"},
      {in_op("u = pow(s, 2)"), "unknown function 'pow'", "'x ** 2'"},
      {in_op("u = s ^ 2"), "'^' is the exclusive or of ints", "'x ** 2'"},
      {in_op("u = x(0)"), "unknown function 'x'", "'x[i]'"},
      {in_op("u = eps(s + 1)"), "unknown function 'eps'", "'eps * (...)'"},
      {in_op("u = s − 1"), "the character U+2212", "write '-'"},
      {in_op("u = s²"), "the character U+00B2", "'x ** 2'"},
  });
}

TEST_CASE("bad tokens") {
  check_refusals({
      {"op f\xFF() -> y[] { }", "not UTF-8", "save the source as UTF-8"},
      {"# \xED\xA0\x80", "not UTF-8", "UTF-8"},
      {in_op(std::string("u = \0", 5)), "it has a zero byte", "save the source as UTF-8"},
      {in_op("u = 1__0"), "is not a number", "1_000"},
      {in_op("u = 1e"), "is not a number", "1e-3"},
      {in_op("u = 0x"), "is not a number", "0xff"},
      {in_op("u = 0b12"), "is not a number", ""},
      {in_op("u = 017"), "cannot start with 0", "write 17"},
      {in_op("u = 9223372036854775808"), "does not fit in an int", "write a real"},
      {in_op("u = 1e999"), "beyond the range of a real", "inf"},
      {in_op("require N > 0, \"oops"), "never closed", "on this line"},
      {in_op(R"(require N > 0, "\q")"), "unknown escape", R"(\n)"},
  });
}

TEST_CASE("bad statements") {
  check_refusals({
      {"", "holds no op", "op name("},
      {"fn g() = 1", "holds no op", "op name("},
      {"op f() -> y[] { y = 1", "this '{' is never closed", "add its '}'"},
      {in_op("u = (s + 1\nlet t = 2"), "this '(' is never closed", "before 'let' on line 3"},
      {in_op("u = x[0)"), "expected ']', found ')'", ""},
      {in_op("u = s\n + s"), "expected a statement, found '+'", "end it with the operator"},
      {in_op("u = s if s > 0"), "expected 'else'", "both sides"},
      {in_op("lett t = 1"), "expected a statement", "did you mean 'let'?"},
      {in_op("let pi = 3"), "'pi' is a reserved word", "another name"},
      {in_op("let t: real = 3"), "expected '='", "the type of its value"},
      {in_op("acc t = 0"), "starts at zero", "'t += ...'"},
      {in_op("acc t: float"), "expected a type", "'real'"},
      {in_op("for N > i { }"), "expected '<' or '<='", "'i < N'"},
      {in_op("for i + 1 < N { }"), "the name of a loop variable", "'i < N'"},
      {in_op("require N > 0"), "expected ','", "require condition"},
      {in_op("if n > 0 { require N > 0, \"no\" }"), "only at the top level", "move it there"},
      {in_op("fn g() = 1"), "expected a statement", "do not nest"},
      {in_op("", "fn g(a) { let t = a }"), "expected 'return'", "ends with 'return value'"},
      {in_op("", "fn g(a) { return a; let t = a }"), "expected '}'", "the last statement"},
      {in_op("", "fn g(a) { if a > 0 { return 1 }; return 0 }"), "only as the last",
       "a if condition"},
      {in_op("", "fn g(a: real) = a"), "found ':'", "the type of its argument"},
      {in_op("", "fn g(a[...]) = a"), "cannot map over '...'", "leave it out"},
      {in_op("", "fn unused(a) = a +* 2"), "expected a value", ""},
      {in_op("", "fn g() = 1\nfn g() = 2"), "fn 'g' is already defined on line 4", "another name"},
      {in_op("", "op f() -> y[] { }"), "op 'f' is already defined on line 1", "another name"},
  });
}

TEST_CASE("no text overflows the stack") {
  constexpr int kMany = 5000;
  for (const std::string& body :
       {"u = " + repeated("(", kMany), "u = " + repeated("-", kMany) + "s",
        "u = s" + repeated(" + s", kMany), "u = s" + repeated(" ** s", kMany),
        "u = " + repeated("s if true else ", kMany), "u = " + repeated("exp(", kMany),
        "u = " + repeated("sum(s for i < ", kMany), "if s" + repeated(" < s", kMany) + " { }",
        repeated("for i < N {", kMany), repeated("if true { } else ", kMany)}) {
    check_refusals({{in_op(body), "nested more than", "name its parts with 'let'"}});
  }
  std::string ranges = "i < 1";
  std::string calls = "fn g0(a) = a\n";
  for (int level = 1; level < kMany; ++level) {
    ranges += concat(", i", level, " < 1");
    calls += concat("fn g", level, "(a) = g", level - 1, "(a)\n");
  }
  check_refusals({{in_op("for " + ranges + " { }"), "nested more than", ""},
                  {in_op("u = max(s for " + ranges + ")"), "nested more than", ""},
                  {in_op(concat("u = g", kMany - 1, "(s)"), calls), "nested more than", ""}});
}

TEST_CASE("inlining cannot explode") {
  std::string wide = "fn g0(a) { let t = a * a; return t }\n";
  std::string deep = "fn g0(a) = sin(a)\n";
  for (int level = 1; level <= 40; ++level) {
    wide += concat("fn g", level, "(a) = g", level - 1, "(a) + g", level - 1, "(a)\n");
    deep += concat("fn g", level, "(a) = g", level - 1, "(g", level - 1, "(a))\n");
  }
  check_refusals({{in_op("u = g40(s)", wide), "once its fns are inlined", "reuse it"},
                  {in_op("u = g40(s)", deep), "nested more than", "use a loop"}});
}

TEST_CASE("every prefix of a source is accepted or refused with a position") {
  const std::string source = in_op(
      "require n > 0, \"a \\\"b\\\"\"\nlet v[i < N] = g(m[i, :], 1e-3) ?\? 0\nacc h[2]: int\n"
      "for -n <= é < 0x1f { if mode != 'a' { u -= max(s for j < M if j > 0) } else { } }",
      "fn g(r[M], t) { return r[0] ** -t }");
  for (std::size_t length = 0; length <= source.size(); ++length) {
    // A copy of exactly that length, so that a sanitizer sees a read past its end.
    const std::vector<char> prefix(source.begin(),
                                   source.begin() + static_cast<std::ptrdiff_t>(length));
    CHECK(refusal({prefix.data(), prefix.size()}).find("^\n  hint: ") != std::string::npos);
  }
}

}  // namespace
}  // namespace og::test
