// The hand-tuned RoiAlign kernels, against the interpreter running the op's definition.
#include <algorithm>
#include <cmath>
#include <limits>
#include <regex>

#include "jit/call/layout.h"
#include "jit/pipeline.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/dice.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using Int = std::int64_t;
using enum DType;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Recipe recipe_of(std::vector<Derivation> steps = {}) {
  return {std::string(catalogue_source("roi_align")), "roi_align", std::move(steps)};
}
Recipe gradient_in(std::vector<std::string> inputs) {
  return recipe_of({{Derivation::Kind::kVjp, std::move(inputs)}});
}

struct Case {
  Shape image;
  Int boxes = 3;
  Int out_h = 7;
  Int out_w = 7;
  Int ratio = 0;
  bool aligned = true;
  bool awkward = true;  // It also has the boxes of awkward_boxes().
  DType dtype = kF32;
  bool channels_last = false;
  int misalignment = 0;
  std::optional<std::uint64_t> open_sizes;

  [[nodiscard]] Attributes attributes() const {
    return {{"out_h", out_h},
            {"out_w", out_w},
            {"spatial_scale", 0.5},
            {"sampling_ratio", ratio},
            {"aligned", aligned}};
  }
};

std::vector<double> awkward_boxes(double w, double h) {
  const std::vector<std::vector<double>> boxes{
      {1, 1, 29, 15},                // Whole pixels.
      {w - 3, h - 5, 2, 1},          // Inside out.
      {5, 5, 5, 9},                  // No width.
      {7, 7, 7.000001, 7.000002},    // Bins smaller than the rounding.
      {-9, -7, w + 8, h + 5},        // Over every edge.
      {w + 1, h + 1, w + 9, h + 9},  // Touches only the last pixel.
      {-40, 3, -20, 9},              // Outside.
      {-3e9, 2, 4e9, 6},
      {2, kNan, 9, 9},
      {2, 2, 9, kInf},
      {-kInf, 2, 9, 5}};
  std::vector<double> corners;
  for (const auto& box : boxes) corners.insert(corners.end(), box.begin(), box.end());
  return corners;
}

/// x, boxes, batch and a cotangent.
Tensors inputs_of(const Case& c) {
  const auto [images, channels, h, w] = std::tuple(c.image[0], c.image[1], c.image[2], c.image[3]);
  const double across = 2.0 * static_cast<double>(w);
  const double down = 2.0 * static_cast<double>(h);
  std::vector<double> corners = c.awkward ? awkward_boxes(across, down) : std::vector<double>{};
  Dice dice(1);
  for (Int box = 0; box < c.boxes; ++box) {
    const double left = dice.fraction() * across - 2;
    const double top = dice.fraction() * down - 2;
    const double size = std::pow(dice.fraction(), 3);
    corners.insert(corners.end(),
                   {left, top, left + size * across, top + dice.fraction() * size * down});
  }
  const Int count = std::ssize(corners) / 4;
  const Shape strides = c.channels_last ? Shape{h * w * channels, 1, w * channels, channels}
                                        : row_major(c.dtype, c.image).strides;
  return {random_tensor(c.image, 2, c.dtype).with_strides(strides, c.misalignment),
          tensor({count, 4}, corners, kF32),
          random_tensor({count}, 3, kI32, 0, static_cast<double>(images)),
          random_tensor({count, channels, c.out_h, c.out_w}, 4, c.dtype)};
}

Tensors for_recipe(const Recipe& recipe, Tensors inputs) {
  if (recipe.steps.empty()) inputs.pop_back();
  return inputs;
}

Variant variant_of(const Recipe& recipe, const Tensors& inputs, const Attributes& attributes,
                   std::string_view target = "sm_90") {
  const Op op = build(recipe);
  const Call call = bind_tensors(op, for_recipe(recipe, inputs), {.attributes = attributes});
  return compile(recipe, op, call, named_target(target), {});
}

bool is_tuned(const Recipe& recipe, const Tensors& inputs, const Attributes& attributes,
              std::string_view target = "sm_90") {
  // Only generated kernels have their operations counted.
  return variant_of(recipe, inputs, attributes, target).operations.empty();
}

/// With each match of a regular expression in its source replaced.
Recipe edited(Recipe recipe, const std::string& pattern, const std::string& replacement) {
  std::string source = std::regex_replace(recipe.source, std::regex(pattern), replacement);
  REQUIRE_MESSAGE(source != recipe.source, pattern);
  recipe.source = std::move(source);
  return recipe;
}

