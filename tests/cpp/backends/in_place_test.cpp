// Outputs that update an input, outputs in an input's memory, and formats that check their ints.
#include "jit/derive/batch.h"
#include "jit/lang/read.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using enum DType;

/// Both into new memory, and with each output in that of the input at its place.
void check_both_ways(const char* source, const Tensors& inputs,
                     const std::vector<std::vector<double>>& expected) {
  const Op op = read_op(source);
  INFO(source);
  on_every_backend([&](RunOptions options) {
    for (const bool in_place : {false, true}) {
      for (std::size_t which = 0; in_place && which < expected.size(); ++which)
        options.outputs.push_back({.overwrites = which});
      const Tensors outputs = run(op, inputs, options);
      for (std::size_t which = 0; which < expected.size(); ++which)
        CHECK(difference(outputs[which], expected[which]) == "");
    }
  });
}

constexpr const char* kPut = R"(op put(cache[N, D], rows[T, D], at[T]: index) -> new updates cache {
  for t < T, d < D { new[at[t], d] = rows[t, d] }
})";

TEST_CASE("the last '=' of an element wins, and has its gradient") {
  const Tensors inputs{tensor({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}),
                       tensor({3, 2}, {10, 20, 30, 40, 50, 60}), tensor({3}, {2, 0, 2}, kI32)};
  check_both_ways(kPut, inputs, {{30, 40, 3, 4, 50, 60, 7, 8}});
  on_every_backend([&](const RunOptions& options) {
    const Tensors slopes = gradients(read_op(kPut), inputs, options);
    CHECK(difference(slopes[0], {0, 0, 1, 1, 0, 0, 1, 1}) == "");
    CHECK(difference(slopes[1], {0, 0, 1, 1, 1, 1}) == "");
  });
  CHECK(gradient_error(read_op(kPut), inputs) == "");
}

TEST_CASE("a thread past the end checks no index that it has not read") {
  const Op op = read_op("op f(k[N]: int, t[M]: int) -> y updates k { y[i] = t[k[i] - 1] }");
  const Tensors inputs{random_tensor({1001}, 1, kI32, 1, 4), tensor({3}, {7, 8, 9}, kI32)};
  on_every_backend([&](RunOptions options) {
    options.outputs = {{.overwrites = 0}};
    CHECK(differences(run(op, inputs, options), run(op, inputs), 0) == "");
  });
}

TEST_CASE("many rows that meet go through a table of winners") {
  const Op op = read_op(kPut);
  const Tensors inputs{random_tensor({90, 8}, 1, kBF16), random_tensor({70, 8}, 2, kF32),
                       random_tensor({70}, 3, kI64, 0, 90)};
  on_every_backend([&](RunOptions options) {
    options.outputs = {{.overwrites = 0}};
    CHECK(differences(run(op, inputs, options), run(op, inputs), 0) == "");
  });
}

TEST_CASE("'=' and '+=' take effect in the order of the loops, and extremes count the old value") {
  const Tensors inputs{tensor({3}, {1, 2, 3}), tensor({3}, {5, 5, 5}), tensor({3}, {1, 2, 3}),
                       tensor({4}, {0, 1, 0, 1}, kI32)};
  constexpr const char* kSource = R"(op f(x[N], w[N], u[N], k[E]: int)
      -> y updates x, top updates w, sums updates u {
    for e < E {
      if e == 2 { y[k[e]] = 100 }
      y[k[e]] += 10 * x[k[e]] + e
      top[k[e]] max= 2 * e * w[2] / 5
      sums[k[e]] += u[2]
    }
  })";
  check_both_ways(kSource, inputs, {{112, 46, 3}, {5, 6, 5}, {7, 8, 3}});
  CHECK(gradient_error(read_op(kSource), inputs) == "");
}

TEST_CASE("an update may be read afterwards, or by a later step of a scan") {
  check_both_ways(R"(op f(x[N], w[N]) -> y updates x, z like w {
    scan 2 <= t < N { y[t] = y[t - 1] + y[t - 2] }
    z[i] = y[N - 1 - i] * w[i]
  })",
                  {tensor({5}, {1, 2, 0, 0, 0}), filled({5}, 2)},
                  {{1, 2, 3, 5, 8}, {16, 10, 6, 4, 2}});
}

