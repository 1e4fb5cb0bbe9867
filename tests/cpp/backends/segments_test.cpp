// Loops over segments on the compiled back ends. A forced placement also shortens the chunks, so
// that these small ops have several levels of them.
#include "jit/derive/batch.h"
#include "jit/derive/vjp.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/graphs.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;

constexpr Int kEdges = 300;

/// Empty, short and long segments, with some positions before the first and after the last.
const std::vector<double> kSkewed{2, 2, 3, 8, 8, 8, 11, 200, 201, 209, 290, 297};
const std::vector<double> kOverlapping{0, 150, 20, 300, 300, 7, 9, 9, 140, 0, 299, 300};

Tensor offsets(const std::vector<double>& values) {
  return tensor({std::ssize(values)}, values, kI64);
}

Tensors inputs_for(const Op& op, const Tensor& start) {
  const Tensor source = random_tensor({kEdges}, 3, kI32, 0, 7);
  if (op.name == "aggregate")
    return {random_tensor({7, 4}, 1), random_tensor({kEdges}, 2), start, source};
  if (op.name == "attend")
    return {random_tensor({start.size() - 1, 12}, 1), random_tensor({7, 12}, 2), start, source};
  return {random_tensor({kEdges, 3}, 1), start};
}

void check_segments(const Op& op, const std::vector<double>& start, const RunOptions& options) {
  const Tensors inputs = inputs_for(op, offsets(start));
  const Tensors expected = run(op, inputs);
  CHECK(differences(run(op, inputs, options), expected, 1e-10) == "");
  const Tensors seeds = random_seeds(expected, 7);
  CHECK(differences(gradients(op, inputs, options, seeds), gradients(op, inputs, {}, seeds),
                    1e-10) == "");
}

TEST_CASE("segments of any lengths have the interpreter's values and gradients") {
  std::uint64_t seed = 0;
  for (const char* source : {kAggregate, kSegmentSoftmax, kSegmentMax, kGraphAttention}) {
    for (const bool is_declared : {true, false}) {
      const Op op = segment_op(source, is_declared);
      INFO(op.name, is_declared ? " with offsets" : " with ints");
      ++seed;
      on_every_backend([&](RunOptions options) {
        // The emulated GPU's own chunks are short enough.
        if (options.backend == Backend::kCpu || seed % 4 == 2)
          options.placement_seed = 4 * seed + seed % 3;
        options.deterministic = seed % 4 == 3;
        if (seed % 3 == 2) options.open_sizes = seed;
        check_segments(op, kSkewed, options);
        if (!is_declared) check_segments(op, kOverlapping, options);
      });
    }
  }
}

TEST_CASE("a long segment is summed as accurately as a short one") {
  const Op op = read_op(R"(op total(x[E], start[N + 1]: offsets of E) -> y[N] {
    y[i] = sum(x[e] for start[i] <= e < start[i + 1])
  })");
  constexpr double kTerms = 300000;
  on_every_backend([&](const RunOptions& options) {
    const Tensor sums =
        run(op, {filled({static_cast<Int>(kTerms)}, 0.1, kF32), offsets({0, 5, 5, kTerms})},
            options)[0];
    CHECK(difference(sums, {0.5, 0, 0.1 * (kTerms - 5)}, 1e-5) == "");
  });
}

TEST_CASE("each row may have offsets, or a length, of its own") {
  const Op by_rows = batch(segment_op(kSegmentSoftmax, true), {"s", "start"});
  const Op prefix = read_op(R"(op prefix(x[B, T], length[B]: int) -> y[B] {
    y[b] = sum(x[b, t] ** 2 for t < length[b])
  })");
  const Tensors rows{random_tensor({2, kEdges, 1}, 1),
                     tensor({2, 4}, {0, 100, 101, 300, 7, 7, 280, 290}, kI32)};
  const Tensors lengths{random_tensor({3, kEdges}, 1), tensor({3}, {299, -4, 70}, kI64)};
  on_every_backend([&](RunOptions options) {
    if (options.backend == Backend::kCpu) options.placement_seed = 2;
    CHECK(differences(run(by_rows, rows, options), run(by_rows, rows)) == "");
    CHECK(gradient_error(prefix, lengths, options, 1) == "");
    CHECK(differences(run(prefix, lengths, options), run(prefix, lengths)) == "");
  });
}

