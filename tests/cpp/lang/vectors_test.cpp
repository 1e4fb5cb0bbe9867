// Array literals, several results, constants, tuples, formats and imports.
#include <cmath>
#include <map>
#include <numbers>

#include "jit/derive/recipe.h"
#include "jit/derive/vjp.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using Files = std::map<std::string, std::string>;

Op read_among(const std::string& file, const Files& files) {
  const auto read = [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
  return read_op(files.at(file), {}, Origin::kUser, {file, read});
}

std::string refusal_among(const Files& files) {
  return thrown<SourceError>([&] { read_among("main.og", files); });
}

constexpr const char* kRotate = R"(
op rotate(p[N, 2], angle[N]) -> q like p, length[N] {
  for n < N {
    let turned, size = turn(p[n, :], angle[n])
    q[n, :] = turned
    length[n] = size
  }
}
fn rotation(a) = [[cos(a), -sin(a)], [sin(a), cos(a)]]
fn turn(v[2], a) {
  let m = rotation(a)
  let w[i < 2] = dot(m[i, :], v)
  return w, norm(w)
})";

TEST_CASE("a fn gives arrays, and several results") {
  const Tensors inputs{tensor({2, 2}, {3, 4, 1, 0}), tensor({2}, {std::numbers::pi / 2, 0.5})};
  const Tensors outputs = run_source(kRotate, inputs);
  CHECK(difference(outputs[0], {-4, 3, std::cos(0.5), std::sin(0.5)}) == "");
  CHECK(difference(outputs[1], {5, 1}) == "");
  CHECK(gradient_error(read_op(kRotate), inputs) == "");
}

TEST_CASE("an array may be indexed, chosen, stacked, unpacked and carried") {
  const Tensors outputs = run_source(R"(op f(x[3], k[]: int) -> a[3], b[], c[2, 3], d[], e[2] {
    a[:] = cross(x, [0, 0, 1])
    b = [10, 20.5, true][k]
    let rows = [x, [1, 2, 3]] if k > 0 else [[0, 0, 0], x]
    c[i, j] = rows[i, j]
    let u, v, w = x
    d = u + 10 * v + 100 * w
    var pair = [0, 1]
    scan t < 10 { pair = [pair[1], pair[0] + pair[1]] }
    e[:] += pair
  })",
                                     {tensor({3}, {4, 5, 6}), tensor({}, {1}, DType::kI64)});
  CHECK(difference(outputs[0], {5, -4, 0}) == "");
  CHECK(outputs[1][0] == 20.5);
  CHECK(difference(outputs[2], {4, 5, 6, 1, 2, 3}) == "");
  CHECK(outputs[3][0] == 654);
  CHECK(difference(outputs[4], {55, 89}) == "");
  CHECK(thrown<RangeError>([] {
          run(read_op("op f(k[]: int) -> y[] { y = [1, 2][k] }"), {tensor({}, {2}, DType::kI64)});
        }) == containing("index 2 is out of range"));
}

TEST_CASE("constants serve as sizes, defaults and tables, and a local name hides one") {
  const Tensors outputs = run_source(R"(
    op f(x[DIM]; gain = HALF) -> y[DIM + SHAPE[1]], z[] {
      for i < DIM { y[i] = gain * x[i] * SQUARES[i] }
      let HALF = 7
      z = twice(HALF) + (0xffffffffffffffff >> 3)
    }
    let DIM = 3
    let HALF, SHAPE = 0.5, [4, 1]
    let SQUARES[i < DIM] = i * i
    fn twice(a) = a / HALF)",
                                     {tensor({3}, {1, 2, 3})});
  CHECK(difference(outputs[0], {0, 1, 6, 0}) == "");
  CHECK(outputs[1][0] == 13);
}

TEST_CASE("a tuple takes one value for all its members, or one for each") {
  constexpr const char* kSource = R"(op f(x[H, W]; stride[2] = 1, gain[2]: real)
      -> y[H // stride[0], W // stride[1]], s[] {
    y[i, j] = gain[0] * x[i * stride[0], j * stride[1]] ** 2
    s = sum(stride[k] * gain[k] for k < 2) + max(total(stride) + k for k < 1)
  }
  fn total(v[K]) = sum(v[k] for k < K))";
  const Tensor x = tensor({2, 2}, {1, 2, 3, 4});
  const Tensors both = run_source(kSource, {x}, {{"stride", 2L}, {"gain", 3.0}});
  CHECK(difference(both[0], {3}) == "");
  CHECK(both[1][0] == 16);
  const Attributes each{{"stride[0]", 2L}, {"gain[0]", 1.0}, {"gain[1]", 10.0}};
  CHECK(difference(run_source(kSource, {x}, each)[0], {1, 4}) == "");
  CHECK(gradient_error(read_op(kSource), {x}, {.attributes = each}) == "");
  CHECK(print(read_op(print(vjp(read_op(kSource), {"x"})))) ==
        containing("stride[2] = [1, 1], gain[2]: real"));
  CHECK(thrown<ArgumentError>([&] {
          run_source(kSource, {x}, {{"stride[2]", 1L}});
        }) == containing("there is no attribute stride[2]"));
}

