// What the compiler decides at full size. Nothing here runs a kernel.
#include <algorithm>
#include <array>
#include <numeric>

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/lower/intrinsic.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "jit/value/estimate.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }
Layout i32(Shape shape) { return row_major(DType::kI32, std::move(shape)); }

using Widths = std::set<std::int64_t>;

struct Compiled : Scheduled {
  Compiled(const Op& op, const std::vector<Layout>& inputs, const Attributes& attributes = {},
           const CompileOptions& options = {}, std::string_view machine = "sm_90")
      : Scheduled(op, bind_call(op, inputs, attributes), named_target(machine), options),
        call(bind_call(op, inputs, attributes)) {}

  /// Whether the kernels' source, without the support code, holds this text.
  [[nodiscard]] bool has(std::string_view code) const {
    const std::size_t kernels = variant.source.find(variant.launches.at(0).kernel);
    return variant.source.find(code, kernels) != std::string::npos;
  }
  /// How many kernels read an input.
  [[nodiscard]] std::ptrdiff_t sweeps() const {
    return std::ranges::count_if(variant.launches, [](const Variant::Launch& launch) {
      return std::ranges::any_of(launch.buffers, [](const BufferRef& buffer) {
        return buffer->role == Buffer::Role::kInput;
      });
    });
  }

  Call call;
};

Compiled backward(const Op& op, std::vector<Layout> inputs, const std::vector<std::string>& wrt,
                  const Attributes& attributes = {}, const CompileOptions& options = {},
                  std::string_view target = "sm_90") {
  for (const Layout& output : bind_call(op, inputs, attributes).outputs) inputs.push_back(output);
  return {vjp(op, wrt), inputs, attributes, options, target};
}

const Loop& first_loop(const Code& code) {
  const auto found = std::ranges::find_if(code, [](const Instruction& instruction) {
    return std::holds_alternative<Loop>(instruction.action);
  });
  REQUIRE((found != code.end()));
  return std::get<Loop>(found->action);
}

TEST_CASE("the gradient of a periodic, clamped or mirrored stencil is one gather") {
  for (const char* rule : {"e % n", "clamp(e, 0, n - 1)", "n - 1 - abs(n - 1 - abs(e))"}) {
    const Op op = read_op(std::string("fn at(e, n) = ") + rule + R"(
      op f(x[H, W]) -> y like x { y[i, j] = x[at(i - 1, H), j] + x[at(i + 1, H), at(j + 1, W)] })");
    const std::vector<OpenSize> ranges{{"H", 100, 90000}, {"W", 100, 9000}};
    for (const std::vector<OpenSize>& open : {ranges, {}}) {
      INFO(std::string(rule), " with ", open.size(), " open sizes");
      const Compiled gradient = backward(op, {f32({6000, 6000})}, {"x"}, {}, {.open_sizes = open});
      CHECK(gradient.variant.launches.size() == 1);
      CHECK(gradient.variant.cleared.empty());
      CHECK_FALSE(gradient.uses_atomics());
    }
  }
}

TEST_CASE("windows that follow one another add their work, and do not multiply it") {
  const Op ssim = read_op(catalogue_source("ssim"));
  const auto operations = [&](std::int64_t taps) {
    const Layout image = f32({3, 256, 256});
    const Compiled gradient = backward(ssim, {image, image, f32({taps})}, {"a"});
    return std::reduce(gradient.variant.operations.begin(), gradient.variant.operations.end());
  };
  CHECK(operations(65) < 2.5 * operations(33));
}

TEST_CASE("RMSNorm and softmax take one kernel forward, and no atomics either way") {
  for (const Shape& shape : {Shape{16384, 4096}, {1 << 19, 128}, {4096, 4096}, {1001, 777}}) {
    for (const Op& op : {read_op(kRmsNorm), read_op(kSoftmax)}) {
      INFO(op.name, show_shape(shape));
      std::vector inputs{f32(shape), f32({shape[1]})};
      inputs.resize(op.inputs.size());
      std::vector<std::string> wrt;
      for (const Input& input : op.inputs) wrt.push_back(input.name);
      const Compiled forward(op, inputs);
      CHECK(forward.variant.launches.size() == 1);
      CHECK_FALSE(forward.uses_atomics());
      const Compiled gradient = backward(op, inputs, wrt);
      CHECK(gradient.sweeps() == 1);
      CHECK_FALSE(gradient.uses_atomics());
    }
  }
}

