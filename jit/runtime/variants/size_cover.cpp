#include "jit/runtime/variants/size_cover.h"

#include <algorithm>
#include <deque>
#include <stdexcept>

#include "jit/program/guards.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/runtime/variants/size_ranges.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;
using Box = std::vector<SizeRange>;
using Point = std::vector<Int>;  // A value for each range.

/// Where a size is 0, a variant seldom has a kernel, and then costs no compile.
constexpr std::ptrdiff_t kMostVariantsWithKernels = 64;
constexpr std::size_t kMostVariants = 1024;
/// Past this many, a variant that takes too much scratch at some sizes is left to do so.
constexpr std::size_t kMostVariantsForScratch = 16;
/// How far to look for sizes that an op's requirements allow.
constexpr Int kSearchReach = 64;
constexpr Int kGrowth = 4;
/// No call has tensors this large, so its scratch does not matter.
constexpr double kHugeCall = 0x1p36;
constexpr Int kLargestRange = Int{1} << 48;

/// What is left of `whole` without `part`, which lies inside it.
std::vector<Box> remainder_of(Box whole, const Box& part) {
  std::vector<Box> rest;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    if (whole[size].smallest < part[size].smallest)
      rest.emplace_back(whole)[size].largest = part[size].smallest - 1;
    if (whole[size].largest > part[size].largest)
      rest.emplace_back(whole)[size].smallest = part[size].largest + 1;
    whole[size] = part[size];
  }
  return rest;
}

/// The guards fix the length of an axis that might be empty, and would then refuse some of a box.
bool follows_its_sizes(const Op& op, const Sizes& guards) {
  const auto follows = [&](const auto& tensor, const BufferRef& buffer) {
    const auto is_kept = [&](const Expr& declared, const Value& assumed) {
      const Value length = size_value(declared, guards);
      return length == assumed || std::max<Int>(length->bounds.low, 0) >= length->bounds.high;
    };
    return std::ranges::equal(tensor.shape, std::span(buffer->shape).last(tensor.shape.size()),
                              is_kept);
  };
  return std::ranges::equal(op.inputs, guards.inputs, follows) &&
         std::ranges::equal(op.outputs, guards.outputs, follows);
}

class Cover {
 public:
  Cover(const Definition& definition, const OpenCall& calls, const Target& target, Mode mode)
      : definition_(definition), example_(calls.call), target_(target), mode_(mode) {
    for (const SizeRange& range : calls.ranges) admit_range(range);
  }

  std::vector<Covering> variants() && {
    const Call typical = call_at(typical_);
    const std::vector<OpenSize> general =
        narrow_to_certain_loops(open_in(whole_, typical_), definition_, typical);
    std::vector<OpenSize> fast = narrow_for_speed(general, definition_, typical, target_);
    if (!target_.needs_aligned_vectors()) {
      for (OpenSize& size : fast) size.divisor = 1;
    }
    if (fast != general) add(typical_, typical, std::move(fast));

    std::deque<Box> left;
    std::ranges::move(remainder_of(whole_, add(typical_, typical, general)),
                      std::back_inserter(left));
    for (; !left.empty(); left.pop_front()) {
      if (const std::optional<Box> served = serve_part_of(left.front()))
        std::ranges::move(remainder_of(left.front(), *served), std::back_inserter(left));
    }
    return std::move(found_);
  }

