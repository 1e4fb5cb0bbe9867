#include "jit/lang/catalogue.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

TEST_CASE("each file of the catalogue holds the op that it is named for") {
  for (const CatalogueEntry& entry : catalogue()) CHECK(read_op(entry.source).name == entry.name);
  CHECK_THROWS_WITH_AS(catalogue_source("roi"), doctest::Contains("no op named 'roi'; it has "),
                       ArgumentError);
}

/// The op's vjp and batch, and its jvp if it has a real output.
std::vector<Op> derived(const Op& op) {
  std::vector<std::string> all;
  for (const Input& input : op.inputs) all.push_back(input.name);
  std::vector<Op> ops = {vjp(op, real_input_names(op)), batch(op, all)};
  if (std::ranges::count(op.outputs, Type::kReal, &Output::type) > 0)
    ops.push_back(jvp(op, real_input_names(op)));
  return ops;
}

TEST_CASE("derived ops print and compile again, to second order") {
  for (const CatalogueEntry& entry : catalogue()) {
    for (const Op& first : derived(read_op(entry.source))) {
      CHECK(refusal(print(first)) == "accepted");
      for (const Op& second : derived(first)) CHECK(refusal(print(second)) == "accepted");
    }
  }
}

Tensor counting_image() {
  std::vector<double> pixels(36);
  std::iota(pixels.begin(), pixels.end(), 1);
  return tensor({1, 1, 6, 6}, pixels);
}

Tensors one_box(const Tensor& image, const std::vector<double>& box, double batch = 0) {
  return {image, tensor({1, 4}, box), filled({1}, batch, DType::kI64)};
}

Tensor roi_align(const Tensors& inputs, const Attributes& attributes = {}) {
  return run_source(catalogue_source("roi_align"), inputs, attributes)[0];
}

TEST_CASE("a printed vjp gives the same gradient") {
  const std::map<std::string, Tensors> inputs_of = {
      {"interlace", {random_tensor({1, 4, 2, 2}, 1), random_tensor({1, 2}, 2)}},
      {"potential", {random_tensor({4, 2}, 3)}},
      {"roi_align", one_box(counting_image(), {-1.7, 0.4, 3.3, 6.9})},
      {"trilinear", {random_tensor({2, 8, 2}, 4), random_tensor({2, 3}, 5)}}};
  for (const auto& [name, inputs] : inputs_of) {
    const Op op = read_op(catalogue_source(name));
    const Op backward = vjp(op, real_input_names(op));
    const Tensors outputs = run(op, inputs);
    const Tensors arguments = derivative_inputs(inputs, outputs, random_seeds(outputs, 6));
    CHECK(differences(run(read_op(print(backward)), arguments), run(backward, arguments)) == "");
  }
}

TEST_CASE("roi_align averages bilinear samples, which are 0 beyond the image") {
  const Tensors inputs = one_box(counting_image(), {-2, -2, 22, 22});
  CHECK(difference(roi_align(inputs, {{"out_h", 3}, {"out_w", 3}, {"spatial_scale", 0.25}}),
                   {4.5, 6.5, 8.5, 16.5, 18.5, 20.5, 28.5, 30.5, 32.5}) == "");
  CHECK(difference(roi_align(inputs, {{"out_h", 3}, {"out_w", 3}}),
                   {14.1640625, 0, 0, 0, 0, 0, 0, 0, 0}) == "");
}

TEST_CASE("roi_align skips only samples that are 0") {
  // A fixed sampling ratio visits every sample, so the same count must give the same answer.
  const Tensor image = random_tensor({1, 1, 3, 4}, 7, DType::kF64, -2, -1);
  for (const char* mode : {"avg", "max", "onnx_max"}) {
    for (const double start : {-70.0, -40.25, -37.5, -20.1, -1.6, 0.0, 2.9, 50.0}) {
      const Tensors inputs = one_box(image, {start, start - 1, start + 39.5, start + 38.5});
      CHECK(difference(roi_align(inputs, {{"mode", mode}}),
                       roi_align(inputs, {{"mode", mode}, {"sampling_ratio", 40}})) == "");
    }
  }
}

TEST_CASE("roi_align ends on any box and any image") {
  for (const char* mode : {"avg", "max"}) {
    for (const double far : {1e9, 1e30, kInf, std::numeric_limits<double>::quiet_NaN()}) {
      const Tensors inputs = one_box(filled({1, 1, 3, 3}, -1), {-far, -far, far, far});
      CHECK(difference(roi_align(inputs, {{"mode", mode}}), std::vector{0.0}) == "");
    }
    CHECK(roi_align(one_box(filled({1, 1, 0, 3}, 1), {-1, -1, 1, 1}), {{"mode", mode}})[0] == 0);
    CHECK(roi_align(one_box(counting_image(), {3, 3, 1, 1}),
                    {{"mode", mode}, {"aligned", true}})[0] == 0);
  }
}

TEST_CASE("roi_align reports a bad batch index wherever the box lies") {
  CHECK_THROWS_WITH_AS(roi_align(one_box(counting_image(), {50, 50, 60, 60}, 1)),
                       doctest::Contains("index 1 is out of range for axis 0 of x"), RangeError);
}

}  // namespace
}  // namespace og::test