TEST_CASE("the gradient of a shift or a stencil is a gather") {
  const Op stencil =
      read_op("op s(x[H, W]) -> y like x { y[i, j] = (x[i - 1, j] ?? 0) - (x[i, j + 2] ?? 0) }");
  const Op strided =
      read_op("op s(x[N], w[3]) -> y[(N - 1) // 2] { y[i] = sum(w[k] * x[2 * i + k] for k < 3) }");
  for (const Compiled& gradient :
       {backward(builtin("temporal_shift"), {f32({32, 8, 64, 3136}), i32({32, 4})}, {"x"}),
        backward(stencil, {f32({4096, 4096})}, {"x"}),
        backward(strided, {f32({1000001}), f32({3})}, {"x"})}) {
    CHECK(gradient.variant.launches.size() == 1);
    CHECK(gradient.variant.cleared.empty());
    CHECK_FALSE(gradient.uses_atomics());
  }
}

TEST_CASE("gradients that read the same data share a kernel, with 16-byte accesses") {
  for (const Compiled& gradient :
       {backward(builtin("scale"), {f32({1 << 26}), f32({1})}, {"x", "a"}),
        backward(builtin("interlace"), {f32({32, 8, 64, 3136}), f32({32, 4})}, {"x", "offset"}),
        backward(builtin("trilinear"), {f32({65536, 8, 256}), f32({65536, 3})},
                 {"feats", "points"})}) {
    CHECK(gradient.sweeps() == 1);
    CHECK(gradient.widths(gradient.variant.guards.inputs[0]->name) == Widths{16});
    CHECK_FALSE(gradient.uses_atomics());
  }
}

TEST_CASE("a misaligned buffer gets no wide access") {
  const std::vector inputs{f32({1 << 20}), f32({1})};
  CHECK(Compiled(builtin("scale"), inputs, {}, {.aligned = false}).widths() == Widths{4});
}

TEST_CASE("a symmetric total visits half the pairs, and its gradient is one sweep") {
  const Op potential = builtin("potential");
  CHECK(Compiled(potential, {f32({32768, 2})}).has_loop("ahead"));
  const Op lopsided =
      read_op("op l(x[N]) -> u[] { for i < N, j < N { u += rsqrt(x[i] + 2 * x[j]) } }");
  CHECK_FALSE(Compiled(lopsided, {f32({32768})}).has_loop("ahead"));

  const Compiled gradient = backward(potential, {f32({32768, 2})}, {"x"});
  CHECK(gradient.sweeps() == 1);
  CHECK(gradient.count([](const Value& value) {
    return value.is(Prim::kRsqrt) || value.is(Kind::kQuickRsqrt);
  }) == 1);
  CHECK_FALSE(gradient.uses_atomics());
}

TEST_CASE(
    "arithmetic over all pairs takes the cheap instructions, and elsewhere stays as written") {
  const Compiled force = backward(builtin("potential"), {f32({32768, 3})}, {"x"});
  CHECK(force.count([](const Value& value) { return value.is(Kind::kQuickRsqrt); }) == 1);
  // The first term of the sum of squares takes in `eps`.
  CHECK(force.count([](const Value& value) {
    return value.is(Prim::kSelect) && value[1].is(Kind::kParameter);
  }) == 1);
  // The cotangent meets its constant outside the sum.
  CHECK(force.count([](const Value& value) {
    return value.is(Prim::kMul) && value.depends_on_data() && value.variables().empty();
  }) == 1);

  const auto pairs = [](std::string_view term) {
    const Op op =
        read_op(concat("op f(x[N], z[N]; s = 1.0) -> y[N] { y[i] = sum(", term, " for j < N) }"));
    return Compiled(op, {f32({4096}), f32({4096})});
  };
  CHECK(pairs("exp(x[i] * z[j] / s)").has("og_exp2("));
  const auto divides_each_pair = [](const Value& value) {
    return value.is(Prim::kDiv) && !is_uniform(value);
  };
  CHECK(pairs("x[i] * z[j] / s").count(divides_each_pair) == 0);
  CHECK(pairs("floor(x[i] * z[j] / s)").count(divides_each_pair) == 1);
  CHECK_FALSE(pairs("rsqrt(x[i] * z[j] + s)").has("og_quick_rsqrt"));
  CHECK_FALSE(Compiled(read_op(kSoftmax), {f32({4096, 4096})}).has("og_exp2("));
}

