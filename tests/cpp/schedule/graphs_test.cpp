// How segments, windows and scatters are scheduled at real sizes. Nothing here is run.
#include "tests/cpp/support/graphs.h"

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/lang/catalogue.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

using Layouts = std::vector<Layout>;

constexpr std::int64_t kNodes = 200'000;
constexpr std::int64_t kEdges = 4'000'000;

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }
Layout i64(Shape shape) { return row_major(DType::kI64, std::move(shape)); }

const Target kCpu{.kind = Target::Kind::kCpu, .vector_bytes = 32};

Scheduled forward(const Op& op, const Layouts& inputs,
                  const Target& target = named_target("sm_90")) {
  return {op, bind_call(op, inputs, {}), target};
}

Scheduled backward(const Op& op, Layouts inputs) {
  for (const Layout& output : bind_call(op, inputs, {}).outputs) inputs.push_back(output);
  return forward(vjp(op, real_input_names(op)), inputs);
}

/// The most trips that any loop which data bounds can have.
std::int64_t longest_dynamic_loop(const Scheduled& scheduled) {
  std::int64_t longest = 0;
  for (const PlacedLoop& loop : scheduled.loops()) {
    if (is_dynamic(loop.axis.variable))
      longest = std::max(longest, extent_of(loop.axis.variable)->bounds.high);
  }
  return longest;
}

TEST_CASE("no thread runs more than a chunk of a segment, and none needs atomics") {
  const Op softmax = segment_op(kSegmentSoftmax, true);
  const Layouts inputs{f32({kEdges, 8}), i64({kNodes + 1})};
  for (const Scheduled& scheduled : {forward(softmax, inputs), backward(softmax, inputs)}) {
    CHECK(longest_dynamic_loop(scheduled) <= 128);
    CHECK(!scheduled.uses_atomics());
    CHECK(scheduled.schedule.cleared.empty());
  }
}

TEST_CASE("segments between plain ints are cut into chunks too") {
  const Scheduled scheduled =
      forward(segment_op(kAggregate, false),
              {f32({kNodes, 128}), f32({kEdges}), i64({kNodes + 1}), i64({kEdges})});
  CHECK(scheduled.scratch("_chunks").size() == 3);
}

TEST_CASE("threads share a chunk that has no channels") {
  const Scheduled scheduled = forward(segment_op(kSegmentMax, true), {f32({kEdges, 1}), i64({33})});
  CHECK(std::ranges::any_of(scheduled.loops(), [](const PlacedLoop& loop) {
    return is_dynamic(loop.axis.variable) && loop.split.threads > 1;
  }));
}

TEST_CASE("a product for each edge is computed once, outside the loops over segments") {
  const Scheduled scheduled =
      forward(segment_op(kGraphAttention, true),
              {f32({kNodes, 64}), f32({kNodes, 64}), i64({kNodes + 1}), i64({kEdges})});
  const auto is_product = [](const Value& value) {
    return value.is(Kind::kLoad) && value->buffer->name == "q";
  };
  CHECK(scheduled.count(is_product) == 1);
}

TEST_CASE("the gradient of a window or a triangle is a gather over fixed loops") {
  for (const char* range :
       {"max(i - 511, 0) <= j <= i", "max(i - 2, 0) <= j < min(i + 3, N)", "j < i"}) {
    INFO(range);
    const Op op =
        read_op(concat("op f(x[N]) -> y[N] { y[i] = sum(sin(x[i] * x[j]) for ", range, ") }"));
    const Scheduled scheduled = backward(op, {f32({16384})});
    CHECK(!scheduled.has_dynamic_loop());
    CHECK(!scheduled.uses_atomics());
  }
}

TEST_CASE("a short loop whose span would be mostly idle stays as it is") {
  const Op op = read_op(
      "op f(x[N]) -> y[100] { y[p] = sum(x[j] for p * N // 100 <= j < (p + 1) * N // 100) }");
  CHECK(forward(op, {f32({1234})}).has_dynamic_loop());
}

TEST_CASE(
    "a scatter of millions of terms has many tasks on the CPU, and copies for few bins on a GPU") {
  const Op op =
      read_op("op f(x[E], to[E]: int, model[N]) -> y[N] { for e < E { y[to[e]] += x[e] } }");
  for (const std::int64_t bins : {4, 256, 100'000}) {
    INFO(bins);
    const Scheduled scheduled = forward(op, {f32({kEdges}), i64({kEdges}), f32({bins})}, kCpu);
    CHECK(int_constant(scheduled.variant.launches[0].blocks) >= 8);
  }
  const auto on_a_gpu = [&](std::int64_t bins) {
    return forward(op, {f32({kEdges}), i64({kEdges}), f32({bins})});
  };
  CHECK(on_a_gpu(256).schedule.kernels[0].code.arrays.size() == 1);
  CHECK(on_a_gpu(256).scratch("_copies").empty());
  CHECK(on_a_gpu(4096).scratch("_copies").size() == 1);
  CHECK(on_a_gpu(100'000).scratch("_copies").empty());
  CHECK(on_a_gpu(100'000).stores()[0].merges_runs);
}

TEST_CASE("a segment is taken to have its share of the axis") {
  for (const bool is_declared : {true, false}) {
    const Scheduled scheduled =
        forward(segment_op(kSegmentMax, is_declared), {f32({kEdges, 64}), i64({kNodes + 1})});
    CHECK(std::ranges::any_of(scheduled.loops(), [](const PlacedLoop& loop) {
      return is_dynamic(loop.axis.variable) && loop.axis.extent * kNodes == kEdges;
    }));
  }
}

TEST_CASE("a scatter whose index is mostly clamped goes to copies, though its table is not small") {
  const Op op = read_op(R"(op f(a[H, N], b[H, N]) -> y[H, 257] {
    for h < H, i < N, j < N { y[h, clamp(j - i + 128, 0, 256)] += a[h, i] * sin(b[h, j]) }
  })");
  const std::vector inputs(2, row_major(DType::kF32, {16, 2048}));
  const Scheduled scheduled(op, bind_call(op, inputs, {}), named_target("sm_90"));
  REQUIRE(scheduled.scratch("_copies").size() == 1);
  CHECK(int_constant(scheduled.scratch("_copies")[0]->shape[0]) >= 32);
}

TEST_CASE("the gradient of a maximum is gathered if the segments are short") {
  const Op op = read_op(catalogue_source("segment_max"));
  CHECK(backward(op, {f32({kEdges, 64}), i64({kNodes + 1})}).schedule.cleared.empty());
  CHECK(!backward(op, {f32({kEdges, 64}), i64({33})}).schedule.cleared.empty());
}

TEST_CASE("pixels that go through one list add up their terms before they add them to memory") {
  const Scheduled scheduled = backward(
      read_op(kTiledLists), {f32({kNodes}), i64({kEdges}), i64({68, 121}), f32({1079, 1917})});
  std::vector<ThreadStore> atomics = scheduled.stores();
  std::erase_if(atomics, [](const ThreadStore& store) { return store.buffer->name != "d_w"; });
  REQUIRE(!atomics.empty());
  CHECK(std::ranges::all_of(atomics, &ThreadStore::skips_zero));
}

}  // namespace
}  // namespace og::test
