#include "jit/tuned/roi_align.h"

#include <algorithm>
#include <climits>

#include "jit/ir/statements.h"
#include "jit/kernel/placement.h"
#include "jit/lang/catalogue.h"
#include "jit/support/made_once.h"
#include "jit/support/text.h"
#include "jit/tuned/builder.h"
#include "jit/tuned/fingerprint.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::string_view kName = "roi_align";
constexpr std::int64_t kAverage = 0;
/// Along each axis of a patch.
constexpr int kMostBins = kWarp / 2;
/// The kernels keep bins, samples and pixels in 32 bits, and add a few of them up.
constexpr std::int64_t kLargestCount = 1 << 28;
/// What a thread needs besides the values of its channels.
constexpr int kBaseRegisters = 48;

int divide_up(std::int64_t a, std::int64_t b) { return static_cast<int>((a + b - 1) / b); }

/// The length of the fewest equal pieces that are short enough for a patch.
int patch_side(std::int64_t bins) { return divide_up(bins, divide_up(bins, kMostBins)); }

/// The call, in the terms that both directions share.
struct Problem {
  BufferRef image;   // x or its gradient.
  BufferRef pooled;  // y or its cotangent.
  BufferRef boxes;
  BufferRef batch;
  std::int64_t out_h;
  std::int64_t out_w;
  std::int64_t sampling_ratio;
  std::int64_t aligned_corners;
  bool aligned_buffers;

  [[nodiscard]] const Value& channels() const { return image->shape[1]; }
  [[nodiscard]] bool has_channels_last() const { return int_constant(image->strides[1]) == 1; }
  [[nodiscard]] Value patches() const {
    return boxes->shape[0] * int_value(divide_up(out_h, patch_side(out_h))) *
           int_value(divide_up(out_w, patch_side(out_w)));
  }
};

/// How a block shares out its channels: over warps, over groups of lanes, and within a thread.
struct ChannelSplit {
  int warps;
  int groups;
  int each;

  [[nodiscard]] int per_block() const { return warps * groups * each; }
};

/// `most`, cut down until it wastes few channels, and until `pieces` of work, each with all the
/// channels, make enough blocks to fill the device.
ChannelSplit split_channels(ChannelSplit most, const Value& channels, const Value& pieces,
                            const Target& target) {
  const double count = typical(channels);
  const auto is_wasteful = [&] { return most.per_block() >= 2 * count; };
  const auto is_sparse = [&] {
    return typical(pieces) * count / most.per_block() < 2 * target.processors;
  };
  while (most.warps > 1 && is_wasteful()) most.warps /= 2;
  while (most.each > 1 && (is_wasteful() || is_sparse())) most.each /= 2;
  return most;
}

Value scale_attribute() {
  return Value({.kind = Kind::kParameter, .type = Type::kReal, .label = "spatial_scale"});
}

/// Defines what templates/tuned/roi_align/geometry.cuh needs, and includes it.
void begin_source(VariantBuilder& builder, const Problem& problem, const ChannelSplit& split,
                  int threads) {
  const Buffer& image = *problem.image;
  const int run = std::min<int>(split.each, kBufferAlignment / size_in_bytes(image.dtype));
  const auto in_runs = [&](const Value& count) { return is_multiple_of(count, run); };
  builder.define("kOutH", problem.out_h);
  builder.define("kOutW", problem.out_w);
  builder.define("kSamplingRatio", problem.sampling_ratio);
  builder.define("kAligned", problem.aligned_corners);
  builder.define("kPatchH", patch_side(problem.out_h));
  builder.define("kPatchW", patch_side(problem.out_w));
  builder.define("kThreads", threads);
  builder.define("kGroups", split.groups);
  builder.define("kChannels", split.each);
  builder.define("kWholeBlocks", is_multiple_of(problem.channels(), split.per_block()));
  // With wide access, a run of channels of the image moves in one instruction.
  builder.define("kRun", run);
  builder.define("kWideAccess", problem.aligned_buffers && run > 1 && problem.has_channels_last() &&
                                    in_runs(problem.channels()) && in_runs(image.strides[0]) &&
                                    in_runs(image.strides[2]) && in_runs(image.strides[3]));
  builder.include("tuned/roi_align/geometry.cuh");
}