TEST_CASE("the halves of a rotation share their loads, and its three gradients one sweep") {
  const Op rotary = read_op(R"(op rotary(x[B, S, 2 * D], c[S, D], s[S, D]) -> y like x {
    for b < B, t < S, d < D {
      y[b, t, d] = x[b, t, d] * c[t, d] - x[b, t, D + d] * s[t, d]
      y[b, t, D + d] = x[b, t, D + d] * c[t, d] + x[b, t, d] * s[t, d]
    }
  })");
  const std::vector inputs{f32({256, 2048, 128}), f32({2048, 64}), f32({2048, 64})};
  CHECK_FALSE(Compiled(rotary, inputs).has("og_select"));
  CHECK(backward(rotary, inputs, {"x", "c", "s"}).sweeps() == 1);

  // Blocks that each took part of an odd half would share its bursts of memory.
  const std::vector odd{f32({217, 2047, 126}), f32({2047, 63}), f32({2047, 63})};
  const PlacedLoop half = backward(rotary, odd, {"x", "c", "s"}).loop("d");
  CHECK(half.axis.extent == 63);
  CHECK(half.split.threads == 64);
  CHECK(half.split.tile() == 64);
}

TEST_CASE("a stencil loads whole vectors, though its taps are off by one") {
  const Op op =
      read_op("op s(x[H, W]) -> y like x { y[i, j] = x[i, j - 1] ?? 0 + x[i, j + 1] ?? 0 }");
  const Compiled compiled(op, {row_major(DType::kF16, {8192, 8192})});
  CHECK(compiled.widths("x").contains(16));
}

TEST_CASE("a table too large for L2 is added to a slab of columns at a time") {
  const Op rows =
      read_op("op rows(table[P, F], at[K]: int) -> y[K, F] { y[k, f] = table[at[k], f] }");
  const auto columns_are_slowest = [&](std::int64_t count) {
    const Compiled gradient = backward(rows, {f32({count, 256}), i32({1 << 18})}, {"table"});
    const PlacedLoop columns = gradient.loop("f");
    return columns.counts.spread == 4 && columns.depth < gradient.loop("k").depth;
  };
  CHECK(columns_are_slowest(1 << 16));
  CHECK_FALSE(columns_are_slowest(1 << 12));
}

TEST_CASE("a tensor that is sampled many times over is repacked by channel") {
  const Op op = read_op(R"(op f(x[C, W], at[K]: int) -> y[K, C] {
    y[k, c] = sum(x[c, at[k] + t] ?? 0 * (t + 1) for t < 6)
  })");
  const auto packs = [&](std::int64_t samples, std::string_view target) {
    const std::vector inputs{f32({64, 1000}), i32({samples})};
    const bool forward = !Compiled(op, inputs, {}, {}, target).scratch("x_packed").empty();
    const char* const sums = target == "cpu" ? "d_x_packed" : "d_x_sums";
    CHECK(backward(op, inputs, {"x"}, {}, {}, target).scratch(sums).empty() != forward);
    return forward;
  };
  CHECK(packs(10000, "cpu"));
  CHECK_FALSE(packs(100, "cpu"));
  CHECK(packs(10000, "sm_90"));
}

TEST_CASE("on the CPU, the tasks of a scatter share one pass over its rows") {
  const Op rows =
      read_op("op rows(table[P, F], at[K]: int) -> y[K, F] { y[k, f] = table[at[k], f] }");
  const Compiled gradient =
      backward(rows, {f32({8192, 256}), i32({32768})}, {"table"}, {}, {}, "cpu");
  const KernelCode& code = gradient.schedule.kernels.at(0).code;
  const Loop* loop = &first_loop(code.body);
  REQUIRE(loop->variable->label.starts_with('k'));
  while (loop->variable->label.starts_with('k')) loop = &first_loop(loop->body);
  CHECK((loop->variable == code.ids.block));
}

TEST_CASE("a scatter takes atomics only on a GPU") {
  const Op rows =
      read_op("op rows(table[P, F], at[K]: int) -> y[K, F] { y[k, f] = table[at[k], f] }");
  const std::vector inputs{f32({65536, 256}), i32({1 << 18})};
  const Compiled on_gpu = backward(rows, inputs, {"table"});
  CHECK(on_gpu.uses_atomics());
  CHECK(on_gpu.widths("d_table") == Widths{16});
  CHECK_FALSE(backward(rows, inputs, {"table"}, {}, {}, "cpu").uses_atomics());
}

TEST_CASE("a total that every element needs is computed once, by the whole device") {
  const Op normalise =
      read_op("op n(x[N]) -> y like x { let total = sum(x[i] for i < N); y[i] = x[i] / total }");
  const Compiled compiled(normalise, {f32({1 << 26})});
  CHECK(compiled.sweeps() == 2);
  CHECK(compiled.leaves_partials());
}

