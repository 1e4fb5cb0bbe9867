// Optional inputs: their guards, their refusals, and the ops that leave them out.
#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/derive/without.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

constexpr const char* kAffine = R"(op affine(x[N], gain[]?, bias[N]?, keep[N]?: bool) -> y like x {
  y[i] = x[i] * (gain ?? 1) + (bias[i] ?? 0) if keep[i] ?? true else 0
})";

std::string with_optional(std::string_view body, std::string_view functions = "") {
  return concat("op f(x[N], b[N]?, g[]?, k[N]?: int) -> y[N], u[] {\n", body, "\n}\n", functions);
}

TEST_CASE("each kind of guard covers a read") {
  const Tensors given = {tensor({2}, {1, 2}), tensor({2}, {3, 4}), filled({}, 5),
                         tensor({2}, {1, 0}, DType::kI64)};
  const struct {
    const char* body;
    double present;
    double absent;
  } cases[] = {
      {"u = g ?? 7", 5, 7},
      {"u = b[2] ?? g ?? 7", 5, 7},
      {"u = b[k[0] ?? 0] ?? 7", 4, 7},
      {"u = b[0] if present(b) else 7", 3, 7},
      {"u = 7 if not present(b) else b[0]", 3, 7},
      {"u = b[1] if inside(b[1]) else 7", 4, 7},
      {"u = present(b) and b[0] > 0", 1, 0},
      {"u = not present(b) or b[0] < 0", 0, 1},
      {"u = sum(b[i] for i < N if present(b))", 7, 0},
      {"u = prod(b[i] for i < N if present(b))", 12, 1},
      {"if present(b) and present(g) { u = b[0] * g }", 15, 0},
      {"if not present(b) or not present(g) { u = 7 } else { u = b[0] * g }", 15, 7},
      {"let has = present(b); if has { u = norm(b) }", 5, 0},
      {"if present(b) and any(b[i] > 3 for i < N) { u = b[0] }", 3, 0},
      {"u = first(b) + first(x)", 4, 8},
      {"u = scalar(g)", 5, 7},
      {"var h = g ?? 1; scan i < N { if present(b) { h = h * b[i] } }; u = h", 60, 1},
      {"scan i < N { u += x[i]; if present(b) and b[i] > 0 { break } }", 1, 3},
  };
  for (const auto& [body, present, absent] : cases) {
    const std::string source =
        with_optional(body, "fn first(v[M]) = v[0] if present(v) else 7\nfn scalar(v[]) = v ?? 7");
    INFO(source);
    CHECK(run_source(source, given)[1][0] == present);
    CHECK(run_source(print(without(read_op(source), {"b", "g", "k"})), {given[0]})[1][0] == absent);
  }
}

TEST_CASE("a read that may find its input absent is refused") {
  const std::string message = "'b' is read where it may be absent";
  check_refusals({
      {with_optional("y[i] = b[i]"), message, "'b[i] ?? 0', or read it under 'if present(b)'"},
      {with_optional("u = g"), "'g' is read where", "'g ?? 0'"},
      {with_optional("y[i] = b[k[i]] ?? 0"), "'k' is read where", "'k[i] ?? 0'"},
      {with_optional("if present(g) { u = b[0] }"), message, "present(b)"},
      {with_optional("if present(b) { } else { u = b[0] }"), message, "present(b)"},
      {with_optional("if present(b) or N > 1 { u = b[0] }"), message, "present(b)"},
      {with_optional("if present(b) and N > 1 { } else { u = b[0] }"), message, "present(b)"},
      {with_optional("u = b[0] > 0 and present(b)"), message, "present(b)"},
      {with_optional("u = max(b[i] for i < N if i > 0)"), message, "present(b)"},
      {with_optional("acc on: bool; on += present(b); on += N > 1; if on { u = b[0] }"), message,
       "present(b)"},
      {with_optional("u = norm(b)"), message, "make this call under 'if present(b)'"},
      {with_optional("u = (at(b) if present(b) else 0) + at(b)", "fn at(v[M]) = v[0]"), message,
       "'v[0] ?? 0'"},
  });
  CHECK(refusal(with_optional("u += b[0] if present(b) else 0\nu += b[0] + (b[0] ?? 1)")) ==
        containing("3 | u += b[0] + (b[0] ?? 1)\n    |      ^"));
}