TEST_CASE("each member of a batch updates its own, also when they share the input") {
  const Op op = read_op("op f(x[N], at[]: int) -> y updates x { y[at] = 9 }");
  const Tensor at = tensor({2}, {0, 1}, kI64);
  CHECK(difference(run(batch(op, {"at"}), {tensor({2}, {1, 2}), at})[0], {9, 2, 1, 9}) == "");
  CHECK(difference(run(batch(op, {"x", "at"}), {tensor({2, 2}, {1, 2, 3, 4}), at})[0],
                   {9, 2, 3, 9}) == "");
}

TEST_CASE("an output in an input's memory is as if the input had been read first") {
  const Op op =
      read_op(R"(op f(a[R, D], b[R, D], c[R, D], k[R]: int) -> x like a, y like b, z like c {
    x[r, d] = b[r, d] + a[R - 1 - r, d]
    y[r, d] = b[r, d] / sum(b[r, j] ** 2 for j < D)
    for r < R, d < D { z[k[r], d] += c[r, d] * a[r, d] }
  })");
  const Tensors inputs{random_tensor({9, 37}, 1, kF32), random_tensor({9, 37}, 2, kF32),
                       random_tensor({9, 37}, 3, kF32), random_tensor({9}, 4, kI32, 0, 9)};
  on_every_backend(
      [&](RunOptions options) {
        options.outputs = {{.overwrites = 0}, {.overwrites = 1}, {.overwrites = 2}};
        CHECK(differences(run(op, inputs, options), run(op, inputs)) == "");
      },
      1);
}

TEST_CASE("an int that does not fit its format is a range error") {
  const Op op = read_op(R"(op f(x[N], k[N]: int, old[9]: int)
      -> q like x: i8, n[2]: u8, new updates old {
    q[i] = int(x[i])
    for i < N { n[k[i] % 2] += 50; new[0] = k[i] }
  })");
  on_every_backend([&](RunOptions options) {
    options.outputs = {{}, {}, {.overwrites = 2}};
    const auto with = [&](double x, const std::vector<double>& k) {
      return run(op, {filled({6}, x), tensor({6}, k, kI32), filled({9}, -1, kI16)}, options);
    };
    const Tensors fine = with(-128, {0, 0, 0, 0, 70000, 32767});
    CHECK(differences(fine, {filled({6}, -128, kI8), tensor({2}, {250, 50}, kU8),
                             tensor({9}, {32767, -1, -1, -1, -1, -1, -1, -1, -1}, kI16)}) == "");
    CHECK(fine[2].dtype() == kI16);
    CHECK(thrown<RangeError>([&] {
            with(128, {0, 0, 0, 0, 0, 1});
          }) == "f: the value 128 does not fit the format of q, whose highest is 127");
    CHECK(thrown<RangeError>([&] {
            with(0, {0, 0, 0, 0, 0, 0});
          }) == containing("300 does not fit the format of n"));
    CHECK(thrown<RangeError>([&] {
            with(0, {0, 0, 0, 0, 0, 32769});
          }) == containing("format of new"));
  });
}

TEST_CASE("random numbers are Philox's, and the same on every back end and in the gradient") {
  const Op op = read_op(R"(op f(x[N]; seed = 0) -> y like x, z[N], bits[]: int {
    y[i] = x[i] * uniform(seed, i); z[i] = normal(seed, 3, i); bits = philox(seed, 0)
  })");
  const Tensor ones = filled({100}, 1, kF32);
  const Tensors expected = run(op, {ones.as(kF64)});
  // The first two words of the authors' known answer for a key and a counter of zero.
  CHECK(expected[2].get(0) == Scalar(static_cast<std::int64_t>(0xe169c58d6627e8d5U)));
  CHECK(expected[0][0] == 0xe169c5 / 0x1p24);
  on_every_backend([&](const RunOptions& options) {
    const Tensors actual = run(op, {ones}, options);
    CHECK(difference(actual[0], expected[0], 0) == "");
    CHECK(differences(actual, expected) == "");
    CHECK(difference(gradients(op, {ones}, options)[0], expected[0], 0) == "");
  });
}

}  // namespace
}  // namespace og::test