TEST_CASE("scratch stays within twice the inputs and outputs plus 64 MB") {
  // Storing the scores would take 16 GB.
  const Op attention = read_op(R"(
      op attend(q[N, E], k[N, E], v[N, C]) -> y[N, C] {
        for i < N {
          let weight[j < N] = exp(sum(q[i, e] * k[j, e] for e < E))
          for c < C { y[i, c] = sum(weight[j] * v[j, c] for j < N) }
        }
      })");
  const std::vector tokens{f32({65536, 64}), f32({65536, 64}), f32({65536, 48})};
  const std::vector boxes{row_major(DType::kF16, {2, 256, 200, 304}), f32({1024, 4}), i32({1024})};
  for (const std::string_view target : {"sm_90", "cpu"}) {
    for (const Compiled& compiled :
         {Compiled(attention, tokens, {}, {}, target),
          backward(attention, tokens, {"q", "k", "v"}, {}, {}, target),
          backward(builtin("potential"), {f32({1 << 20, 3})}, {"x"}, {}, {}, target),
          backward(builtin("roi_align"), boxes, {"x", "boxes"},
                   {{"out_h", std::int64_t{7}}, {"out_w", std::int64_t{7}}}, {}, target)}) {
      std::int64_t bytes = 0;
      for (const auto* layouts : {&compiled.call.inputs, &compiled.call.outputs}) {
        for (const Layout& layout : *layouts)
          bytes += element_count(layout.shape) * size_in_bytes(layout.dtype);
      }
      CHECK(steps_for(compiled.variant, compiled.call).workspace_bytes <= 2 * bytes + 64'000'000);
    }
  }
}

TEST_CASE("indices are 32 bits wide unless the span needs more") {
  const Op scale = builtin("scale");
  CHECK_FALSE(Compiled(scale, {f32({1 << 30}), f32({1})}).has("og_i64"));
  CHECK(Compiled(scale, {{DType::kF32, {3000}, {1 << 20}}, f32({1})}).has("og_i64"));
}

TEST_CASE("a variant serves exactly the calls that its sizes admit") {
  const Op sums = read_op("op sums(x[R, D]) -> y[R] { y[r] = sum(x[r, d] for d < D) }");
  const Compiled open(sums, {f32({100, 64})}, {}, {.open_sizes = {{"R", 8, 4000, 4}}});
  const auto serves_shape = [&](const Layout& layout) {
    return serves(open.variant, bind_call(sums, {layout}));
  };
  CHECK(serves_shape(f32({8, 64})));
  CHECK(serves_shape(f32({4000, 64})));
  CHECK_FALSE(serves_shape(f32({4, 64})));
  CHECK_FALSE(serves_shape(f32({4004, 64})));
  CHECK_FALSE(serves_shape(f32({102, 64})));
  CHECK_FALSE(serves_shape(f32({100, 32})));
  CHECK_FALSE(serves_shape({DType::kF32, {100, 64}, {65, 1}}));
  CHECK_FALSE(serves_shape(row_major(DType::kF16, {100, 64})));
}

TEST_CASE("a stride that no element depends on is ignored") {
  const Op scale = builtin("scale");
  const auto call_of = [&](Shape shape, Shape strides) {
    return bind_call(scale, {{DType::kF32, std::move(shape), std::move(strides)}, f32({1})});
  };
  const Compiled row(scale, {f32({1, 64}), f32({1})});
  CHECK(serves(row.variant, call_of({1, 64}, {777, 1})));
  CHECK_FALSE(serves(row.variant, call_of({1, 64}, {64, 2})));
  const Compiled empty(scale, {f32({0, 64}), f32({1})});
  CHECK(serves(empty.variant, call_of({0, 64}, {5, 3})));
}

TEST_CASE("the sizes refuse an unguarded access out of range") {
  const Op next = read_op("op next(x[N]) -> y like x { y[i] = x[i + 1] }");
  CHECK(thrown<RangeError>([&] { Compiled(next, {f32({5})}); }) ==
        containing("next, line 1: index 5 is out of range for axis 0 of x, whose size is 5"));
}

TEST_CASE("the same call gives the same source, so that the disk cache hits") {
  const auto source = [] {
    return backward(builtin("roi_align"), {f32({2, 16, 20, 30}), f32({10, 4}), i32({10})},
                    {"x", "boxes"})
        .variant.source;
  };
  CHECK(source() == source());
}