TEST_CASE("an output may fix its format, or follow the memory order of an input") {
  const Op op = read_op(
      R"(op f(x[N, C]) -> q like x: i8, h[N]: f16, t[N, 2 * C]: like x, r[2, N, C]: like x {})");
  const Call call = bind_tensors(read_op(print(op)),
                                 {random_tensor({3, 2}, 1, DType::kF32).with_strides({1, 3})});
  CHECK(call.outputs == std::vector<Layout>{{DType::kI8, {3, 2}, {1, 3}},
                                            {DType::kF16, {3}, {1}},
                                            {DType::kF32, {3, 4}, {1, 3}},
                                            {DType::kF32, {2, 3, 2}, {6, 2, 1}}});
  CHECK(run_source("op f(x[]) -> y[]: f64 { y = x / 3 }", {tensor({}, {1}, DType::kF32)})[0][0] ==
        1.0 / 3);
}

TEST_CASE("mistakes with arrays, results, tuples and updates get a hint") {
  check_refusals({
      {in_op("u = [1, 2]"), "'[1, 2]' is an array, where one value is needed", "v[i]"},
      {in_op("let v = []"), "an array needs an element", "[a, b, c]"},
      {in_op("let v = [[1, 2], [3]]"), "the rows of an array must have one shape", "'[1, 2]'"},
      {in_op("let v = [x, x]"), "needs a short shape of plain numbers", "let v[i < 2"},
      {in_op("let v = [s for i < N]"), "expected ']'", "let v[i < N]"},
      {in_op("let p, q = [1, 2, 3]"), "the length of '[1, 2, 3]' must be 2, but is 3", "that size"},
      {in_op("let p, q = s"), "there are 2 names for 1 value", "return a, b"},
      {in_op("u = two(s)", "fn two(a) = a, a"), "'two' gives 2 results, not one",
       "let a, b = two(s)"},
      {in_op("u = 1 if s > 0 else [1, 2]"), "is an array, where one value is needed", "v[i]"},
      {in_op("y[:] = 1"), "'y[:]' takes an array with 1 axis", "a new name for each index"},
      {in_op("c[:] = x"), "each element for 'c[:]' must be an int", "int("},
      {in_op("u = uniform()"), "'uniform' needs a seed", "uniform(seed, i)"},
      {in_op("u = normal(s)"), "an argument of 'normal' must be an int", "int(s)"},
      {in_op("K = 2", "let K = 1"), "'K' is a constant, so it cannot be written", "let"},
      {in_op("", "let K = 1\nlet K = 2"), "the constant 'K' is already defined on line 4",
       "another"},
      {in_op("", "let K = L\nlet L = 2"), "unknown name 'L'", ""},
      {"op f(; s[0] = 1) -> y[] {}", "a tuple has from 1 to 64 members", "input"},
      {"op f(; s[2] = [1, 2, 3]) -> y[] {}", "must be 2, but is 3", "that size"},
      {"op f(x[N]) -> y[N]: u64 {}", "expected a type", "i8, u8, i16"},
      {"op f(x[N], k[...]) -> y updates x {}", "needs its own 'x' to update", "'...'"},
      {"op f(x[N]) -> y updates z {}", "'z' is not an input", ""},
  });
}

TEST_CASE("an import brings the fns and constants of a file, which keeps its own meaning") {
  const Files files{
      {"main.og",
       "import \"lib/a.og\"\nimport \"lib/b.og\"\nfn lerp(a, b, t) = 0\n"
       "op f(x[]) -> y[] { y = mix(x) + BASE + lerp(1, 2, 3) }"},
      {"lib/a.og", "import \"./b.og\"\nfn mix(x) = lerp(BASE, 20, x)\nop ignored() -> y[] {}"},
      {"lib/b.og", "let BASE = 10"}};
  CHECK(run(read_among("main.og", files), {tensor({}, {0.5})})[0][0] == 25);

  const Recipe recipe{.source = files.at("main.og"),
                      .name = "f",
                      .imports = {files.begin(), std::prev(files.end())}};
  CHECK(parse_recipe(serialize(recipe)) == recipe);
  CHECK(run(build(recipe), {tensor({}, {0.5})})[0][0] == 25);
}

TEST_CASE("an error in an import names the files") {
  const auto with_main = [](Files files) {
    files.emplace("main.og", "import \"a.og\"\nop f(x[]) -> y[] { y = g(x) }");
    return refusal_among(files);
  };
  CHECK(with_main({}) == containing("cannot read 'a.og', which 'main.og' imports"));
  CHECK(with_main({{"a.og", "\nimport \"b.og\""}}) ==
        containing("in 'a.og': cannot read 'b.og', which 'a.og' imports\n  2 | import \"b.og\""));
  CHECK(with_main({{"a.og", "import \"b.og\""}, {"b.og", "import \"main.og\""}}) ==
        containing("in a circle: main.og -> a.og -> b.og -> main.og"));
  CHECK(with_main({{"a.og", "fn g(x) = z"}}) ==
        containing("in 'a.og': unknown name 'z'\n  1 | fn g(x) = z"));
  CHECK(with_main({{"a.og", "fn g(x) = z"}}) == containing("note: in fn 'g', called on line 2"));
  CHECK(with_main({{"a.og", "import \"b.og\"; import \"c.og\""},
                   {"b.og", "let K = 1"},
                   {"c.og", "let K = 2"}}) == containing("both 'b.og' and 'c.og' define 'K'"));
  CHECK(with_main({{"a.og", "import \"notes.txt\""}}) == containing("ends in '.og'"));
}

TEST_CASE("the comment just above an op is its own") {
  const char* source =
      "# Licence.\r\n\r\n# First.\r\n#\r\n#   Indented.\r\nop f() -> y[] {}\nop g() -> y[] {}";
  CHECK(comment_above(source, "f") == "First.\n\n  Indented.");
  CHECK(comment_above(source, "g") == "");
}

}  // namespace
}  // namespace og::test
