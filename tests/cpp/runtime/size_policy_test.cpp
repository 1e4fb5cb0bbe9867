// Which sizes are opened, and how far. No kernel is compiled to machine code here.
#include "jit/runtime/variants/size_policy.h"

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "jit/pipeline.h"
#include "jit/program/guards.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/compile_log.h"
#include "jit/value/linear.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/dice.h"
#include "tests/cpp/support/ops.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

using Int = std::int64_t;
using Inputs = std::vector<Layout>;

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }

/// Follows the policy through a run of calls, as the cache of variants does.
class History {
 public:
  explicit History(Op op, std::string_view target = "sm_90")
      : definition_({}, std::move(op)), target_(named_target(target)) {}

  /// Whether it takes a compile.
  bool call(const Inputs& inputs, const Attributes& attributes = {}) {
    const Call call = bind_call(definition_.op, inputs, attributes);
    for (const Sizes& sizes : guards_) {
      if (admit(sizes, call)) return false;
    }
    const std::vector<OpenSize> open = sizes_to_open(definition_, call, target_, earlier_);
    reason_ = why_compiling(definition_.op, call, open, earlier_);
    guards_.push_back(assume_sizes(definition_.op, call, open));
    earlier_.push_back({call, open});
    REQUIRE(admit(guards_.back(), call));
    return true;
  }

  [[nodiscard]] std::size_t compiles() const { return earlier_.size(); }
  [[nodiscard]] const std::string& reason() const { return reason_; }
  [[nodiscard]] std::string open() const {
    return join(earlier_.back().open, " ", &OpenSize::name);
  }
  [[nodiscard]] Scheduled latest() const {
    return {definition_.op, earlier_.back().call, target_, {.open_sizes = earlier_.back().open}};
  }
  /// The latest variant's statements.
  [[nodiscard]] std::string code() const {
    const std::string source = latest().variant.source;
    return source.substr(source.rfind("threadIdx.x;"));
  }

  [[nodiscard]] Sizes deterministic(const Inputs& inputs, const Attributes& attributes = {}) const {
    const Call call = bind_call(definition_.op, inputs, attributes);
    const auto open = sizes_to_open_regardless_of_history(definition_, call, target_);
    Sizes sizes = assume_sizes(definition_.op, call, open);
    REQUIRE(admit(sizes, call));
    return sizes;
  }

 private:
  Definition definition_;
  Target target_;
  std::vector<EarlierCall> earlier_;
  std::vector<Sizes> guards_;
  std::string reason_;
};

Inputs boxes_on(Int height, Int width, Int count) {
  return {f32({2, 256, height, width}), f32({count, 4}), row_major(DType::kI64, {count})};
}
const Attributes kBins{{"out_h", Int{7}}, {"out_w", Int{7}}};