void forward(VariantBuilder& builder, const Problem& problem, const Target& target) {
  const int patch_h = patch_side(problem.out_h);
  const int bands = patch_h < 4 ? 1 : 2;
  // Two samples to a bin have up to four taps. Samples that follow the pixels share some.
  const int taps_at_once = problem.sampling_ratio == 0 ? 3 : problem.sampling_ratio == 1 ? 2 : 4;
  const int channels_each = taps_at_once < 4 || problem.has_channels_last() ? 8 : 4;
  const ChannelSplit split = split_channels({2, kWarp / patch_side(problem.out_w), channels_each},
                                            problem.channels(), problem.patches(), target);
  const int threads = split.warps * bands * kWarp;
  begin_source(builder, problem, split, threads);
  builder.define("kBands", bands);
  builder.define("kTapsAtOnce", taps_at_once);
  builder.include("tuned/roi_align/forward.cuh");
  builder.launch({.function = "pool",
                  .read = {problem.image, problem.boxes, problem.batch},
                  .written = {problem.pooled},
                  .reals = {scale_attribute()},
                  .checks = true,
                  .blocks = problem.patches() * ceil_divide(problem.channels(), split.per_block()),
                  .threads = threads,
                  .registers = kBaseRegisters + (taps_at_once + 3) * split.each,
                  .explanation = concat("write ", problem.pooled->name,
                                        ": each element stored once; a block owns ",
                                        split.per_block(), " channels of a box")});
}

void backward(VariantBuilder& builder, const Problem& problem, const Target& target) {
  constexpr int kTileH = 8;
  constexpr int kTileW = 8;
  constexpr int kRowsAtOnce = 3;
  const Values& shape = problem.image->shape;
  const Value down = ceil_divide(shape[2], kTileH);
  const Value across = ceil_divide(shape[3], kTileW);
  const Value tiles = shape[0] * down * across;
  const ChannelSplit split =
      split_channels({4, kWarp / kTileW, 4}, problem.channels(), tiles, target);
  const int threads = split.warps * kWarp;
  begin_source(builder, problem, split, threads);
  builder.define("kTileH", kTileH);
  builder.define("kTileW", kTileW);
  builder.define("kRowsAtOnce", kRowsAtOnce);
  builder.include("tuned/roi_align/reach.cuh");
  builder.include("tuned/roi_align/backward.cuh");

  // Five blocks fit a processor at 96. For fixed sizes the assembler gets there by itself, and with
  // better code than it makes under that limit.
  const int registers = int_constant(tiles * problem.patches()) ? 128 : 96;
  const Value words = ceil_divide(problem.patches(), kWarp);
  const auto sets =
      std::make_shared<const Buffer>(Buffer{.role = Buffer::Role::kScratch,
                                            .number = 0,
                                            .name = "reach",
                                            .dtype = DType::kU32,
                                            .shape = {shape[0] + down + across, words},
                                            .strides = {words, int_value(1)},
                                            .purpose = "the boxes that reach each tile of pixels"});
  builder.launch({.function = "find_reach",
                  .read = {problem.boxes, problem.batch},
                  .written = {problem.image, sets},  // It needs only the shape of the image.
                  .reals = {scale_attribute()},
                  .checks = true,
                  .blocks = words,
                  .threads = 4 * kWarp,
                  .explanation = "write reach: each element stored once"});
  builder.launch({.function = "spread",
                  .read = {problem.boxes, problem.batch, problem.pooled, sets},
                  .written = {problem.image},
                  .reals = {scale_attribute()},
                  .blocks = tiles * ceil_divide(problem.channels(), split.per_block()),
                  .threads = threads,
                  .registers = registers,
                  .explanation = concat("write ", problem.image->name,
                                        ": each element stored once; a block owns ",
                                        split.per_block(), " channels of ", kTileH, " x ", kTileW,
                                        " pixels, and gathers from the boxes that reach them")});
}