 private:
  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    throw ArgumentError(concat(definition_.op.name, ": ", pieces...));
  }

  void admit_range(const SizeRange& range) {
    std::vector<CallSize> sizes = sizes_of(definition_.op, example_);
    std::erase_if(sizes, [](const CallSize& size) { return size.place.is_stride(); });
    const auto size = std::ranges::find(sizes, range.name, &CallSize::name);
    if (size == sizes.end()) {
      refuse("there is no size or int attribute ", range.name, "; the call has ",
             sizes.empty() ? "none" : join(sizes, ", ", &CallSize::name));
    }
    if (std::ranges::count(always_open(definition_), range.name, &OpenSize::name) > 0) return;
    if (std::ranges::count(whole_, range.name, &SizeRange::name) > 0)
      refuse(range.name, " has two ranges");
    if (range.smallest < 0 || range.largest > kLargestRange || size->value < range.smallest ||
        size->value > range.largest) {
      refuse("the range of ", range.name, " must lie between 0 and 2^48 and hold the call's own ",
             size->value, ", but is ", range.smallest, " to ", range.largest);
    }
    whole_.push_back(range);
    places_.push_back(size->place);
    typical_.push_back(size->value);
  }

  /// The example at other sizes. Throws ArgumentError if the op refuses those.
  [[nodiscard]] Call call_at(const Point& point) const {
    const Op& op = definition_.op;
    Call call = example_;
    for (std::size_t size = 0; size < point.size(); ++size) {
      const bool is_leading = places_[size].kind == SizePlace::Kind::kLeading;
      (is_leading ? call.leading[places_[size].axis] : call.integers.at(whole_[size].name)) =
          point[size];
    }
    try {
      for (std::size_t input = 0; input < call.inputs.size(); ++input) {
        const Layout& model = example_.inputs[input];
        const std::size_t rank = model.shape.size();
        const std::vector<Int> unbroadcast = implied_shape(op.inputs[input], rank, example_);
        std::vector<Int> shape = implied_shape(op.inputs[input], rank, call);
        for (std::size_t axis = 0; axis < rank; ++axis) {
          if (model.shape[axis] != unbroadcast[axis]) shape[axis] = 1;
        }
        call.inputs[input] = laid_out_like(model, std::move(shape));
      }
      const Attributes attributes = attributes_of(op, call);
      const Call inferred = bind_call(op, call.inputs, attributes);
      for (std::size_t output = 0; output < call.outputs.size(); ++output)
        call.outputs[output] =
            laid_out_like(example_.outputs[output], inferred.outputs[output].shape);
      return bind_call(op, call.inputs, attributes, choices_of(call));
    } catch (const std::overflow_error&) {
      refuse("a tensor is too large to address");
    }
  }

  [[nodiscard]] std::optional<Call> call_if_allowed(const Point& point) const {
    try {
      return call_at(point);
    } catch (const ArgumentError&) {
      return std::nullopt;
    }
  }

  /// A size that is 0 at `point` is compiled in, and any other is never 0.
  [[nodiscard]] static std::vector<OpenSize> open_in(const Box& box, const Point& point) {
    std::vector<OpenSize> open;
    for (std::size_t size = 0; size < box.size(); ++size) {
      const auto& [name, smallest, largest] = box[size];
      if (point[size] != 0 && largest > std::max<Int>(smallest, 1))
        open.push_back({name, std::max<Int>(smallest, 1), largest});
    }
    return open;
  }

  /// Sizes in the box to compile for, the best first. At 0 and 1 a layout shows no strides.
  [[nodiscard]] std::vector<Point> candidates_in(const Box& box) const {
    Point best;
    for (std::size_t size = 0; size < box.size(); ++size) {
      const auto& [name, smallest, largest] = box[size];
      const Int wanted = smallest > typical_[size] ? smallest * kGrowth : typical_[size];
      best.push_back(std::clamp(std::max<Int>(wanted, 2), smallest, largest));
    }
    std::vector<Point> points{best};
    for (Int distance = 1; distance <= kSearchReach; ++distance) {
      for (const Int step : {distance, -distance}) {
        for (std::size_t size = 0; size < box.size(); ++size) {
          const Int moved = best[size] + step;
          if (box[size].smallest <= moved && moved <= box[size].largest)
            points.emplace_back(best)[size] = moved;
        }
      }
    }
    // A size that is refused when another is 0 may be allowed as 0 too.
    for (std::size_t size = 0; size < box.size(); ++size)
      points.emplace_back(best)[size] = box[size].smallest;
    return points;
  }

  void refuse_too_many() const {
    const auto has_kernels = [](const Covering& each) { return !each.variant.launches.empty(); };
    if (found_.size() < kMostVariants &&
        std::ranges::count_if(found_, has_kernels) < kMostVariantsWithKernels)
      return;
    refuse("it would take too many kernels to serve every ",
           join(whole_, " and ", &SizeRange::name),
           ", since those decide together which loops are empty; give one a number, or narrower "
           "ranges");
  }

  /// Nothing if the op seems to refuse every call in the box.
  std::optional<Box> serve_part_of(const Box& box) {
    for (const Point& point : candidates_in(box)) {
      const std::optional<Call> call = call_if_allowed(point);
      if (!call) continue;
      refuse_too_many();
      try {
        return add(point, *call, narrow_to_certain_loops(open_in(box, point), definition_, *call));
      } catch (const RangeError&) {
        return std::nullopt;
      }
    }
    return std::nullopt;
  }

  /// Gives the box that the new variant serves.
  Box add(const Point& point, const Call& call, std::vector<OpenSize> open) {
    Box box;
    for (std::size_t size = 0; size < point.size(); ++size) {
      const std::string& name = whole_[size].name;
      const auto range = std::ranges::find(open, name, &OpenSize::name);
      box.push_back(range != open.end() ? SizeRange{name, range->smallest, range->largest}
                                        : SizeRange{name, point[size], point[size]});
    }
    const std::vector<OpenSize> plain = always_open(definition_);
    open.insert(open.end(), plain.begin(), plain.end());
    CompileOptions options{.mode = mode_, .open_sizes = std::move(open)};
    Variant variant = compile(definition_.recipe, definition_.op, call, target_, options);
    ensure(follows_its_sizes(definition_.op, variant.guards), "a variant serves all of its box");
    if (found_.size() < kMostVariantsForScratch && serves(variant, call))
      keep_within_limits(box, point, variant);

    Covering& added =
        found_.emplace_back(Covering{box, call, std::move(options), std::move(variant)});
    for (const OpenSize& size : plain)
      added.box.push_back({size.name, size.smallest, size.largest});
    return box;
  }

  /// Scratch that grows faster than the tensors needs another schedule from some size on.
  void keep_within_limits(Box& box, const Point& point, const Variant& variant) const {
    for (std::size_t size = 0; size < box.size(); ++size) {
      for (Point grown = point; grown[size] < box[size].largest;) {
        const Int before = grown[size];
        grown[size] = std::min(before * kGrowth, box[size].largest);
        const std::optional<Call> call = call_if_allowed(grown);
        const std::optional<Parameters> parameters =
            call ? admit(variant.guards, *call) : std::nullopt;
        if (!parameters || bytes_of(variant.guards, *parameters) > kHugeCall) break;
        if (!is_within_limits(variant, *parameters)) box[size].largest = before;
      }
    }
  }

  const Definition& definition_;
  const Call& example_;
  const Target& target_;
  Mode mode_;
  Box whole_;
  std::vector<SizePlace> places_;
  Point typical_;
  std::vector<Covering> found_;
};

}  // namespace

std::vector<Covering> cover(const Definition& definition, const OpenCall& calls,
                            const Target& target, Mode mode) {
  return Cover(definition, calls, target, mode).variants();
}

}  // namespace og
