// What a derived op takes, reads and returns, and which requests are refused.
#include <doctest/doctest.h>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/ir/signature.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

std::string outline(const Op& op) {
  return concat(op.name, '(', join(op.inputs, ", ", &Input::name), ") -> ",
                join(op.outputs, ", ", &Output::name));
}

std::string names_read(const Op& op) {
  const std::vector<bool> is_read = inputs_read(op);
  std::vector<std::string> names;
  for (std::size_t at = 0; at < op.inputs.size(); ++at) {
    if (is_read[at]) names.push_back(op.inputs[at].name);
  }
  return join(names, ", ");
}

std::string formats(const Tensors& tensors) {
  return join(tensors, " ", [](const Tensor& tensor) { return name_of(tensor.dtype()); });
}

Op mixed() {
  return read_op(R"(op f(x[N], k[]: int, w[]; gain = 2.0) -> y[N], n[]: int, u[], big[]: bool {
    require N > 1, "x is too short"
    y[i] = gain * x[i] + w
    u = x[k] * w
    n = k
    big = w > 1
  })");
}

TEST_CASE("the arguments of a derived op come in a fixed order") {
  CHECK(outline(vjp(mixed(), {"w", "x"})) == "f_vjp(x, k, w, n, big, d_y, d_u) -> d_w, d_x");
  CHECK(outline(jvp(mixed(), {"w", "x"})) == "f_jvp(x, k, w, n, big, d_w, d_x) -> d_y, d_u");
  CHECK(outline(batch(mixed(), {"k"})) == "f_batch(x, k, w) -> y, n, u, big");
}

TEST_CASE("a new name avoids the signature, and the body makes way for it") {
  const Op op = read_op("op f(x[d_y], d_x[]; d_x_ = 1) -> y[] { let d_d_x = d_x; y = d_d_x }");
  CHECK(outline(vjp(op, {"x", "d_x"})) == "f_vjp(x, d_x, d_y_) -> d_x__, d_d_x");
}

TEST_CASE("a derived op keeps the attributes and the requirements") {
  const Op op = jvp(mixed(), {"x"});
  const auto inputs = [](std::int64_t size) {
    return Tensors{filled({size}, 1),          filled({}, 0, DType::kI64),  filled({}, 1),
                   filled({}, 0, DType::kI64), filled({}, 0, DType::kBool), filled({size}, 1)};
  };
  CHECK(difference(run(op, inputs(2), {.attributes = {{"gain", 3.0}}})[0], {3, 3}) == "");
  CHECK_THROWS_WITH_AS(run(op, inputs(1)), doctest::Contains("x is too short"), ArgumentError);
}

TEST_CASE("a range error in a derived op names the user's line") {
  const Op op = read_op("op f(x[N], k[]: int) -> y[] {\n let a = 2\n y = a * sin(x[k])\n}");
  CHECK_THROWS_WITH_AS(
      run(vjp(op, {"x"}), {filled({2}, 1), filled({}, 5, DType::kI64), filled({}, 1)}),
      doctest::Contains("f_vjp, line 3: index 5"), RangeError);
}

TEST_CASE("an input whose value is not needed is not read") {
  const Op op = read_op(R"(op f(x[N], a[N], b[N]) -> y like x {
    for i < N { let wave = sin(b[i]); y[i] = a[i] * (x[i - 1] ?? 0) + wave }
  })");
  CHECK(names_read(vjp(op, {"x"})) == "a, d_y");
  CHECK(names_read(vjp(op, {"b"})) == "b, d_y");
  CHECK(names_read(jvp(op, {"a"})) == "x, d_a");
}

TEST_CASE("an op that does not depend on an input has a gradient of zeros") {
  const Op op = read_op("op f(x[N]) -> k[]: int { k = argmax(x[i] for i < N) }");
  CHECK(difference(gradients(op, {filled({2}, 1)})[0], {0, 0}) == "");
}