TEST_CASE("an upsampler and the gradient of a stride visit only the taps that exist") {
  const std::vector inputs{f32({2, 8, 64, 64}), f32({4, 4})};
  for (const char* factor : {"up", "down"}) {
    const Attributes attributes{{factor, std::int64_t{2}}, {"pad0", std::int64_t{3}}};
    for (const Compiled& compiled : {Compiled(builtin("upfirdn2d"), inputs, attributes),
                                     backward(builtin("upfirdn2d"), inputs, {"x"}, attributes)}) {
      CHECK(compiled.count([](const Value& value) { return value.is(Prim::kEqual); }) == 0);
      CHECK_FALSE(compiled.uses_atomics());
    }
  }
}

TEST_CASE("a search goes in runs where it is long and bound by arithmetic") {
  const auto in_runs = [](const Compiled& compiled) { return compiled.has_loop("_run"); };
  CHECK(in_runs({builtin("chamfer"), {f32({2, 1000, 3}), f32({2, 3001, 3})}}));
  CHECK_FALSE(in_runs({builtin("chamfer"), {f32({2, 40, 3}), f32({2, 40, 3})}}));
  const Op best = read_op("op f(x[R, D]) -> y[R]: int { y[r] = argmax(x[r, d] for d < D) }");
  CHECK_FALSE(in_runs({best, {f32({1000, 4096})}}));
}

TEST_CASE("the axes of a sampling grid stay apart, so that a block can take a square of it") {
  const Compiled sampler(builtin("grid_sample_2d"),
                         {f32({4, 32, 200, 300}), f32({4, 200, 300, 2})});
  CHECK(sampler.loop("p").axis.extent == 200);
  CHECK(sampler.loop("q").axis.extent == 300);
}

TEST_CASE("a hash grid too large for L2 is visited a few levels at a time") {
  const auto sums_levels_apart = [](std::int64_t rows) {
    const std::vector inputs{f32({1 << 18, 3}), f32({rows, 2}), f32({16}), i32({16}), i32({17})};
    return !backward(builtin("hash_grid"), inputs, {"x", "table"}).scratch("d_x_parts").empty();
  };
  CHECK(sums_levels_apart(16 << 19));
  CHECK_FALSE(sums_levels_apart(16 << 12));
}

TEST_CASE("a softmax down long columns takes a sweep for each reduction, in whole lines") {
  const auto sweeps = [](std::int64_t length) {
    const Layout columns{DType::kF32, {4096, length}, {1, 4096}};
    return Compiled(read_op(kSoftmax), {columns}).sweeps();
  };
  CHECK(sweeps(4096) == 3);
  CHECK(sweeps(128) == 1);
}

TEST_CASE("a window's taps come from whole vectors, at the edges too") {
  const Compiled volume(builtin("correlation"), {f32({8, 64, 48, 64}), f32({8, 64, 48, 64})});
  for (const char* tensor : {"a", "b", "y"}) CHECK(volume.widths(tensor) == Widths{16});
}

TEST_CASE("a small table of long sums is added up once, however many points look it up") {
  const Op op = read_op(R"(op centre(x[N], label[N]: int; classes = 4) -> y[N] {
    acc total[classes]
    for i < N { total[label[i]] += x[i] }
    y[i] = x[i] - total[label[i]] / N
  })");
  constexpr std::int64_t kPoints = 100000;
  for (const std::string_view target : {"cpu", "sm_90"}) {
    for (const std::int64_t classes : {2, 8, 12, 100}) {
      INFO(target, " with ", classes);
      const std::vector inputs{f32({kPoints}), i32({kPoints})};
      const Attributes attributes{{"classes", classes}};
      for (const Compiled& compiled : {Compiled(op, inputs, attributes, {}, target),
                                       backward(op, inputs, {"x"}, attributes, {}, target)}) {
        for (const Variant::Launch& launch : compiled.variant.launches) {
          CHECK(launch.work < 1000 * kPoints);
        }
      }
    }
  }
}

TEST_CASE(
    "on a GPU, a stride that changes arrives whole, since the assembler may shift it wrongly") {
  const Op op = read_op("op thin(x[N, M]) -> y[N // 2, M] { y[n, m] = x[2 * n, m] * x[n, m] }");
  const CompileOptions options{.open_sizes = {{.name = "M", .smallest = 1, .largest = 4096}}};
  const Compiled compiled(op, {f32({600, 100})}, {}, options);
  const Values& scalars = compiled.variant.launches.at(0).scalars;
  CHECK(std::ranges::any_of(scalars, [](const Value& scalar) {
    return is<Intrinsic::HostProduct>(scalar) &&
           evaluate_size(scalar, std::array{std::int64_t{7}}) == 14;
  }));
  CHECK(compiled.has("(int)product0"));
}

}  // namespace
}  // namespace og::test
