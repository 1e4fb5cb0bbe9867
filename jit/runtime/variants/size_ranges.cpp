#include "jit/runtime/variants/size_ranges.h"

#include <algorithm>
#include <cmath>

#include "jit/program/guards.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

using Int = std::int64_t;

/// The most that a tensor may span for 32-bit addresses, with room for reads beside its edges.
constexpr double kNarrowSpan = 0x1p31 * 0.9;
/// A tensor this many times smaller than the whole call does not need wide accesses.
constexpr double kNegligible = 32;
/// A call of fewer bytes gains nothing from them on a GPU, even at the top of its range.
constexpr double kQuickerThanALaunch = 64e3;
constexpr Int kWidestOnGpu = 8;

bool mentions(const Value& value, std::size_t parameter) {
  return holds_any(value, [&](const Value& node) {
    return node.is(Kind::kParameter) && node->parameter == static_cast<int>(parameter);
  });
}

double span_of(const Buffer& buffer, const Parameters& parameters) {
  const auto number = [&](const Value& value) {
    return std::abs(static_cast<double>(evaluate_size(value, parameters)));
  };
  double span = 0;
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    span = std::max(span, number(buffer.shape[axis]) * number(buffer.strides[axis]));
  }
  return span;
}

/// One end of a range.
struct End {
  std::size_t size;
  Int OpenSize::*which;
};

class Narrowing {
 public:
  Narrowing(std::vector<OpenSize> open, const Definition& definition, const Call& call)
      : open_(std::move(open)), definition_(definition), call_(call), sizes_(assumed(open_)) {
    actual_ = admit(sizes_, call).value();
    tensors_ = sizes_.inputs;
    tensors_.insert(tensors_.end(), sizes_.outputs.begin(), sizes_.outputs.end());
  }

  /// A loop that might be empty would run in one thread, and such an axis could not be open at all.
  void keep_loops_certain() {
    for (const Expr& extent : definition_.size_uses.extents) {
      const Value wanted = size_value(extent, sizes_);
      const auto is_involved = [&](const End& end) { return mentions(wanted, end.size); };
      const Value length = make_static(extent, is_involved);
      if (!length.is_static()) continue;
      const bool runs = evaluate_size(length, actual_) >= 1;
      const auto doubt = [&](const std::vector<OpenSize>& open) {
        const Interval bounds = size_value(extent, assumed(open))->bounds;
        return runs ? 1 - static_cast<double>(bounds.low) : static_cast<double>(bounds.high);
      };
      while (doubt(open_) > 0) {
        const auto helps = [&](const End& end) {
          std::vector<OpenSize> tightest = open_;
          tightest[end.size].*end.which = actual_[end.size];
          return doubt(tightest) < doubt(open_);
        };
        if (!draw_in(helps) && !draw_in(is_involved)) break;
      }
    }
  }

  void keep_vectors(const Target& target) {
    const double bytes = bytes_of(sizes_, actual_);
    if (target.has_launch_latency() && bytes < kQuickerThanALaunch) return;
    for (const BufferRef& tensor : tensors_) {
      if (bytes_of(*tensor, actual_) * kNegligible < bytes) continue;
      const Int lanes =
          target.has_simd()
              ? target.vector_bytes / size_in_bytes(call_.arithmetic)
              : std::min<Int>(target.vector_bytes / size_in_bytes(tensor->dtype), kWidestOnGpu);
      for (std::size_t axis = 0; axis < tensor->shape.size(); ++axis) {
        const Int stride = std::abs(evaluate_size(tensor->strides[axis], actual_));
        for (std::size_t size = 0; size < open_.size() && stride != 0; ++size) {
          const bool is_stride =
              sizes_.places[size].is_stride() && mentions(tensor->strides[axis], size);
          const bool is_swept = bounds_a_loop(size) && mentions(tensor->shape[axis], size);
          const bool holds_vectors = is_swept && stride < lanes;
          if (holds_vectors) keep_side_of(lanes, size);
          const bool aligns =
              target.needs_aligned_vectors() && (is_stride || (is_swept && stride % lanes != 0));
          if (!holds_vectors && !aligns) continue;
          OpenSize& range = open_[size];
          if (actual_[size] % lanes == 0) {
            range.divisor = std::max(range.divisor, lanes);
          } else if (holds_vectors && aligns) {
            range.unless_multiple_of = std::min(range.unless_multiple_of.value_or(lanes), lanes);
          }
        }
      }
    }
  }

  void keep_addresses_narrow() {
    for (const BufferRef& tensor : tensors_) {
      if (2 * span_of(*tensor, actual_) > 0x1p31) continue;
      const auto widens = [&](const End& end) {
        const auto grows = [&](const Value& value) { return mentions(value, end.size); };
        return end.which == outer_end(end.size) && (std::ranges::any_of(tensor->shape, grows) ||
                                                    std::ranges::any_of(tensor->strides, grows));
      };
      while (span_of(*tensor, extremes()) > kNarrowSpan && draw_in(widens)) {
      }
    }
  }