/// Calls `test` with the op, its inputs and the options, in each direction and on each GPU.
template <class Test>
void on_tuned_kernels(const Case& c, const Tensors& inputs, const Test& test) {
  for (const Recipe& recipe : {recipe_of(), gradient_in({"x"})}) {
    const Op op = build(recipe);
    REQUIRE(is_tuned(recipe, inputs, c.attributes()));
    on_every_backend([&](RunOptions options) {
      if (options.backend == Backend::kReference || options.backend == Backend::kCpu) return;
      INFO(op.name);
      options.attributes = c.attributes();
      options.output_misalignment = c.misalignment;
      options.open_sizes = c.open_sizes;
      options.recipe = recipe;
      options.processors = 1;
      test(op, for_recipe(recipe, inputs), options);
    });
  }
}

void check_against_definition(const Case& c, const Tensors& all_inputs) {
  on_tuned_kernels(c, all_inputs,
                   [](const Op& op, const Tensors& inputs, const RunOptions& options) {
                     const Tensors defined = run(op, inputs, {.attributes = options.attributes});
                     CHECK(differences(run(op, inputs, options), defined) == "");
                   });
}

void check_against_definition(const Case& c) { check_against_definition(c, inputs_of(c)); }

TEST_CASE("tuned RoiAlign: sampling") {
  check_against_definition({.image = {2, 5, 19, 37}, .ratio = 2});
  check_against_definition({.image = {2, 3, 19, 37}, .out_h = 14, .out_w = 14, .aligned = false});
  // Bins with more samples than one round takes.
  check_against_definition({.image = {1, 2, 21, 45}, .out_h = 1, .out_w = 2});
  check_against_definition({.image = {1, 1, 9, 9}, .out_h = 2, .out_w = 1, .ratio = 11});
}

TEST_CASE("tuned RoiAlign: a box of several patches") {
  check_against_definition({.image = {3, 2, 10, 20}, .out_h = 17, .out_w = 35, .open_sizes = 1});
}

TEST_CASE("tuned RoiAlign: formats and layouts") {
  for (const DType dtype : {kF32, kF16, kBF16}) {
    Case c{.image = {2, 40, 9, 5}, .out_h = 4, .out_w = 9, .ratio = 1, .awkward = false};
    c.dtype = dtype;
    c.channels_last = true;
    c.misalignment = dtype == kBF16 ? 1 : 0;
    check_against_definition(c);
  }
  // Whole blocks of channels.
  check_against_definition({.image = {1, 128, 9, 2}, .boxes = 2, .out_h = 2, .awkward = false});
}

TEST_CASE("tuned RoiAlign: from one box to very many") {
  check_against_definition({.image = {1, 1, 1, 1}, .boxes = 1, .awkward = false});
  // The emulator is slow, and this many already take two words of a set for each lane.
  const bool emulates = std::ranges::count(chosen_backends(), Backend::kEmulated) > 0;
  check_against_definition({.image = {3, 1, 20, 40},
                            .boxes = emulates ? 1100 : 100000,
                            .out_h = 2,
                            .out_w = 2,
                            .ratio = 1});
}

TEST_CASE("tuned RoiAlign: a NaN reaches only what it is a tap of") {
  const Case c{.image = {1, 2, 16, 32}, .boxes = 6, .out_h = 3, .out_w = 3, .ratio = 1};
  Tensors inputs = inputs_of(c);
  for (Int i = 0; i < inputs[0].size(); i += 23) inputs[0].set(i, kNan);
  for (Int i = 0; i < inputs[3].size(); i += 5) inputs[3].set(i, kNan);
  check_against_definition(c, inputs);
}

TEST_CASE("tuned RoiAlign: a batch index out of range is the definition's error") {
  const Case c{.image = {2, 1, 4, 4}, .out_h = 1, .out_w = 1};
  Tensors all_inputs = inputs_of(c);
  all_inputs[2].set(6, Int{2});
  on_tuned_kernels(
      c, all_inputs, [](const Op& op, const Tensors& inputs, const RunOptions& options) {
        const std::string message = thrown<RangeError>([&] { run(op, inputs, options); });
        CHECK(message == containing("index 2 is out of range for axis 0"));
        CHECK(message ==
              thrown<RangeError>([&] { run(op, inputs, {.attributes = options.attributes}); }));
      });
}

