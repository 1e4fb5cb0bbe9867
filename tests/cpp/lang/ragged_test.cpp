// `max=`, `min=`, `index` and `offsets`: what is accepted, and how it prints.
#include "jit/derive/vjp.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/graphs.h"

namespace og::test {
namespace {

std::string over_segments(std::string_view kind, std::string_view body) {
  return concat("op f(x[E, H], start[S + 1]: ", kind, ") -> p like x {\nfor s < S, h < H {\n", body,
                "\n} }");
}

TEST_CASE("'=' may write each position of a segment between declared offsets") {
  constexpr const char* kWrite = "for start[s] <= e < start[s + 1] { p[e, h] = x[e, h] }";
  CHECK(refusal(over_segments("offsets of E", kWrite)) == "accepted");
  CHECK(refusal(over_segments(
            "offsets of E",
            "let a = start[s]; let b = start[1 + s]; for a <= e < b { p[e, h] = 1 }")) ==
        "accepted");
  check_refusals({
      {over_segments("index", kWrite), "several values of 's' may write", "+="},
      {over_segments("offsets of E", "for start[s] <= e <= start[s + 1] { p[e, h] = 1 }"),
       "several values of 's'", "+="},
      {over_segments("offsets of E", "for start[0] <= e < start[1] { p[e, h] = 1 }"),
       "several values of 's'", "+="},
      {over_segments("offsets of E", "for start[s] <= e < start[s + 1] { p[e, 0] = 1 }"),
       "several values of 'h'", "+="},
  });
}

TEST_CASE("mistakes with extremes and offsets get a hint") {
  check_refusals({
      {in_op("y[0] max= 1\ny[1] += 1"), "'y' takes one kind of write, and line 2 uses 'max='",
       "an 'acc' of its own"},
      {in_op("y[0] max= 1\ny[1] min= 1"), "one kind of write", "an 'acc' of its own"},
      {in_op("b[0] max= true"), "'max=' takes reals or ints", "'+=' means 'or'"},
      {in_op("y[i] min= x[i]"), "unknown name 'i'", "'for i < N { y[i] min= ... }'"},
      {in_op("c[0] max= 0.5"), "a value for 'c'", "int("},
      {"op f(s[]: offsets of 3) -> y[] {}", "offsets need an axis", "offsets of E"},
      {"op f(s[N]: offsets) -> y[] {}", "expected 'of'", "offsets of E"},
      {"op f(s[N]: offsets of E) -> y[] {}", "nothing gives the size 'E' a value", "attribute"},
  });
}

TEST_CASE("the new words are still names") {
  const Tensors outputs =
      run_source(R"(op f(index[offsets]: index, of[offsets]) -> max[], scan[], break[] {
    var min = 9.0
    scan i < offsets { min min= of[index[i]] }
    for i < offsets { max max= of[i]; scan min= of[i] }
    break max= min
  })",
                 {tensor({2}, {1, 1}, DType::kI64), tensor({2}, {-4, -3})});
  CHECK(outputs[0][0] == -3);
  CHECK(outputs[1][0] == -4);
  CHECK(outputs[2][0] == -3);
}

TEST_CASE("the derivatives of extremes and of segments print as source, to second order") {
  const Op scatter = read_op(kScatterMax);
  CHECK(gradient_error(scatter,
                       {random_tensor({9, 2}, 1), random_tensor({9}, 2, DType::kI64, 0, 3)}) == "");
  CHECK(print(read_op(print(vjp(scatter, {"x"})))) == containing("to[E]: index"));
  CHECK(print(read_op(print(vjp(segment_op(kSegmentSoftmax, true), {"s"})))) ==
        containing("start[N + 1]: offsets of E"));
}

}  // namespace
}  // namespace og::test