TEST_CASE("offsets that break their promise are a range error") {
  const Op op = segment_op(kSegmentSoftmax, true);
  on_every_backend([&](const RunOptions& options) {
    const auto error_for = [&](const std::vector<double>& start) {
      return thrown<RangeError>([&] { run(op, inputs_for(op, offsets(start)), options); });
    };
    CHECK(error_for({0, 200, 100, 300}) ==
          "softmax: the offsets in start must never fall, and must lie from 0 to 300, but the one "
          "at position 2 does not");
    CHECK(error_for({-1, 0, 100, 300}) == containing("position 0"));
    CHECK(error_for({0, 0, 100, 301}) == containing("position 3"));
    CHECK(error_for({0, 0, 100, 4e18}) == containing("position 3"));
  });
}

TEST_CASE("plain ints that run off the axis are still a range error") {
  const Op op = segment_op(kSegmentSoftmax, false);
  on_every_backend([&](const RunOptions& options) {
    const Tensors inputs = inputs_for(op, offsets({0, 10, 200, 303}));
    CHECK(thrown<RangeError>([&] { run(op, inputs, options); }) == containing("whose size is 300"));
  });
}

TEST_CASE("pixels that share a list and stop apart have the interpreter's values and gradients") {
  const Op op = read_op(kTiledLists);
  Tensors inputs{random_tensor({9}, 1), random_tensor({90}, 2, kI32, 0, 9),
                 tensor({2, 3}, {0, 50, 50, 53, 70, 90}, kI32), random_tensor({19, 21}, 3)};
  const Tensors expected = run(op, inputs);
  const Tensors seeds = random_seeds(expected, 7);
  on_every_backend([&](RunOptions options) {
    options.processors = 1;
    CHECK(differences(run(op, inputs, options), expected, 1e-10) == "");
    CHECK(differences(gradients(op, inputs, options, seeds), gradients(op, inputs, {}, seeds),
                      1e-10) == "");
    Tensors stray = inputs;
    stray[1] = filled({90}, 9, kI32);
    CHECK(thrown<RangeError>([&] {
            run(vjp(op, {"w"}), derivative_inputs(stray, expected, seeds), options);
          }) == containing("whose size is 9"));
  });
}

TEST_CASE("a scatter is right for sorted indices, however it adds") {
  const Op op = read_op(R"(op f(x[E], to[E]: int) -> y[40], count[40]: int {
    for e < E { if x[e] > -0.5 { y[to[e]] += x[e]; count[to[e]] += 1 } }
  })");
  std::vector<double> to;
  for (Int bin = 0; bin < 40; ++bin) to.insert(to.end(), bin * bin % 47, static_cast<double>(bin));
  const Tensors inputs{random_tensor({std::ssize(to)}, 1), tensor({std::ssize(to)}, to, kI32)};
  const Tensors expected = run(op, inputs);
  on_every_backend([&](RunOptions options) {
    CHECK(differences(run(op, inputs, options), expected, 1e-10) == "");
    // These force each kind of copy.
    for (const std::uint64_t seed : {1, 2, 5}) {
      options.placement_seed = seed;
      options.deterministic = seed == 5;
      CHECK(differences(run(op, inputs, options), expected, 1e-10) == "");
    }
  });
}

TEST_CASE("a window and a triangle keep to their bounds") {
  const Op op = read_op(R"(op f(x[N]) -> window[N], best[N]: int, pairs[N] {
    for i < N {
      window[i] = sum(x[j] for max(i - 2, 0) <= j <= i)
      best[i] = argmax(x[j] for max(i - 1, 0) <= j < min(i + 2, N))
      pairs[i] = sum(x[i] * x[j] for j < i)
    }
  })");
  const Tensor x = tensor({7}, {-1, -2, -4, 8, 3, -5, -6});
  on_every_backend([&](const RunOptions& options) {
    const Tensors outputs = run(op, {x}, options);
    CHECK(difference(outputs[0], {-1, -3, -7, 2, 7, 6, -8}) == "");
    CHECK(difference(outputs[1], {0, 0, 3, 3, 3, 4, 5}) == "");
    CHECK(difference(outputs[2], {0, 2, 12, -56, 3, -20, 6}) == "");
    CHECK(gradient_error(op, {x}, options, 1) == "");
  });
}

}  // namespace
}  // namespace og::test
