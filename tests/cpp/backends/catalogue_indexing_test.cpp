// The catalogue's ops that sample, hash, search and filter, against the interpreter. The Python
// tests hold the interpreter to independent formulas.
#include <array>
#include <limits>

#include "jit/derive/vjp.h"
#include "jit/os/environment.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/formats.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using enum DType;

/// Each case costs the emulator a few compiles, so by default the tests run a covering set.
bool is_thorough() { return environment_flag("OPGRAFT_TEST_EVERY_MODE"); }

struct Example {
  std::string name;
  Tensors inputs;
  Attributes attributes;
};

/// Some lie beyond each edge of [low, high].
Tensor positions(Shape shape, double low, double high) {
  const double margin = (high - low) / 4;
  return random_tensor(std::move(shape), 2, kF64, low - margin, high + margin);
}

Example grid_2d(Attributes attributes = {}) {
  return {"grid_sample_2d",
          {random_tensor({2, 8, 5, 6}, 1), positions({2, 3, 7, 2}, -1, 1)},
          std::move(attributes)};
}

Example grid_3d(Attributes attributes = {}) {
  return {"grid_sample_3d",
          {random_tensor({2, 3, 3, 4, 5}, 1), positions({2, 2, 3, 4, 3}, -1, 1)},
          std::move(attributes)};
}

Example attention() {
  return {"deform_attention",
          {random_tensor({2, 26, 2, 8}, 1), tensor({2, 2}, {4, 5, 2, 3}, kI64),
           tensor({2}, {0, 20}, kI64), positions({2, 5, 2, 2, 3, 2}, 0, 1),
           random_tensor({2, 5, 2, 2, 3}, 3)}};
}

/// The first level is dense, and the others are hashed.
Example hash_grid() {
  return {"hash_grid",
          {positions({37, 3}, 0, 1), random_tensor({127, 2}, 1), tensor({3}, {2, 4.5, 8.25}),
           tensor({3}, {3, 6, 10}, kI32), tensor({4}, {0, 32, 96, 127}, kI32)}};
}

Example chamfer() {
  return {"chamfer", {random_tensor({2, 70, 3}, 1), random_tensor({2, 45, 3}, 2)}};
}

Example upfirdn2d(int up, int down, int pad0, int pad1) {
  return {"upfirdn2d",
          {random_tensor({2, 3, 6, 8}, 1), random_tensor({4, 3}, 2)},
          {{"up", up}, {"down", down}, {"pad0", pad0}, {"pad1", pad1}}};
}

std::vector<Example> examples() {
  std::vector<Example> all{grid_2d(),
                           grid_3d({{"padding", "reflection"}}),
                           attention(),
                           hash_grid(),
                           chamfer(),
                           {"correlation",
                            {random_tensor({2, 5, 4, 12}, 1), random_tensor({2, 5, 4, 12}, 2)},
                            {{"radius", 1}, {"step", 2}}},
                           upfirdn2d(2, 1, 2, 1)};
  if (is_thorough()) {
    all.insert(all.end(),
               {grid_2d({{"mode", "nearest"}, {"padding", "reflection"}, {"align_corners", true}}),
                grid_2d({{"mode", "bicubic"}, {"padding", "border"}}),
                grid_3d({{"mode", "nearest"}, {"padding", "border"}}), upfirdn2d(1, 2, 2, 1),
                upfirdn2d(3, 2, -1, 4)});
  }
  return all;
}

void check_with_gradients(const Example& example, DType dtype, RunOptions options) {
  INFO(example.name, " in ", name_of(dtype));
  options.attributes = example.attributes;
  const RunOptions reference{.attributes = example.attributes};
  const Op op = builtin(example.name);
  const Tensors inputs = in_format(example.inputs, dtype);
  const Tensors outputs = run(op, inputs, reference);
  const Tensors cotangents = random_seeds(outputs, 7);
  CHECK(differences(run(op, inputs, options), outputs) == "");
  CHECK(differences(gradients(op, inputs, options, cotangents),
                    gradients(op, inputs, reference, cotangents)) == "");
}

