// What the interpreter promises beyond what tests/cpp/backends asks of every back end.
#include "jit/lang/read.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

using enum DType;

TEST_CASE("each operation is rounded to the arithmetic, and a sum only when it is read") {
  const Op op = read_op(R"(op f(x[N]) -> stepwise[], summed[], read_back[] {
    stepwise = x[0] + x[1] + x[2]
    summed = sum(x[i] for i < N)
    read_back = sum(x[i] for i < 2) - x[0]
  })");
  const Tensors outputs = run(op, {tensor({3}, {0x1p24, 1, 1}, kF32)});
  CHECK(outputs[0][0] == 0x1p24);
  CHECK(outputs[1][0] == 0x1p24 + 2);
  CHECK(outputs[2][0] == 0);
}

TEST_CASE("an output is rounded once, from the f64 sum") {
  // Through f32 the last term would be lost, and the tie would then go down.
  const Op op = read_op("op f(x[N]) -> y[1] { for i < N { y[0] += x[i] } }");
  CHECK(run(op, {tensor({3}, {2048, 1, 0x1p-20}, kF16)})[0][0] == 2050);
}

TEST_CASE("a shared expression is evaluated once") {
  const Expr x = Expr::read("x", Type::kReal, {});
  Expr doubled = x;
  for (int level = 0; level < 200; ++level) doubled = doubled + doubled;
  Expr zero = integer(1) - integer(1);
  for (int level = 0; level < 200; ++level) zero = zero + zero;
  const Op op{.name = "f",
              .inputs = {{.name = "x"}},
              .outputs = {{.name = "y", .shape = {zero + integer(1)}}},
              .body = {{Write{"y", {zero}, doubled}}}};
  CHECK(run(op, {tensor({}, {3})})[0][0] == 0x3p200);
}

TEST_CASE("a `let` is evaluated where it stands") {
  const Op op = read_op("op f(x[N]) -> y[] {\n let unused = x[N]\n y = 1 }");
  CHECK(thrown<RangeError>([&] { run(op, {filled({2}, 0)}); }) ==
        "f, line 2: index 2 is out of range for axis 0 of x, whose size is 2");
}

TEST_CASE("positions that share an output do not each sweep it") {
  // That would be 10^10 steps.
  const Op op = read_op("op count(k[...]: int; bins = 1) -> y[bins]: int { y[k] += 1 }");
  const Tensor y = run(op, {filled({100000}, 7, kI32)}, {.attributes = {{"bins", 100000}}})[0];
  CHECK(y[7] == 100000);
  CHECK(y[8] == 0);
}

}  // namespace
}  // namespace og::test
