// Ordered loops on the compiled back ends, held against the interpreter. A forced placement also
// draws the thresholds between the strategies, so these small ops meet all of them.
#include "tests/cpp/support/scans.h"

#include <limits>

#include "jit/derive/vjp.h"
#include "jit/lang/read.h"
#include "jit/os/environment.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;

struct Example {
  Op op;
  Tensors inputs;
  Attributes attributes;
};

constexpr const char* kNetwork = R"(op network(x[B, T, N], w[N, N]) -> y[B, T, N] {
  for b < B {
    var h[n < N] = 0.0
    scan t < T {
      h[n] = tanh(x[b, t, n] + sum(w[n, k] * h[k] for k < N) / 8)
      for n < N { y[b, t, n] = h[n] }
    }
  }
})";

Tensor reals(const Shape& shape, double low = -1, double high = 1) {
  return random_tensor(shape, shape.size() + static_cast<std::uint64_t>(100 * (high - low)), kF64,
                       low, high);
}

std::vector<Example> examples() {
  const Tensor starts = tensor({6}, {0, 37, 37, 40, 79, 90}, kI32);
  return {
      {read_op(kRunningTotal), {reals({1100})}},
      {read_op(kRecursiveFilter), {reals({11, 70}), reals({3}, -0.4, 0.4)}},
      {read_op(kWarpCost), {reals({3, 13, 19}, 0, 1)}},
      {read_op(kBlend), {reals({37, 21}, 0, 0.15), reals({37, 21, 3})}},
      {read_op(kStateSpace), {reals({45}), reals({20}), reals({45, 20}), reals({45, 20}, 0, 1)}},
      {read_op(kNewtonRoot), {reals({50})}},
      {read_op(kWave), {reals({12, 20}), reals({12, 20}, 0.5, 1)}, {{"steps", Int{11}}}},
      {read_op(kNetwork), {reals({3, 9, 40}), reals({40, 40})}},
      {builtin("selective_scan"),
       {reals({2, 12, 40}), reals({2, 12, 40}, -2, 1), reals({12, 16}, -2, 0),
        reals({2, 1, 16, 40}), reals({2, 2, 16, 40}, 0, 1), reals({12}), reals({2, 12, 40}, -2, 2),
        reals({12}, 0, 1), reals({2, 12, 16})},
       {{"delta_softplus", true}}},
      {builtin("lfilter"), {reals({9, 128}), tensor({3}, {1, -0.9, 0.4}), reals({3})}},
      {builtin("ctc_loss"),
       {reals({50, 3, 7}, -3, -1), random_tensor({3, 20}, 1, kI64, 1, 7),
        tensor({3}, {50, 41, 9}, kI64), tensor({3}, {20, 11, 0}, kI64)}},
      {builtin("soft_dtw"), {reals({2, 17, 12}, 0, 1)}},
      {builtin("composite_rays"),
       {reals({90}, 0, 1), reals({90}, 0, 0.5), reals({90, 3}), starts},
       {{"min_light", 0.05}}},
      {builtin("farthest_points"), {reals({2, 100, 3})}, {{"count", Int{12}}}}};
}

void check_example(const Example& example, RunOptions options) {
  options.attributes = example.attributes;
  const RunOptions interpreted{.attributes = example.attributes};
  const Tensors expected = run(example.op, example.inputs, interpreted);
  CHECK(differences(run(example.op, example.inputs, options), expected, 1e-10) == "");
  const Tensors seeds = random_seeds(expected, 7);
  if (seeds.empty()) return;
  CHECK(differences(gradients(example.op, example.inputs, options, seeds),
                    gradients(example.op, example.inputs, interpreted, seeds), 1e-10) == "");
}

