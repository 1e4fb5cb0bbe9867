// Ops of the catalogue, and two that fold a row and then use it, against plain loops.
#include <array>
#include <functional>

#include "jit/derive/vjp.h"
#include "jit/os/environment.h"
#include "jit/pipeline.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/backends/formulas.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/formats.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using enum DType;
using Int = std::int64_t;

struct Example {
  Op op;
  Tensors inputs;
  std::function<Tensor(const Tensors&)> formula;
  Attributes attributes;
};

Example roi_align_example(const formula::Pooling& pooling) {
  // Inside, across two edges, thinner than a pixel, and wholly outside.
  const Tensor boxes = tensor({4, 4}, {1.3, 2.1, 11.7, 9.4, -4.6, 5.2, 7.9, 21.3, 6.2, 3.3, 6.9,
                                       12.6, 40.1, 41.2, 50.3, 47.4});
  return {builtin("roi_align"),
          {random_tensor({2, 8, 7, 9}, 1), boxes, tensor({4}, {1, 0, 1, 0}, kI64)},
          [=](const Tensors& in) { return formula::roi_align(in[0], in[1], in[2], pooling); },
          {{"out_h", pooling.out_h},
           {"out_w", pooling.out_w},
           {"spatial_scale", pooling.spatial_scale},
           {"sampling_ratio", pooling.sampling_ratio},
           {"aligned", pooling.aligned},
           {"mode", pooling.mode}}};
}

std::vector<Example> examples() {
  return {{builtin("scale"),
           {random_tensor({5, 132}, 1), random_tensor({5, 1}, 2)},
           [](const Tensors& in) { return formula::scale_rows(in[0], in[1]); }},
          {builtin("temporal_shift"),
           {random_tensor({2, 4, 6, 12}, 1), tensor({2, 3}, {0, 1, -2, 5, -1, 3}, kI32)},
           [](const Tensors& in) { return formula::temporal_shift(in[0], in[1]); }},
          {builtin("interlace"),
           {random_tensor({2, 4, 6, 12}, 1), tensor({2, 3}, {0.3, 1.6, -2.2, 4.5, -0.7, 2.9})},
           [](const Tensors& in) { return formula::interlace(in[0], in[1]); }},
          {builtin("trilinear"),
           {random_tensor({37, 8, 12}, 1), random_tensor({37, 3}, 2)},
           [](const Tensors& in) { return formula::trilinear(in[0], in[1]); }},
          {builtin("potential"),
           {random_tensor({70, 3}, 1)},
           [](const Tensors& in) { return formula::potential(in[0], 0.05); },
           {{"eps", 0.05}}},
          roi_align_example({2, 3, 0.5, 0, true, "avg"}),
          roi_align_example({3, 2, 0.5, 2, false, "avg"}),
          roi_align_example({2, 2, 0.5, 0, false, "max"}),
          roi_align_example({2, 2, 0.5, 2, true, "onnx_max"}),
          {read_op(kRmsNorm),
           {random_tensor({9, 200}, 1), random_tensor({200}, 2)},
           [](const Tensors& in) { return formula::rms_norm(in[0], in[1], 1e-5); }},
          {read_op(kSoftmax), {random_tensor({3, 3, 67}, 1, kF64, -4, 4)}, [](const Tensors& in) {
             return formula::softmax(in[0]);
           }}};
}

/// Calls `test` with each example and the options for each back end.
template <class Test>
void on_every_example(const Test& test, std::uint64_t placements = 0) {
  int number = 0;
  for (const Example& example : examples()) {
    INFO("example ", number, ": ", example.op.name);
    const auto with_attributes = [&](RunOptions options) {
      options.attributes = example.attributes;
      test(example, options);
    };
    on_every_backend(with_attributes, placements);
    ++number;
  }
}

TEST_CASE("each op equals its formula, in each format") {
  on_every_example([](const Example& example, const RunOptions& options) {
    for (const DType dtype : {kF64, kF32, kF16, kBF16}) {
      INFO(name_of(dtype));
      const Tensors inputs = in_format(example.inputs, dtype);
      CHECK(difference(run(example.op, inputs, options)[0], example.formula(inputs)) == "");
    }
  });
}

TEST_CASE("each op's gradients agree with finite differences, to second order") {
  on_every_example([](const Example& example, const RunOptions& options) {
    CHECK(gradient_error(example.op, example.inputs, options) == "");
  });
}

TEST_CASE("every placement gives the same values and gradients") {
  const auto test = [](const Example& example, const RunOptions& options) {
    const Tensors inputs = in_format(example.inputs, kF32);
    const Tensors expected{example.formula(inputs)};
    CHECK(differences(run(example.op, inputs, options), expected, 1e-4) == "");
    const Tensors cotangents = random_seeds(in_format(expected, kF32), 7);
    CHECK(differences(gradients(example.op, inputs, options, cotangents),
                      gradients(example.op, inputs, {.attributes = example.attributes}, cotangents),
                      1e-4) == "");
  };
  on_every_example(test, 2);
}