TEST_CASE("tuned RoiAlign: NVRTC compiles it for old and new GPUs") {
  const Case c{.image = {2, 256, 8, 16}, .boxes = 1, .dtype = kBF16};
  for (const Recipe& recipe : {recipe_of(), gradient_in({"x"})}) {
    const Op op = build(recipe);
    const Call call =
        bind_tensors(op, for_recipe(recipe, inputs_of(c)), {.attributes = c.attributes()});
    for (const char* name : {"sm_75", "sm_120"}) {
      Target target = named_target(name);
      target.processors = 1;
      const Binary binary =
          compile_cuda(compile(recipe, op, call, target, {}).source, target.architecture);
      CHECK(binary.log == containing(concat("_kernel0' for '", name)));
      CHECK(binary.log.find("warning") == std::string::npos);
    }
  }
}

TEST_CASE("tuned RoiAlign: a copy that is only written differently gets the same kernels") {
  const Case c{.image = {1, 2, 4, 4}};
  const Tensors inputs = inputs_of(c);
  const std::pair<const char*, const char*> edits[] = {
      {"#.*", ""},
      {"\n +", "\n\n\t"},
      {R"(\b(r|c|p|q|i|j|n|left|top|rows|cols|y0|total|best|value|north|dy|nw|image)\b)", "my_$1"},
      {R"(\b(sample|edge|short|at)\()", "$1_of("},
      {"must be positive", "is too small"},
      {"out_h = 1", "out_h = 7"}};
  for (const Recipe& original : {recipe_of(), gradient_in({"x"})}) {
    const std::string kernels = variant_of(original, inputs, c.attributes()).source;
    Recipe copy = original;
    for (const auto& [pattern, replacement] : edits) {
      INFO(std::string(pattern));
      copy = edited(copy, pattern, replacement);
      CHECK(variant_of(copy, inputs, c.attributes()).source == kernels);
    }
    copy = edited(copy, "op roi_align", "op pool");
    copy.name = "pool";
    CHECK(is_tuned(copy, inputs, c.attributes()));
  }
}

TEST_CASE("tuned RoiAlign: a copy reports a range error at a line of its own") {
  const Case c{.image = {1, 2, 4, 4}};
  const auto line_of = [&](const Recipe& recipe) {
    REQUIRE(is_tuned(recipe, inputs_of(c), c.attributes()));
    return variant_of(recipe, inputs_of(c), c.attributes()).sites.at(0).line;
  };
  CHECK(line_of(edited(recipe_of(), "op roi_align", "\n\n$&")) == line_of(recipe_of()) + 2);
}

TEST_CASE("tuned RoiAlign: a copy with another meaning is compiled from its definition") {
  const Case c{.image = {1, 2, 4, 4}};
  const Tensors inputs = inputs_of(c);
  const std::pair<const char*, const char*> edits[] = {
      {R"(i \+ 0\.5)", "i + 0.4"},                  // A constant.
      {"-1 <= row", "-1 < row"},                    // An operation.
      {R"(top \+ p \* bin_h)", "top + p * bin_w"},  // One local for another.
      {R"(x\[N, C, H, W\])", "x[N, C, W, H]"},      // A shape, with the body unchanged.
      {R"("avg" \| "max")", R"("max" | "avg")"},    // The numbers of the options.
      {"require spatial_scale > 0.*", ""},          // The calls that it accepts.
      {R"(clamp\(int\(t\), .*)", "int(t)"}};        // Only the result for a huge box.
  for (const Recipe& original : {recipe_of(), gradient_in({"x"})}) {
    for (const auto& [pattern, replacement] : edits) {
      INFO(std::string(pattern));
      CHECK_FALSE(is_tuned(edited(original, pattern, replacement), inputs, c.attributes()));
    }
  }
}

TEST_CASE("tuned RoiAlign: all else comes from the definition") {
  const Case c{.image = {1, 2, 4, 4}};
  const Tensors inputs = inputs_of(c);
  Attributes largest = c.attributes();
  largest["mode"] = std::string("max");

  CHECK_FALSE(is_tuned(recipe_of(), inputs, c.attributes(), "cpu"));
  CHECK_FALSE(is_tuned(recipe_of(), inputs, largest));
  CHECK_FALSE(is_tuned(gradient_in({"x", "boxes"}), inputs, c.attributes()));
  CHECK_FALSE(is_tuned(recipe_of(), inputs_of({.image = c.image, .dtype = kF64}), c.attributes()));
  CHECK_FALSE(is_tuned(gradient_in({"x"}),
                       inputs_of({.image = c.image, .boxes = 0, .awkward = false}),
                       c.attributes()));
}

}  // namespace
}  // namespace og::test
