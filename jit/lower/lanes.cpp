#include "jit/lower/lanes.h"

#include <algorithm>

#include "jit/lower/exchange.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// Whether each aligned vector lies wholly inside the tensor, or wholly outside.
bool is_made_of_vectors(const Buffer& buffer, std::int64_t width) {
  int along = 0;
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    if (int_constant(buffer.shape[axis]) == 1) continue;
    const bool contiguous = int_constant(buffer.strides[axis]) == 1;
    if (!is_multiple_of(contiguous ? buffer.shape[axis] : buffer.strides[axis], width))
      return false;
    along += contiguous ? 1 : 0;
  }
  return along == 1;
}

}  // namespace

Lanes LaneAccess::lanes_of(const Buffer& buffer, const Value& address, const Value& mask) const {
  const Value start = address - lane_;
  if (start.depends_on(lane_)) return Lanes::kApart;
  const bool is_half = buffer.dtype == DType::kF16 || buffer.dtype == DType::kBF16;
  if (is_half && target_.has_simd()) return Lanes::kHalves;
  const std::int64_t per_access =
      std::min<std::int64_t>(width(), target_.vector_bytes / size_in_bytes(buffer.dtype));
  const bool wide =
      may_be_wide(buffer) && is_multiple_of(start, per_access) && !mask.depends_on(lane_);
  return wide ? Lanes::kAligned : Lanes::kConsecutive;
}

Value LaneAccess::widened(const Value& load) const {
  const Lanes lanes = lanes_of(*load->buffer, load[1], load[0]);
  if (lanes == Lanes::kApart) return load;
  if (lanes == Lanes::kConsecutive) {
    if (auto assembled = from_aligned_vectors(load)) return *std::move(assembled);
  }
  return wide_load(load, load[0], load[1] - lane_, lanes);
}

bool LaneAccess::may_be_wide(const Buffer& buffer) const {
  return target_.needs_aligned_vectors() && buffer.role != Buffer::Role::kPrivate &&
         (aligned_ || buffer.role >= Buffer::Role::kScratch);
}

Value LaneAccess::wide_load(const Value& like, const Value& mask, const Value& start,
                            Lanes lanes) const {
  return intrinsic(Intrinsic::WideLoad{lanes}, {mask, start, lane_}, like);
}

/// A vector that is off by a constant, as a stencil's taps are, straddles two aligned ones. Those
/// are the same values for every tap, so they are loaded once. The external compiler narrows one of
/// which only an end is used.
std::optional<Value> LaneAccess::from_aligned_vectors(const Value& load) const {
  const Value first = load[1] - lane_;
  const std::int64_t skew = (Linear(first).offset % width() + width()) % width();
  const Value base = first - int_value(skew);
  const auto differs_by_data = [&](const Value& condition) {
    return condition.depends_on(lane_) && condition.depends_on_data();
  };
  if (!may_be_wide(*load->buffer) || !is_multiple_of(base, width()) ||
      !is_made_of_vectors(*load->buffer, width()) ||
      std::ranges::any_of(conjuncts(load[0]), differs_by_data)) {
    return {};
  }

  std::optional<Value> assembled;
  for (std::int64_t lane = width(); lane-- > 0;) {
    const Value mask = Substitution({{lane_, int_value(lane)}})(load[0]);
    const Value start = base + int_value(skew + lane < width() ? 0 : width());
    const Value element = is_false(mask) ? og::load(load->buffer, mask, first + int_value(lane))
                                         : lane_of(wide_load(load, mask, start, Lanes::kAligned),
                                                   lane_, (skew + lane) % width());
    assembled = assembled ? select(equal(lane_, int_value(lane)), element, *assembled) : element;
  }
  return assembled;
}

}  // namespace og
