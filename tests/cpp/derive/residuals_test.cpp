// What is kept for a gradient. Random ops show that keeping changes no value.
#include "jit/derive/residuals.h"

#include "jit/derive/recipe.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

/// Their names, with a space after each.
std::string kept_by(std::string_view source) {
  const Op op = read_op(source);
  const Op first = keeping(op, real_input_names(op));
  std::string names;
  for (const Output& output : std::span(first.outputs).subspan(op.outputs.size()))
    names += output.name + ' ';
  return names;
}

constexpr const char* kLoss = "op f(x[N, V]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) }";

TEST_CASE("a long reduction with a small result is kept unasked") {
  CHECK(kept_by(kLoss) == "kept_largest kept_total ");
  CHECK(kept_by("op f(x[N, V]) -> y[N] { y[n] = max(x[n, v] for v < V) }") == "kept_best ");
  CHECK(kept_by(R"(op f(x[E, F], at[S + 1]: int) -> y[S, F] {
    y[s, f] = sin(sum(x[e, f] for at[s] <= e < at[s + 1]))
  })") == "kept_total ");
}

TEST_CASE("so is one over several axes, or over reductions, though the output has those axes") {
  CHECK(kept_by(R"(op f(x[C, H, W]) -> y like x {
    for c < C {
      let total = sum(x[c, i, j] for i < H, j < W)
      for i < H, j < W { y[c, i, j] = x[c, i, j] / total }
    }
  })") == "kept_total ");
  CHECK(kept_by(R"(op f(x[N, D]) -> y like x {
    for n < N {
      let z = logsumexp(dot(x[n, :], x[m, :]) for m <= n)
      for d < D { y[n, d] = x[n, d] * z }
    }
  })") == "kept_largest kept_total ");
}

TEST_CASE("nothing is kept that the gradient lacks a use for, has at hand, or that is large") {
  CHECK(kept_by("op f(x[N, V]) -> y[N] { y[n] = sum(sin(x[n, v]) for v < V) }").empty());
  CHECK(
      kept_by("op f(x[N, V]) -> y like x { y[n, v] = x[n, v] / sum(x[n, k] for k < V) }").empty());
  CHECK(kept_by(R"(op f(a[N, D], b[M, D]) -> y[N] {
    y[n] = sum(exp(sum(a[n, d] * b[m, d] for d < D)) for m < M)
  })")
            .empty());
}

TEST_CASE("nor is anything whose size may wrap round on purpose, as that of a tensor may not") {
  const auto kept_with = [](std::string_view count) {
    return kept_by(concat("op f(x[N]) -> y[] { for i < ", count,
                          " { keep let a = sin(x[i % N]); y += a * a } }"));
  };
  CHECK(kept_with("N * 3 // 2") == "kept_a ");
  CHECK(kept_with("(N << N) % 5") == "");
  CHECK(kept_with("N * 0x9e3779b97f4a7c15 & 7") == "");
}

TEST_CASE("a value that is compared with other data is not kept, even if asked") {
  CHECK(kept_by(R"(op f(x[N, V]) -> y[N] {
    for n < N {
      keep let top = max(2 * x[n, v] for v < V)
      y[n] = sum(x[n, v] ** 2 for v < V if 2 * x[n, v] == top)
    }
  })")
            .empty());
}

TEST_CASE("scores are kept if asked, though logsumexp compares their maximum with infinity") {
  const std::string kept = kept_by(R"(op f(x[N, V], w[V, V]) -> y[N] {
    for n < N {
      keep let score[k < V] = sum(x[n, v] * w[k, v] for v < V)
      y[n] = logsumexp(score[k] for k < V)
    }
  })");
  CHECK(kept == containing("kept_score "));
}

TEST_CASE("a guard from data around a logsumexp does not keep its maximum from being kept") {
  CHECK(kept_by(R"(op f(x[N, V], target[N]: int) -> y[N] {
    for n < N { if target[n] >= 0 { y[n] = logsumexp(x[n, v] for v < V) } } })") == kept_by(kLoss));
}

TEST_CASE("the residual of a short reduction is empty") {
  const Op first = keeping(read_op(kLoss), {"x"});
  CHECK(run(first, {random_tensor({3, 255}, 1)})[1].size() == 0);
  CHECK(run(first, {random_tensor({3, 256}, 1)})[1].size() == 3);
}

TEST_CASE("the gradient reads a value that the source keeps") {
  const Op op = read_op(R"(op f(x[N]) -> keep[N] {
    for 1 <= i < N { keep let z = exp(x[i]); keep[i] = sin(z) }
  })");
  const Tensor x = tensor({3}, {5, 0, 1});
  const Tensors results = run(keeping(op, {"x"}), {x});
  CHECK(difference(results[1], {1, std::exp(1.0)}) == "");
  const Tensors slopes = run(resume(op, {"x"}), {x, filled({3}, 1), tensor({2}, {2, 3})});
  CHECK(difference(slopes[0], {0, 2 * std::cos(2.0), 3 * std::cos(3.0)}) == "");
  CHECK(print(op) == containing("keep let z"));
  CHECK(gradient_error(op, {x}) == "");
}

TEST_CASE("the derivatives of a gradient that takes kept values are those of the vjp") {
  using enum Derivation::Kind;
  const Tensor x = random_tensor({2, 256}, 1);
  const Tensor seed = random_tensor({2}, 2);
  const Tensor direction = random_tensor({2, 256}, 3);
  const Tensors kept = run(keeping(read_op(kLoss), {"x"}), {x});
  for (const Derivation::Kind mode : {kVjp, kJvp}) {
    const Op plain = build({kLoss, "f", {{kVjp, {"x"}}, {mode, {"x"}}}});
    const Op resumed = build({kLoss, "f", {{kResume, {"x"}}, {mode, {"x"}}}});
    CHECK(difference(run(resumed, {x, seed, kept[1], kept[2], direction})[0],
                     run(plain, {x, seed, direction})[0]) == "");
  }
}

TEST_CASE("'keep' stands before a let of one name") {
  const auto error_in = [](const char* body) {
    return thrown<SourceError>([&] { read_op(concat("op f(x[]) -> y[] { ", body, " }")); });
  };
  CHECK(error_in("keep z = x") == containing("write 'keep let name = value'"));
  CHECK(error_in("keep let a, b = x, x") == containing("'keep' takes one name"));
}

}  // namespace
}  // namespace og::test