TEST_CASE("each kind of scan has the interpreter's values and gradients, under every strategy") {
  const std::uint64_t placements =
      std::stoull(environment("OPGRAFT_TEST_PLACEMENTS").value_or("1"));
  std::uint64_t seed = 0;
  for (const Example& example : examples()) {
    INFO(example.op.name);
    on_every_backend([&](const RunOptions& options) { check_example(example, options); });
    for (const std::uint64_t end = seed + placements; seed < end; ++seed) {
      INFO("seed ", seed);
      on_every_backend([&](RunOptions options) {
        options.placement_seed = seed;
        options.deterministic = seed % 3 == 1;
        if (seed % 4 == 2) options.open_sizes = seed;
        check_example(example, options);
      });
    }
  }
}

TEST_CASE("a lattice that runs by diagonals leaves the gaps of its output alone, in any format") {
  const Op op = read_op(R"(op f(x[M, N]) -> y like x {
    acc h[M, N]
    scan i < M, j < N {
      h[i, j] = x[i, j] + 0.5 * (h[i - 1, j] ?? 0) + 0.25 * (h[i, j - 1] ?? 0)
      y[i, j] = sin(h[i, j])
    }
  })");
  for (const DType format : {kF32, kF16}) {
    const Tensors inputs{random_tensor({12, 9}, 1, format)};
    const Tensors expected = run(op, inputs);
    on_every_backend(
        [&](RunOptions options) {
          options.outputs = {{.strides = Shape{20, 2}}};
          CHECK(differences(run(op, inputs, options), expected) == "");
        },
        4);
  }
}

TEST_CASE("a lattice may have one row or one column, whatever sizes it was compiled for") {
  std::uint64_t seed = 0;
  for (const Shape& shape : {Shape{1, 5}, Shape{9, 1}, Shape{1, 12}}) {
    on_every_backend([&](RunOptions options) {
      INFO(shape[0], " by ", shape[1]);
      const Example example{builtin("soft_dtw"), {reals(shape, 0, 1)}, {{"gamma", 0.3}}};
      check_example(example, options);
      options.open_sizes = seed++;
      check_example(example, options);
    });
  }
}

TEST_CASE("time that is split keeps a silence silent, and an infinity infinite") {
  constexpr Int kLength = 20000;
  Tensor click = filled({kLength}, 0, kF32);
  click.set(kLength - 3, 1.0);
  Tensor ones = filled({kLength}, 1, kF32);
  ones.set(kLength / 2, std::numeric_limits<double>::infinity());
  on_every_backend([&](const RunOptions& options) {
    // Each step doubles the state, so a piece's factor overflows.
    const Tensor y =
        run(read_op(kRecursiveFilter), {click, tensor({2}, {1, -2}, kF32)}, options)[0];
    CHECK(y[kLength - 4] == 0);
    CHECK(y[kLength - 1] == 4);
    const Tensor total = run(read_op(kRunningTotal), {ones}, options)[0];
    CHECK(total[kLength / 2 - 1] == kLength / 2.0);
    CHECK(total[kLength - 1] == std::numeric_limits<double>::infinity());
  });
}

TEST_CASE("time that is split keeps an infinity from the states that it does not reach") {
  constexpr Int kLength = 20000;
  Tensor ones = filled({kLength}, 1, kF32);
  ones.set(100, std::numeric_limits<double>::infinity());
  const Op two_totals = read_op(R"(op f(x[T]) -> y[T], count[T] {
    var total = 0.0; var steps = 0.0
    scan t < T { total += x[t]; steps += 1; y[t] = total; count[t] = steps } })");
  const Op alternate =
      read_op("op f(x[T]) -> y[T] { scan t < T { y[t] = (y[t - 2] ?? 0) + x[t] } }");
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(two_totals, {ones}, options)[1][kLength - 1] == kLength);
    CHECK(run(alternate, {ones}, options)[0][kLength - 1] == kLength / 2.0);
  });
}

