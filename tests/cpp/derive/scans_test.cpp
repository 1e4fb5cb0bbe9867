// What the derivatives of scans must do beyond agreeing with finite differences.
#include <cmath>

#include "jit/derive/jvp.h"
#include "jit/derive/select.h"
#include "jit/derive/triangles.h"
#include "jit/derive/vjp.h"
#include "jit/ir/print/print.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/scans.h"

namespace og::test {
namespace {

Op op_of(std::string_view body) { return read_op(concat("op f(x[N]) -> y[N] {\n", body, "\n}")); }

bool has_flags_for_state(const Op& op) {
  const std::unordered_set<std::string> states = carried_tensors(op.body);
  bool found = false;
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* acc = std::get_if<Acc>(&stmt.node);
    found |= acc != nullptr && acc->type == Type::kBool && states.contains(acc->name);
  });
  return found;
}

/// How many loops deep its deepest statement is.
int depth_of(const Block& block) {
  int deepest = 0;
  for (const Stmt& stmt : block) {
    const auto parts = parts_of(stmt);
    for (const Block* inner : parts.blocks)
      deepest = std::max(deepest, depth_of(*inner) + (parts.repeats ? 1 : 0));
  }
  return deepest;
}

TEST_CASE("a state that is always used, or is only multiplied, has no flags") {
  for (const Op& op : {read_op(kRecursiveFilter), read_op(kWarpCost), read_op(kBlend),
                       select_outputs(read_op(kBlend), {"pixel"}), read_op(kStateSpace),
                       select_outputs(read_op(kStateSpace), {"y"}), read_op(kNewtonRoot)}) {
    for (const auto derivative : {vjp, jvp}) {
      const Op derived = derivative(op, real_input_names(op));
      INFO(print(derived));
      CHECK(!has_flags_for_state(derived));
    }
  }
}

TEST_CASE("a state that goes unused puts no NaN into a derivative") {
  const Tensor x = tensor({3}, {4, 9, 0});
  // The last root is never read.
  const Op late = op_of("var v = 0.0; scan i < N { y[i] = v; v = sqrt(x[i]) }");
  CHECK(difference(gradients(late, {x})[0], {0.25, 1.0 / 6, 0}) == "");
  // The first is overwritten.
  const Op lost = op_of("var v = 0.0; scan i < N reversed { v = sqrt(x[i]) }; y[0] = v");
  CHECK(difference(gradients(lost, {x})[0], {0.25, 0, 0}) == "");
  // The first value does not move.
  const Op still = op_of("var v = 0.0; scan i < N { v = sqrt(v) + x[i]; y[i] = v }");
  CHECK(difference(run(jvp(still, {"x"}), {x, tensor({3}, {1, 0, 0})})[0],
                   {1, 0.25, 0.25 / (2 * std::sqrt(11.0))}) == "");
}

TEST_CASE("a derivative stops at the step where the op stopped") {
  const Op op = op_of("scan i < N reversed { y[i] = sqrt(x[i]); if x[i] == 4 { break } }");
  CHECK(difference(gradients(op, {tensor({4}, {-1, 0, 4, 1})})[0], {0, 0, 0.25, 0.5}) == "");
}

TEST_CASE("a state that feeds a jump in the next step keeps every bit") {
  const Op op = op_of("var v = 1.0; scan i < N { if 1 / v > 0 { y[i] = x[i] }; v = 0 * x[i] + 0 }");
  CHECK(difference(gradients(op, {filled({3}, -1)})[0], {1, 1, 1}) == "");
}