  std::vector<OpenSize> result() && {
    for (OpenSize& size : open_) {
      const auto round = [&](Int& number, Int step) {
        while (number % size.divisor != 0) number += step;
      };
      round(size.smallest, 1);
      round(size.largest, -1);
      if (!size.typical) continue;
      round(*size.typical, 1);
      size.typical = std::clamp(*size.typical, size.smallest, size.largest);
    }
    std::erase_if(open_, [](const OpenSize& size) { return size.smallest == size.largest; });
    return std::move(open_);
  }

 private:
  /// Without divisors, so that each parameter is the size itself.
  [[nodiscard]] Sizes assumed(std::vector<OpenSize> open) const {
    for (OpenSize& size : open) size.divisor = 1;
    return assume_sizes(definition_.op, call_, open);
  }

  /// A GPU may round a function such as `log` otherwise than the host does, so a length that comes
  /// through one has to be the same over the whole range.
  template <class Chosen>
  Value make_static(const Expr& extent, const Chosen& is_involved) {
    const auto reaches_too_far = [&](const End& end) {
      std::vector<OpenSize> alone = open_;
      for (std::size_t size = 0; size < alone.size(); ++size) {
        alone[size].smallest = alone[size].largest = actual_[size];
      }
      alone[end.size].*end.which = open_[end.size].*end.which;
      return is_involved(end) && !size_value(extent, assumed(alone)).is_static();
    };
    Value length = size_value(extent, sizes_);
    while (!length.is_static() && (draw_in(reaches_too_far) || draw_in(is_involved))) {
      length = size_value(extent, assumed(open_));
    }
    return length;
  }

  [[nodiscard]] bool bounds_a_loop(std::size_t size) const {
    const auto use = definition_.size_uses.by_name.find(open_[size].name);
    return use == definition_.size_uses.by_name.end() || use->second.loops > 0;
  }

  [[nodiscard]] Int OpenSize::*outer_end(std::size_t size) const {
    return actual_[size] > 0 ? &OpenSize::largest : &OpenSize::smallest;
  }

  [[nodiscard]] Parameters extremes() const {
    Parameters parameters(open_.size());
    for (std::size_t size = 0; size < open_.size(); ++size) {
      parameters[size] = open_[size].*outer_end(size);
    }
    return parameters;
  }

  /// Moves one of the chosen ends a step towards the call's own size: the one that reaches
  /// furthest. A step stops short at that size only if no whole one is left, so that similar calls
  /// get the same ranges.
  template <class Chosen>
  bool draw_in(const Chosen& chosen) {
    std::optional<End> best;
    std::pair<bool, double> best_merit;
    Int best_step = 0;
    for (std::size_t size = 0; size < open_.size(); ++size) {
      for (const auto which : {&OpenSize::largest, &OpenSize::smallest}) {
        const Int from = open_[size].*which;
        const Int whole = std::max<Int>(std::abs(from / 4), 1);
        const Int step = std::clamp(actual_[size] - from, -whole, whole);
        const double ratio = static_cast<double>(from) /
                             static_cast<double>(open_[size].typical.value_or(actual_[size]));
        const std::pair merit{std::abs(step) == whole,
                              which == outer_end(size) ? ratio : 1 / ratio};
        if (step == 0 || merit <= best_merit || !chosen(End{size, which})) continue;
        best = {size, which};
        best_merit = merit;
        best_step = step;
      }
    }
    if (best) open_[best->size].*best->which += best_step;
    return best.has_value();
  }

  void keep_side_of(Int threshold, std::size_t size) {
    OpenSize& range = open_[size];
    if (actual_[size] >= threshold) {
      range.smallest = std::max(range.smallest, threshold);
    } else if (actual_[size] > 0) {
      range.largest = std::min(range.largest, threshold - 1);
    }
  }

  std::vector<OpenSize> open_;
  const Definition& definition_;
  const Call& call_;
  Sizes sizes_;  // With the ranges that were wanted.
  Parameters actual_;
  std::vector<BufferRef> tensors_;
};

}  // namespace

std::vector<OpenSize> narrow_to_certain_loops(std::vector<OpenSize> wanted,
                                              const Definition& definition, const Call& call) {
  if (definition.size_uses.extents.empty()) return wanted;
  Narrowing loops(std::move(wanted), definition, call);
  loops.keep_loops_certain();
  return std::move(loops).result();
}

std::vector<OpenSize> narrow_for_speed(std::vector<OpenSize> wanted, const Definition& definition,
                                       const Call& call, const Target& target) {
  // Only after this is every axis an expression of the sizes.
  Narrowing tensors(narrow_to_certain_loops(std::move(wanted), definition, call), definition, call);
  tensors.keep_vectors(target);
  tensors.keep_addresses_narrow();
  return std::move(tensors).result();
}

}  // namespace og