TEST_CASE("the uses of a size are found through lets") {
  const SizeUses uses = size_uses_of(read_op(R"(
      op mixed(x[N, C, D], table[V]; groups = 1, step = 1) -> y[N, C * step] {
        let width = C // groups
        for n < N, 1 <= c < C {
          let top = max(x[n, c, d] for d < D)
          y[n, c * step] += table[c // width] * sum(x[n, c, d] - top for d < D)
        }
      })"));
  const auto those_that = [&](const auto& holds) {
    std::string names;
    for (const auto& [name, use] : uses.by_name) names += std::invoke(holds, use) ? name + ' ' : "";
    return names;
  };
  CHECK(those_that([](const SizeUse& use) { return use.loops > 0; }) == "C D N ");
  CHECK(those_that(&SizeUse::is_inner) == "C D ");
  CHECK(those_that(&SizeUse::is_a_row) == "D ");
  CHECK(those_that(&SizeUse::scales_an_index) == "C groups step ");
  CHECK(uses.extents.size() == 2);
}

TEST_CASE("a size is compiled in until it changes") {
  History history(builtin("roi_align"));
  history.call(boxes_on(200, 304, 512), kBins);
  CHECK(history.reason() == "its first call");
  history.call(boxes_on(200, 304, 100), kBins);
  CHECK(history.reason() == "R changed from 512 to 100; the kernels will serve 1 <= R <= 3200");
  history.call(boxes_on(192, 304, 100), kBins);
  CHECK(history.open() == "H R");
}

TEST_CASE("a detector takes at most four compiles, in whatever order its sizes come") {
  for (const std::string_view target : {"sm_90", "cpu"}) {
    for (int run = 0; run < 20; ++run) {
      INFO(target, ", run ", run);
      Dice dice(run);
      History history(builtin("roi_align"), target);
      for (int step = 1; step <= 200; ++step) {
        const Int count = run == 0 ? step : run == 1 ? 201 - step : dice.between(1, 2000);
        history.call(boxes_on(dice.between(100, 340), dice.between(100, 340), count), kBins);
      }
      CHECK(history.compiles() <= 4);
    }
  }
}

TEST_CASE("shapes that are far apart each get exact kernels") {
  History history(read_op(kRmsNorm));
  history.call({f32({16384, 4096}), f32({4096})});
  history.call({f32({1 << 19, 128}), f32({128})});
  CHECK(history.open() == "");
}

TEST_CASE("kernels are scheduled again for a size a hundred times larger or smaller") {
  History history(builtin("scale"));
  for (const Int count : {1'000'000, 2'000'000}) history.call({f32({count}), f32({1})});
  CHECK_FALSE(history.call({f32({20'000'000}), f32({1})}));
  CHECK_FALSE(history.call({f32({200'000}), f32({1})}));
  CHECK(history.call({f32({200'000'000}), f32({1})}));
  CHECK(history.call({f32({20'000}), f32({1})}));
}

TEST_CASE("open sizes keep aligned rows and narrow indices") {
  History history(builtin("scale"));
  history.call({f32({60, 500, 1001}), f32({1})});
  history.call({f32({64, 512, 1023}), f32({1})});
  CHECK(history.call({f32({63, 511, 1000}), f32({1})}));
  CHECK(history.open() == "leading[0] leading[1] leading[2]");
  CHECK(is_multiple_of(history.latest().variant.guards.inputs[0]->strides[1], 4));
  CHECK(history.code().find("og_i64") == std::string::npos);
  CHECK(history.code().find("og_u64") == std::string::npos);
}

TEST_CASE("an open row stays in registers") {
  History history(read_op(kSoftmax));
  for (const Int length : {1000, 900}) history.call({f32({65536, length})});
  CHECK(history.open() == "D");
  CHECK(history.code().find("for (") == std::string::npos);
}

TEST_CASE("the count of an all-pairs op is no row, and is known to be round while it is") {
  History history(read_op(R"(
      op pull(x[N]) -> y[N] { y[i] = sum(tanh(x[j] - x[i]) for j < N) })"));
  for (const Int count : {4096, 1024}) history.call({f32({count})});
  CHECK(history.reason() == containing("1024 <= N <= 32768 in steps of 1024"));
  for (Int count = 1000; count < 9000; count += 7) history.call({f32({count})});
  CHECK(history.compiles() == 3);
}

TEST_CASE("a loop over an open size is known to run") {
  History history(read_op(R"(
      op correlate(x[N], w[K]) -> y[N - K + 1] { y[i] = sum(x[i + k] * w[k] for k < K) })"));
  history.call({f32({1000}), f32({100})});
  history.call({f32({900}), f32({90})});
  CHECK_FALSE(history.latest().has_dynamic_loop());
  CHECK_FALSE(history.call({f32({960}), f32({95})}));
}

TEST_CASE("a size that is computed through reals stays open") {
  for (const std::string_view size :
       {"int(T * 1.5)", "int(ceil(T / 2))", "int(round(T / 1.1 + 1))", "int(4 * sqrt(T))"}) {
    INFO(size);
    History history(read_op(concat("op f(x[T]) -> y[", size, "] { y[i] = x[i] ?? 0 }")));
    for (Int length = 100; length < 200; ++length) history.call({f32({length})});
    CHECK(history.compiles() <= 3);
  }
}

TEST_CASE("one that goes through a logarithm is compiled a few times for each of its values") {
  History history(read_op("op f(x[T]) -> y[int(ceil(log2(T)))] { y[i] = x[i] }"));
  for (Int length = 1000; length < 1400; ++length) history.call({f32({length})});
  CHECK(history.compiles() <= 16);
}

TEST_CASE("attributes and short inner loops are compiled in for sixteen values") {
  History offsets(read_op(
      "op offset(x[N]; by = 0, gain = 1) -> y like x { y[n] = sum(x[n] for by <= k < gain) }"));
  for (Int by = 1; by <= 400; ++by) {
    offsets.call({f32({64})}, {{"by", -by}, {"gain", Int{3}}});
    REQUIRE(offsets.open() == (by <= 16 ? "" : "by"));
  }
  CHECK(offsets.compiles() == 17);

  History bodies(builtin("potential"));
  for (const Int count : {1000, 2000}) bodies.call({f32({count, 3})});
  bodies.call({f32({3000, 2})});
  CHECK(bodies.open() == "N");
}

TEST_CASE("a size that splits a loop is compiled in") {
  History history(builtin("interlace"));
  for (const Int channels : {64, 128}) {
    for (const Int pixels : {784, 3136}) history.call({f32({8, 8, channels, pixels}), f32({8, 4})});
  }
  CHECK(history.open() == "S");
}

TEST_CASE("the strides of a view are opened like sizes") {
  History history(read_op("op twice(x[H, W]) -> y[H, W] { y[i, j] = 2 * x[i, j] }"));
  for (Int width = 100; width < 1000; width += 4) {
    history.call({{DType::kF32, {500, width}, {-(width + 8), 1}}});
  }
  CHECK(history.open() == "W x.stride[0]");
  CHECK(history.compiles() == 2);
  CHECK(is_multiple_of(history.latest().variant.guards.inputs[0]->strides[0], 4));
}

TEST_CASE("a variant serves no call at which it would pass its limits") {
  const Op lookup = read_op(R"(
      op lookup(x[N], k[K]: int) -> y[N] {
        for n < N {
          acc bins[K]
          for j < K { bins[k[j]] += x[n] }
          y[n] = sum(bins[j] ** 2 for j < K)
        }
      })");
  const auto call_of = [&](Int count) {
    return bind_call(lookup, {f32({count}), row_major(DType::kI32, {1000})});
  };
  const Target gpu = named_target("sm_90");
  const Variant stored = compile(lookup, call_of(1000), gpu, {.open_sizes = {{"N", 1, 100'000}}});
  CHECK(steps_for(stored, call_of(100'000)).workspace_bytes >= 400'000'000);
  CHECK_FALSE(serves(stored, call_of(100'000)));
  CHECK(serves(stored, call_of(10'000)));

  const Op scale = builtin("scale");
  const auto scaling = [&](Int count) { return bind_call(scale, {f32({count}), f32({1})}); };
  const Variant spread =
      compile(scale, scaling(1 << 20), gpu, {.open_sizes = {{"leading[0]", 1, Int{1} << 50}}});
  CHECK(serves(spread, scaling(Int{1} << 32)));
  CHECK_FALSE(serves(spread, scaling(Int{1} << 50)));
}

TEST_CASE("in deterministic mode the calls of a range are compiled alike") {
  const History history(builtin("roi_align"));
  const Sizes first = history.deterministic(boxes_on(200, 304, 512), kBins);
  CHECK(join(first.open, " ", &OpenSize::name) == "C H N R W");
  CHECK(first == history.deterministic(boxes_on(161, 251, 999), kBins));
  CHECK_FALSE(first == history.deterministic(boxes_on(200, 304, 100), kBins));
}

TEST_CASE("in deterministic mode a table is scheduled for the most rows of its range") {
  const History history(
      read_op("op rows(table[V, D], index[N]: int) -> y[N, D] { y[n, d] = table[index[n], d] }"));
  for (const Int rows : {20'000, 65'536}) {
    const Sizes sizes = history.deterministic({f32({rows, 256}), row_major(DType::kI64, {99})});
    const auto open = std::ranges::find(sizes.open, "V", &OpenSize::name);
    REQUIRE(open != sizes.open.end());
    CHECK(open->typical == 65'536);
  }
}

TEST_CASE("a stride or a dilation is compiled in, though it sets no size") {
  const SizeUses uses = size_uses_of(read_op(R"(
      fn tap(i, k, gap) = i + k * gap
      op dilated(x[N], w[K]; dilation = 1, stride = 1, start = 0) -> y[N] {
        for i < N {
          let first = start + stride * i
          y[i] = sum(w[k] * (x[tap(first, k, dilation)] ?? 0) for k < K)
        }
      })"));
  CHECK_FALSE(uses.by_name.at("dilation").is_plain_data);
  CHECK_FALSE(uses.by_name.at("stride").is_plain_data);
  CHECK(uses.by_name.at("start").is_plain_data);
}

TEST_CASE("an int attribute that sets no size and no bound is never compiled in") {
  History history(read_op(R"(op f(x[N]; seed: int, at: int, width = 2) -> y[N] {
    let reach = width + 1
    y[i] = uniform(seed, i) * sum(x[i + at + k] ?? 0 for k < reach)
  })"));
  for (const Int value : {Int{5}, Int{0}, Int{-3}, std::numeric_limits<Int>::min()})
    history.call({f32({1000})}, {{"seed", value}, {"at", value / 2}});
  CHECK(history.compiles() == 1);
  CHECK(history.reason() == "its first call; the kernels will serve any at, any seed");
  CHECK(history.call({f32({1000})}, {{"seed", 1L}, {"at", 1L}, {"width", 3L}}));
}

TEST_CASE("a count of nodes opens when it first changes") {
  History history(read_op(R"(op f(x[E], to[E]: index; nodes: int) -> y[nodes] {
    for e < E { y[to[e]] += x[e] }
  })"));
  for (Int nodes = 1000; nodes < 1020; ++nodes)
    history.call({f32({9000}), row_major(DType::kI64, {9000})}, {{"nodes", nodes}});
  CHECK(history.compiles() == 2);
}

}  // namespace
}  // namespace og::test