void check_compiles(const Example& example, DType dtype, const Target& target) {
  const Tensors inputs = in_format(example.inputs, dtype);
  const RunOptions options{.attributes = example.attributes};
  const Tensors outputs = run(example.op, inputs, options);
  const auto check = [&](const Op& op, const Tensors& arguments) {
    INFO(op.name, " in ", name_of(dtype), " for ", name_of(target));
    const Variant variant = compile(op, bind_tensors(op, arguments, options), target, {});
    const Binary binary = compile_cuda(variant.source, target.architecture);
    CHECK(binary.code.starts_with("\177ELF"));
    CHECK(binary.log.find("warning") == std::string::npos);
  };
  check(example.op, inputs);
  check(vjp(example.op, real_input_names(example.op)), derivative_inputs(inputs, outputs, outputs));
}

TEST_CASE("NVRTC compiles each op and its gradient, in each format, from sm_75 to sm_120") {
  // The lengths have no common factor, so stepping through both together meets every pair. Each
  // example takes the next few pairs, or with OPGRAFT_TEST_EVERY_GPU all of them.
  constexpr std::array kGpus{"sm_75", "sm_90", "sm_120", "sm_80", "sm_100", "sm_86", "sm_89"};
  constexpr std::array kFormats{kF32, kF16, kBF16, kF64};
  const std::size_t pairs =
      environment_flag("OPGRAFT_TEST_EVERY_GPU") ? kGpus.size() * kFormats.size() : 3;
  std::size_t step = 0;
  for (const Example& example : examples()) {
    for (const std::size_t end = step + pairs; step < end; ++step) {
      check_compiles(example, kFormats[step % kFormats.size()],
                     named_target(kGpus[step % kGpus.size()]));
    }
  }
  CHECK(step >= kGpus.size() * kFormats.size());
}

TEST_CASE("temporal_shift refuses too few rows of shifts") {
  const Tensors inputs{filled({2, 3, 1, 1}, 1), filled({1, 1}, 0, kI32)};
  CHECK(thrown<ArgumentError>([&] { run(builtin("temporal_shift"), inputs); }) ==
        "temporal_shift: axis 0 of shift[N, G] must be N = 2 (as in x), but got shape [1, 1]");
}

TEST_CASE("roi_align at its edges") {
  const Op op = builtin("roi_align");
  const Tensor map = tensor({1, 1, 2, 2}, {1, 2, 3, 4}, kF32);
  const Tensor whole = tensor({1, 4}, {0, 0, 2, 2}, kF32);
  const Tensor first = filled({1}, 0, kI64);
  SUBCASE("no boxes") {
    on_every_backend([&](const RunOptions& options) {
      const Tensors inputs{map, filled({0, 4}, 0, kF32), filled({0}, 0, kI64)};
      CHECK(run(op, inputs, options)[0].shape() == Shape{0, 1, 1, 1});
      CHECK(gradients(op, inputs, options)[0].values() == std::vector{0.0, 0.0, 0.0, 0.0});
    });
  }
  SUBCASE("a batch index past the batch") {
    on_every_backend([&](const RunOptions& options) {
      CHECK(thrown<RangeError>([&] {
              run(op, {map, whole, filled({1}, 1, kI64)}, options);
            }) == containing("index 1 is out of range for axis 0 of x, whose size is 1"));
    });
  }
  SUBCASE("half features with f32 boxes") {
    on_every_backend([&](RunOptions options) {
      options.attributes = {{"out_h", 2}, {"out_w", 2}, {"sampling_ratio", 1}};
      const Tensors inputs{map.as(kBF16), whole, first};
      CHECK(run(op, inputs, options)[0].values() == std::vector{2.5, 3.0, 3.5, 4.0});
      options.attributes["aligned"] = true;
      const Tensor y = run(op, inputs, options)[0];
      CHECK(y.dtype() == kBF16);
      CHECK(y.values() == map.values());
    });
  }
  SUBCASE("the two maxima") {
    on_every_backend([&](RunOptions options) {
      const Tensors inputs{filled({1, 1, 4, 4}, 1, kF32), tensor({1, 4}, {1, 1, 3, 3}, kF32),
                           first};
      options.attributes = {{"sampling_ratio", 1}, {"aligned", true}, {"mode", "max"}};
      CHECK(run(op, inputs, options)[0][0] == 1);
      options.attributes["mode"] = "onnx_max";
      CHECK(run(op, inputs, options)[0][0] == 0.25);
    });
  }
}

}  // namespace
}  // namespace og::test