std::optional<Problem> problem_of(const Sizes& sizes, bool is_backward, bool aligned) {
  const auto attribute = [&](const char* name) {
    return int_constant(sizes.integers.at(name)).value_or(Interval{}.high);
  };
  Problem problem{.image = is_backward ? sizes.outputs[0] : sizes.inputs[0],
                  .pooled = is_backward ? sizes.inputs[3] : sizes.outputs[0],
                  .boxes = sizes.inputs[1],
                  .batch = sizes.inputs[2],
                  .out_h = attribute("out_h"),
                  .out_w = attribute("out_w"),
                  .sampling_ratio = attribute("sampling_ratio"),
                  .aligned_corners = attribute("aligned"),
                  .aligned_buffers = aligned};
  const Values& shape = problem.image->shape;
  const auto exists = [](const Value& size) { return size->bounds.low >= 1; };
  const bool covered =
      attribute("mode") == kAverage && std::ranges::all_of(shape, exists) &&
      exists(problem.boxes->shape[0]) &&
      std::max({problem.out_h, problem.out_w, problem.sampling_ratio, problem.aligned_corners,
                shape[2]->bounds.high, shape[3]->bounds.high}) <= kLargestCount;
  if (!covered) return std::nullopt;
  return problem;
}

/// Where the definition first touches the image, and so reports a batch index that is out of range.
AccessSite first_access(const Op& op, const Buffer& image) {
  int line = INT_MAX;
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    if (write == nullptr) return;
    bool touches = write->target == image.name;
    visit(write->value, [&](const Expr& expr) {
      touches |= expr.kind() == Expr::Kind::kRead && expr.name() == image.name;
    });
    if (touches) line = std::min(line, stmt.line);
  });
  return {.op = op.name, .tensor = image.name, .line = line, .axis = 0};
}

Digest fingerprint_of_catalogue(std::vector<Derivation> steps) {
  return fingerprint(
      build({std::string(catalogue_source(kName)), std::string(kName), std::move(steps)}));
}

std::vector<Derivation> gradient_in_x() { return {{Derivation::Kind::kVjp, {"x"}}}; }

/// Whether `op` is the catalogue's roi_align, or with `is_backward` its gradient in x.
bool is_roi_align(const Op& op, bool is_backward) {
  // Other ops should not pay for reading and differentiating the catalogue's.
  if (std::ranges::count(op.attributes, "sampling_ratio", &Attribute::name) == 0) return false;
  return fingerprint(op) ==
         (is_backward ? made_once([] { return fingerprint_of_catalogue(gradient_in_x()); })
                      : made_once([] { return fingerprint_of_catalogue({}); }));
}

}  // namespace

std::optional<Variant> tuned_roi_align(const Recipe& recipe, const Op& op, const Sizes& sizes,
                                       DType arithmetic, const Target& target, bool aligned) {
  const bool is_backward = recipe.steps == gradient_in_x();
  if (!target.is_cuda() || arithmetic != DType::kF32 || !is_roi_align(op, is_backward)) {
    return std::nullopt;
  }
  const std::optional<Problem> problem = problem_of(sizes, is_backward, aligned);
  if (!problem) return std::nullopt;

  VariantBuilder builder(op.name, sizes, {first_access(op, *problem->image)}, target);
  (is_backward ? backward : forward)(builder, *problem, target);
  Variant variant = std::move(builder).finish();
  if (!is_within_limits(variant, sizes.typical)) return std::nullopt;
  return variant;
}

}  // namespace og