TEST_CASE("a scan that breaks keeps what its last step has added to later elements") {
  const Op op = read_op(R"(op f(x[T]) -> y[T + 2] {
    scan t < T {
      for k < 3 { y[t + k] += x[t] }
      if x[t] > 50 { break }
    }
  })");
  on_every_backend([&](const RunOptions& options) {
    CHECK(difference(run(op, {tensor({5}, {1, 10, 100, 7, 7})}, options)[0],
                     {1, 11, 111, 110, 100, 0, 0}) == "");
  });
}

TEST_CASE("a bad index is an error in a step that runs, and in no other") {
  const Op op = read_op(R"(op f(x[N], at[T]: int, count[]: int) -> y[] {
    scan t < count {
      if at[t] < 0 { break }
      y += x[at[t]]
    }
  })");
  const Tensor x = tensor({2}, {1, 10});
  on_every_backend([&](const RunOptions& options) {
    const auto total = [&](const std::vector<double>& at, double count) {
      return run(op, {x, tensor({4}, at, kI64), tensor({}, {count}, kI64)}, options)[0][0];
    };
    CHECK(total({0, 1, -1, 7}, 1e18) == 11);
    CHECK(total({0, 1, 1, 7}, 3) == 21);
    CHECK(thrown<RangeError>([&] { total({0, 7, 0, 0}, 4); }) == containing("index 7"));
    CHECK(thrown<RangeError>([&] { total({0, 0, 0, 0}, 1e18); }) == containing("index 4"));
  });
}

TEST_CASE("the number of steps may be a hash of the sizes, which wraps round") {
  const Op op = read_op(R"(op f(x[N]) -> y[] {
    var h = x[0]
    scan t < (N * 0x4000000000000001) & 7 { h = 2 * h }
    y = h
  })");
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(op, {filled({5}, 3)}, options)[0][0] == 3 * 32);
    CHECK(run(vjp(op, {"x"}), {filled({5}, 3), filled({}, 1)}, options)[0][0] == 32);
  });
}

TEST_CASE("a state that each step resets keeps its first value, however many steps data gives") {
  const Op op = read_op(R"(op f(x[N], count[]: int) -> y[], last[] {
    var is_first = true
    var h[i < N] = x[i]
    scan t < count {
      y += x[t] * (100 if is_first else 1) + h[1] * h[2]
      is_first = false
      h[i] = 0
    }
    last = h[0]
  })");
  const Tensor x = tensor({3}, {2, 3, 5});
  const Tensor one = filled({}, 1);
  on_every_backend([&](const RunOptions& options) {
    const Tensor three = filled({}, 3, kI64);
    const Tensors outputs = run(op, {x, three}, options);
    CHECK(outputs[0][0] == 200 + 3 + 5 + 3 * 5);
    CHECK(outputs[1][0] == 0);
    CHECK(run(op, {x, filled({}, 0, kI64)}, options)[1][0] == 2);
    CHECK(difference(run(vjp(op, {"x"}), {x, three, one, one}, options)[0], {100, 1 + 5, 1 + 3}) ==
          "");
  });
}

TEST_CASE("a scan whose length comes from data may write fewer elements than are read") {
  const Op op = read_op(R"(op f(x[N], count[]: int) -> y[3] {
    acc h[count + 1, 3]
    scan t < count { h[t + 1, 1] = 10 * h[t, 1] + x[t] }
    y[d] = h[count, d]
  })");
  on_every_backend([&](const RunOptions& options) {
    const Tensors inputs{tensor({4}, {1, 2, 3, 4}), filled({}, 3, kI64)};
    CHECK(difference(run(op, inputs, options)[0], {0, 123, 0}) == "");
  });
}

TEST_CASE("a scan up to the largest of nothing leaves its state as it was") {
  const Op op = read_op(R"(op f(x[N]) -> y[] {
    var h = 3.0
    scan 1 <= t < max(i for i < N if x[i] > 9) { h = 2 * h }
    y = h
  })");
  on_every_backend([&](const RunOptions& options) {
    CHECK(run(op, {tensor({2}, {1, 2})}, options)[0][0] == 3);
  });
}

}  // namespace
}  // namespace og::test
