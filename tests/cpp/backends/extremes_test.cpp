// `max=` and `min=`, and the type `index`, on every back end.
#include <limits>

#include "jit/derive/recipe.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/graphs.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The first of `values`, then zeros. A target of a few elements would not be scattered into.
std::vector<double> padded(std::vector<double> values, std::size_t length = 40) {
  values.resize(length);
  return values;
}

TEST_CASE("an element is the extreme of its own terms, and the first of them has the gradient") {
  const Op op = read_op(R"(op f(x[E], to[E]: index) -> high[40], low[40] {
    for e < E { high[to[e]] max= x[e]; low[to[e]] min= x[e] }
  })");
  const Tensor to = tensor({10}, {0, 0, 0, 2, 2, 3, 4, 4, 4, 5}, kI32);
  for (const DType format : {kF32, kF64}) {
    const Tensors inputs{
        tensor({10}, {-3, -2, -2, 5, 5, -kInfinity, 1, kNan, kNan, kInfinity}, format), to};
    on_every_backend([&](RunOptions options) {
      options.deterministic = format == kF64;
      const Tensors outputs = run(op, inputs, options);
      CHECK(difference(outputs[0], padded({-2, 0, 5, -kInfinity, kNan, kInfinity})) == "");
      CHECK(difference(outputs[1], padded({-3, 0, 5, -kInfinity, kNan, kInfinity})) == "");
      const Tensors seeds{filled({40}, 1, format), filled({40}, 10, format)};
      CHECK(difference(gradients(op, inputs, options, seeds)[0],
                       {10, 1, 0, 11, 0, 11, 0, 11, 0, 11}) == "");
    });
  }
}

TEST_CASE("the lowest and the highest int are terms like any other") {
  const Op op = read_op(R"(op f(k[E]: int, to[E]: int) -> high[40]: int, low[40]: int {
    for e < E { high[to[e]] max= k[e]; low[to[e]] min= k[e] }
  })");
  constexpr Int kLowest = std::numeric_limits<Int>::min();
  constexpr Int kHighest = std::numeric_limits<Int>::max();
  Tensor terms = tensor({4}, {0, 0, -7, -9}, kI64);
  terms.set(0, kLowest);
  terms.set(1, kHighest);
  on_every_backend([&](const RunOptions& options) {
    const Tensors outputs = run(op, {terms, tensor({4}, {0, 1, 3, 3}, kI64)}, options);
    for (const Tensor& output : outputs) {
      CHECK(output.get(0) == Scalar(kLowest));
      CHECK(output.get(1) == Scalar(kHighest));
      CHECK(output[2] == 0);
    }
    CHECK(outputs[0][3] == -7);
    CHECK(outputs[1][3] == -9);
  });
}

TEST_CASE("equal terms rank by the loops and the statements as they are written") {
  const Op op = read_op(R"(op f(a[N, M], b[N], c[N]) -> y[], z[] {
    for i < N {
      for j < M { y max= a[i, j] }
      y max= b[i]
    }
    scan i < N reversed { z min= c[i] }
  })");
  on_every_backend([&](const RunOptions& options) {
    const auto winners = [&](const std::vector<double>& a, const std::vector<double>& b) {
      return gradients(op, {tensor({2, 2}, a), tensor({2}, b), tensor({2}, {4, 4})}, options);
    };
    const Tensors row_first = winners({0, 1, 1, 1}, {1, 1});
    CHECK(difference(row_first[0], {0, 1, 0, 0}) == "");
    CHECK(difference(row_first[1], {0, 0}) == "");
    CHECK(difference(row_first[2], {0, 1}) == "");
    const Tensors statement_first = winners({0, 0, 1, 1}, {1, 1});
    CHECK(difference(statement_first[0], {0, 0, 0, 0}) == "");
    CHECK(difference(statement_first[1], {1, 0}) == "");
  });
}

TEST_CASE("a term that is a long sum is recognised as the winner in the gradient") {
  const Op op = read_op(R"(op pool(p[E, D], w[D, F], to[E]: index) -> y[12, F] {
    for e < E, f < F { y[to[e], f] max= sum(p[e, d] * w[d, f] for d < D) }
  })");
  const Tensors inputs{random_tensor({60, 70}, 1, kF32), random_tensor({70, 8}, 2, kF32),
                       random_tensor({60}, 3, kI64, 0, 11)};
  const Tensors expected = gradients(op, inputs);
  on_every_backend(
      [&](const RunOptions& options) {
        CHECK(differences(gradients(op, inputs, options), expected) == "");
      },
      1);
}

TEST_CASE("a scan may read the extremes of its earlier steps") {
  const Op op = read_op(R"(op paths(w[E], from[E]: index, to[E]: index) -> y[10] {
    acc d[4, 10]
    scan t < 3 {
      for e < E { d[t + 1, to[e]] min= d[t, from[e]] + w[e] }
    }
    y[n] = d[3, n]
  })");
  const Tensors inputs{tensor({4}, {1, 5, 2, 3}), tensor({4}, {0, 0, 1, 2}, kI64),
                       tensor({4}, {1, 2, 2, 3}, kI64)};
  on_every_backend([&](const RunOptions& options) {
    const Tensor distances = run(op, inputs, options)[0];
    CHECK(difference(distances, padded({0, 1, 3, 6}, 10)) == "");
    CHECK(difference(gradients(op, inputs, options)[0], {3, 0, 2, 1}) == "");
  });
}

TEST_CASE("the members of a batch have extremes of their own, which an output without it adds up") {
  const Op op = read_op("op f(x[..., E]) -> y[] { for e < E { y max= x[e] } }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(op, {tensor({2, 2}, {-1, -5, 2, 7})}, options)[0][0] == 6);
  });
}

TEST_CASE("an extreme at an index out of range is a range error") {
  on_every_backend([&](RunOptions options) {
    options.attributes = {{"n", Int{40}}};
    const Tensors inputs{random_tensor({9, 2}, 1), tensor({9}, {0, 1, 2, 3, 40, 5, 6, 7, 8}, kI64)};
    CHECK(thrown<RangeError>([&] { run(read_op(kScatterMax), inputs, options); }) ==
          containing("index 40 is out of range for axis 0 of y"));
  });
}

TEST_CASE("a caller may count indices and offsets from 1") {
  const Op op = derive(
      read_op(R"(op f(x[E], pick[E]: index, start[S + 1]: offsets of E) -> y[S], at[S]: index {
    for s < S {
      at[s] = argmax(x[pick[e]] for start[s] <= e < start[s + 1])
      y[s] = max(x[pick[e]] for start[s] <= e < start[s + 1])
    }
  })"),
      {.kind = Derivation::Kind::kOneBased});
  const auto inputs = [](const std::vector<double>& start) {
    return Tensors{tensor({4}, {10, 20, 30, 40}), tensor({4}, {4, 1, 2, 3}, kI64),
                   tensor({3}, start, kI32)};
  };
  on_every_backend([&](const RunOptions& options) {
    const Tensors outputs = run(op, inputs({1, 3, 5}), options);
    CHECK(difference(outputs[0], {40, 30}) == "");
    CHECK(difference(outputs[1], {1, 4}) == "");
    CHECK(difference(gradients(op, inputs({1, 3, 5}), options)[0], {0, 0, 1, 1}) == "");
    CHECK(thrown<RangeError>([&] {
            run(op, inputs({0, 3, 4}), options);
          }) == containing("position 0"));
  });
}

}  // namespace
}  // namespace og::test