TEST_CASE("a long product has a gradient with no loop inside another") {
  const char* source = R"(op f(x[N], n[]: int) -> y[] {
    y = prod(x[i] for 1 <= i < n if x[i] != 7)
  })";
  const Op op = read_op(source);
  const Op gradient = vjp(op, {"x"});
  CHECK(depth_of(gradient.body) == 1);
  CHECK(depth_of(vjp(gradient, {"x"}).body) == 1);
  const Tensor end = filled({}, 5, DType::kI32);
  CHECK(difference(gradients(op, {tensor({6}, {9, 5, 0, 7, -2, 9}), end})[0],
                   {0, 0, -10, 0, 0, 0}) == "");
  CHECK(gradient_error(op, {tensor({6}, {9, 0, 0.5, 0, -2, 9}), end}, {}, 3) == "");
  CHECK_NOTHROW(read_op(print(vjp(gradient, {"x"}))));
}

TEST_CASE("a product over a size has any number of terms") {
  constexpr std::int64_t kTerms = 100'000;
  Tensor x = filled({kTerms}, 1);
  x.set(7, 0.0);
  x.set(kTerms - 1, 3.0);
  Tensor expected = filled({kTerms}, 0);
  expected.set(7, 3.0);
  CHECK(difference(gradients(op_of("y[0] = prod(x[i] for i < N)"), {x})[0], expected) == "");
}

TEST_CASE("a short product needs no scan") {
  CHECK(!holds_scan(vjp(op_of("y[0] = prod(x[i] for i < 3)"), {"x"}).body));
}

TEST_CASE("a triangular sum or product becomes a scan") {
  for (const std::string_view body :
       {"y[i] = sum(x[j] for j <= i)", "y[i] = x[i] * sum(sin(x[j]) for j < i if x[j] > -0.5)",
        "y[i] = sum(x[j] for i <= j < N)", "y[i] = sum(x[j] ** 2 for i + 2 < j < N - 1)",
        "for 2 <= i < N { let w = sin(x[0]); y[i] = sum(w * x[j] for 1 <= j < i - 2) }",
        "y[i] = prod(1 - x[j] for j < i) * prod(x[j] for i < j < N if j != 2)",
        "y[i] = x[i] * sum(x[j] > 0 for j < i) * any(x[j] > 0.5 for j < i)",
        "y[i] = sum(sum(x[k] for k <= j) for j <= i)"}) {
    INFO(body);
    const Op op = op_of(body);
    const Op linear = scan_triangles(op);
    INFO(print(linear));
    CHECK(depth_of(linear.body) == 1);
    CHECK(depth_of(vjp(op, {"x"}).body) == 1);
    for (const std::int64_t size : {1, 2, 7}) {
      const Tensors x = {random_tensor({size}, 3)};
      CHECK(differences(run(read_op(print(linear)), x), run(op, x)) == "");
      CHECK(gradient_error(op, x) == "");
    }
  }
}

TEST_CASE("the loops inside a triangle's become axes of its scan") {
  const Op op = read_op("op f(x[B, T, C]) -> y like x { y[b, t, c] = sum(x[b, s, c] for s <= t) }");
  const Op linear = scan_triangles(op);
  CHECK(depth_of(linear.body) == 3);
  CHECK(difference(run(linear, {tensor({1, 3, 2}, {1, 10, 2, 20, 3, 30})})[0],
                   {1, 10, 3, 30, 6, 60}) == "");
}

TEST_CASE("a triangle reads no term that it did not read before") {
  for (const char* body :
       {"y[i] = sum(x[j] * x[i] for j <= i)", "y[i] = sum(x[j + 1] for j <= i) if i < N - 1 else 0",
        "for i < N { let v = x[i]; y[i] = sum(v * x[j] for j < i) }"}) {
    CHECK(!holds_scan(scan_triangles(op_of(body)).body));
  }
  const Op never = scan_triangles(op_of("for 5 <= i < N { y[i] = sum(x[j + 1] for j <= i) }"));
  CHECK(difference(run(never, {filled({3}, 1)})[0], {0, 0, 0}) == "");
  CHECK(thrown<RangeError>([&] { run(never, {filled({6}, 1)}); }) ==
        containing("line 2: index 6 is out of range for axis 0 of x"));
}

}  // namespace
}  // namespace og::test