TEST_CASE("a signature does not depend on an optional input") {
  const auto op = [](const char* signature) { return concat("op f", signature, " { }"); };
  check_refusals({
      {op("(x[N], b[M]?) -> y[N]"), "only an optional input gives the size 'M'", "'M: int'"},
      {op("(x[N], b[N]?) -> y like b"), "cannot be like 'b'", "always given"},
      {op("(x[N], b[N]?) -> y[2]: like b"), "cannot be like 'b'", "always given"},
      {op("(b[N]?, x[N]) -> y[N]"), "format of the first real input, 'b'", "': wide'"},
      {op("(x[N], b[..., N]?) -> y[...]"), "only an optional input does", "always given"},
      {op("(x[N], b[N]?) -> y[N if present(b) else 1]"), "a size cannot depend", "larger size"},
      {op("(x[N], k[N]: int?) -> y[N]"), "right after the shape", "'k[N]?: int'"},
      {with_optional("u = present(x)"), "'x' is not an optional input", "'bias[N]?'"},
      {with_optional("u = present(b[0])"), "takes the name of an input", "'inside(b[0])'"},
  });
  const Op late = read_op(op("(b[N]?, x[N + 1]) -> y like x, z[N]: wide"));
  CHECK(run(without(late, {"b"}), {filled({3}, 0)})[1].shape() == Shape{2});
}

TEST_CASE("a requirement may test for presence") {
  const Op op = read_op(with_optional(R"(require present(b) or not present(g), "g needs b")"));
  const Tensor x = filled({1}, 0);
  CHECK_NOTHROW(run(without(op, {"k"}), {x, x, filled({}, 0)}));
  CHECK_NOTHROW(run(without(op, {"b", "g", "k"}), {x}));
  CHECK(thrown<ArgumentError>([&] {
          run(without(op, {"b", "k"}), {x, filled({}, 0)});
        }) == "f: g needs b (got present(g) = true)");
}

TEST_CASE("an input that is left out leaves no trace") {
  const Op op = read_op(kAffine);
  CHECK(print(without(op, {"keep", "bias", "gain"})) ==
        "op affine(x[N]) -> y like x {\n  y[i] = x[i]\n}\n");
  CHECK(print(without(op, {"keep", "gain"})) ==
        "op affine(x[N], bias[N]?) -> y like x {\n  y[i] = x[i] + (bias[i] ?? 0)\n}\n");
  CHECK(thrown<ArgumentError>([&] { without(op, {"x"}); }) ==
        containing("names 'x', which is not optional"));
  const Recipe recipe{kAffine, "affine", {{Derivation::Kind::kWithout, {"gain"}}}};
  CHECK(serialize(recipe) == containing("\nwithout 4:gain\n"));
  CHECK(print(build(parse_recipe(serialize(recipe)))) == print(without(op, {"gain"})));
}

TEST_CASE("a transformation needs the inputs that it names, and no others") {
  const Op op = read_op(kAffine);
  for (const Op& derived : {vjp(op, {"bias"}), jvp(op, {"bias"}), batch(op, {"bias"})}) {
    const Op printed = read_op(print(derived));
    CHECK(printed.inputs[1].optional);
    CHECK(!printed.inputs[2].optional);
  }
  const Tensors inputs = {random_tensor({3}, 1), random_tensor({}, 2), random_tensor({3}, 3),
                          tensor({3}, {1, 0, 1}, DType::kBool)};
  CHECK(gradient_error(op, inputs) == "");
}

TEST_CASE("a long part that is printed as a fn keeps its test of an optional scalar") {
  const std::string source =
      with_optional(concat("u = 0 if N > 5 else (g ?? 2)", repeated(" + x[0] * x[1]", 40)));
  const std::string printed = print(read_op(source));
  CHECK(printed == containing("fn shared_part("));
  CHECK(run(without(read_op(printed), {"b", "g", "k"}), {tensor({2}, {1, 2})})[1][0] == 82);
}

}  // namespace
}  // namespace og::test