/// The Python tests have the CPU, so the quick run leaves it out.
template <class Test>
void on_devices(const Test& test, std::uint64_t placements = 0) {
  on_every_backend(
      [&](const RunOptions& options) {
        if (options.backend != Backend::kCpu || is_thorough()) test(options);
      },
      placements);
}

TEST_CASE("indexing ops and their gradients equal the interpreter's") {
  constexpr std::array kFormats{kF32, kF16, kBF16, kF64};
  std::size_t turn = 0;
  for (const Example& example : examples()) {
    for (const std::size_t end = turn + (is_thorough() ? kFormats.size() : 1); turn < end; ++turn) {
      const DType dtype = kFormats[turn % kFormats.size()];
      on_devices([&](const RunOptions& options) { check_with_gradients(example, dtype, options); },
                 is_thorough() && dtype == kF32 ? 2 : 0);
    }
  }
}

TEST_CASE("indexing ops' gradients agree with finite differences, to second order") {
  for (const Example& example : examples()) {
    INFO(example.name);
    on_every_backend([&](RunOptions options) {
      if (options.backend != Backend::kReference && !is_thorough()) return;
      options.attributes = example.attributes;
      CHECK(gradient_error(builtin(example.name), example.inputs, options) == "");
    });
  }
}

/// The example with positions that are huge or not finite in one of its inputs.
Example gone_astray(Example example, std::size_t input) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  std::int64_t element = 0;
  for (const double far : {std::numeric_limits<double>::quiet_NaN(), kInf, -kInf, 3e9, -3e9}) {
    example.inputs[input].set(element, far);
    element += 7;
  }
  return example;
}

TEST_CASE("indexing ops stay within their tensors, wherever a position lies") {
  on_devices([](const RunOptions& options) {
    check_with_gradients(gone_astray(grid_2d(), 1), kF32, options);
    check_with_gradients(gone_astray(attention(), 3), kBF16, options);
  });
}

TEST_CASE("a level that leaves its tensor is a range error") {
  Example example = attention();
  example.inputs[2] = tensor({2}, {0, 24}, kI64);
  const Op op = builtin(example.name);
  on_devices([&](const RunOptions& options) {
    CHECK(thrown<RangeError>([&] { run(op, in_format(example.inputs, kBF16), options); }) ==
          containing("out of range for axis 1 of value, whose size is 26"));
  });
}

TEST_CASE("chamfer gives a tie to the lowest index") {
  const Tensors inputs{filled({2, 70, 3}, 1, kF32), filled({2, 45, 3}, 0, kF32)};
  on_devices([&](const RunOptions& options) {
    const Tensors outputs = run(builtin("chamfer"), inputs, options);
    CHECK(outputs[2].values() == filled({2, 70}, 0).values());
    CHECK(outputs[3].values() == filled({2, 45}, 0).values());
  });
}

std::int64_t work_of(const Steps& steps) {
  std::int64_t work = 0;
  for (const auto& step : steps.list) {
    if (const auto* launch = std::get_if<LaunchStep>(&step)) work += launch->work;
  }
  return work;
}

TEST_CASE("chamfer needs memory for its points, not for their pairs, and searches only once") {
  constexpr std::int64_t kPoints = 1 << 14;
  const Op op = builtin("chamfer");
  const Tensor cloud = filled({1, kPoints, 3}, 0, kF32);
  const Tensor index = filled({1, kPoints}, 0, kI64);
  const Tensor cotangent = filled({1, kPoints}, 0, kF32);
  for (const char* target : {"cpu", "sm_90"}) {
    INFO(target);
    const auto steps_of = [&](const Op& either, const Tensors& inputs) {
      const Call call = bind_tensors(either, inputs);
      return steps_for(compile(either, call, named_target(target), {}), call);
    };
    const Steps forward = steps_of(op, {cloud, cloud});
    const Steps backward =
        steps_of(vjp(op, {"a", "b"}), {cloud, cloud, index, index, cotangent, cotangent});
    CHECK(forward.workspace_bytes < 1024 * kPoints);
    CHECK(backward.workspace_bytes < 1024 * kPoints);
    CHECK(100 * work_of(backward) < work_of(forward));
  }
}

}  // namespace
}  // namespace og::test