TEST_CASE("a stored index is read back, not searched for again") {
  for (const char* body : {"let j = argmax(x[i] for i < N); y = x[j] ** 2; k = j",
                           "y = max(x[i] for i < N) ** 2; k = argmax(x[j] for j < N)",
                           "k = argmax(x[i] for i < N); y = x[k] ** 2",
                           "let j = argmax(x[i] for 1 <= i < N); k = j; y = x[j] ** 2"}) {
    INFO(std::string_view(body));
    const Op op = read_op(concat("op f(x[N]) -> y[], k[]: int {", body, "}"));
    // The op itself would give 1, so only a derivative that believes `k` uses element 2.
    const Tensor x = tensor({3}, {1, 5, 3});
    const Tensor k = filled({}, 2, DType::kI64);
    CHECK(difference(run(vjp(op, {"x"}), {x, k, filled({}, 1)})[0], {0, 0, 6}) == "");
    CHECK(difference(run(jvp(op, {"x"}), {x, k, filled({3}, 1)})[0], {6}) == "");
    const Tensors rows{tensor({1, 3}, {1, 5, 3}), filled({1}, 2, DType::kI64), filled({1}, 1)};
    CHECK(difference(run(vjp(batch(op, {"x"}), {"x"}), rows)[0], {0, 0, 6}) == "");
  }
}

TEST_CASE("an index is not read back from where it may not be") {
  const Tensor x = tensor({2, 3}, {0.1, 0.5, 0.3, 0.2, 0.4, 0.9});
  for (const char* source : {
           "op summed(x[..., N]) -> y[...], k[]: int { let j = argmax(x[i] for i < N); k = j",
           "op added(x[..., N]) -> y[...], k[...]: int {"
           "  let j = argmax(x[i] for i < N); k += j; k += 1",
           "op guarded(x[..., N]) -> y[...], k[...]: int {"
           "  let j = argmax(x[i] for i < N); if j > 1 { k = j }",
           "op circular(x[..., N]) -> y[...], k[..., N]: int {"
           "  let j = argmax(x[i] for i < N); k[j] = j",
       }) {
    CHECK(gradient_error(read_op(concat(source, "; y = x[j] ** 3 }")), {x}) == "");
  }
}

TEST_CASE("outputs keep the formats that they stand for") {
  const Op op = read_op(R"(op f(x[N], a[N]) -> first[N], follower like a, total[], w[N]: wide {
    for i < N { first[i] = x[i]; follower[i] = a[i]; total += x[i] * a[i]; w[i] = a[i] }
  })");
  const Tensor x = filled({2}, 1, DType::kF16);
  const Tensor a = filled({2}, 1, DType::kBF16);
  CHECK(formats(run(op, {x, a})) == "f16 bf16 f32 f32");
  CHECK(formats(run(jvp(op, {"a"}), {x, a, a})) == "f16 bf16 f32 f32");
  CHECK(formats(run(batch(op, {"x"}), {filled({3, 2}, 1, DType::kF16), a})) == "f16 bf16 f32 f32");
  CHECK(formats(gradients(op, {x, a})) == "f16 bf16");
}

TEST_CASE("a bad choice of inputs is refused") {
  const Op op = mixed();
  CHECK_THROWS_WITH_AS(vjp(op, {}), "vjp of f: wrt names no input; the inputs are x, k, w",
                       ArgumentError);
  CHECK_THROWS_WITH_AS(jvp(op, {"gain"}),
                       "jvp of f: wrt names 'gain', which is not an input; the inputs are x, k, w",
                       ArgumentError);
  CHECK_THROWS_WITH_AS(vjp(op, {"x", "k"}),
                       "vjp of f: wrt names 'k', which is int; only a real input has a derivative",
                       ArgumentError);
  CHECK_THROWS_WITH_AS(batch(op, {"x", "w", "x"}), "batch of f: which names 'x' twice",
                       ArgumentError);
  CHECK_THROWS_WITH_AS(jvp(read_op("op f(x[]) -> k[]: int { k = int(x) }"), {"x"}),
                       "jvp of f: the op has no real output to differentiate", ArgumentError);
  CHECK_THROWS_WITH_AS(batch(read_op("op f(x[...], a[...]) -> y sum like a { y = x }"), {"x"}),
                       "batch of f: which must name 'a', because y has its leading dimensions; "
                       "repeat a along the new axis, with a stride of 0",
                       ArgumentError);
}

}  // namespace
}  // namespace og::test
