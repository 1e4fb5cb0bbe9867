#include "jit/lower/lanes.h"

#include <algorithm>

#include "jit/kernel/interleaving.h"
#include "jit/lower/exchange.h"
#include "jit/program/program.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// Whether each aligned vector lies wholly inside the tensor, or wholly outside.
bool is_made_of_vectors(const Buffer& buffer, std::int64_t width) {
  if (is_dense(buffer) && is_multiple_of(product_of(buffer.shape), width)) return true;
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
  if (lanes == Lanes::kApart || lanes == Lanes::kConsecutive) {
    if (auto assembled = from_aligned_vectors(load)) return *std::move(assembled);
  }
  return lanes == Lanes::kApart ? load : wide_load(load, load[0], load[1] - lane_, lanes);
}

bool LaneAccess::may_be_wide(const Buffer& buffer) const {
  return target_.needs_aligned_vectors() && buffer.role != Buffer::Role::kPrivate &&
         (aligned_ || buffer.role >= Buffer::Role::kScratch);
}

Value LaneAccess::wide_load(const Value& like, const Value& mask, const Value& start,
                            Lanes lanes) const {
  return intrinsic(Intrinsic::WideLoad{lanes}, {mask, start, lane_}, like);
}

std::optional<std::int64_t> LaneAccess::short_stride(const Value& address) const {
  const std::int64_t stride = Linear(address).coefficient_of(lane_);
  if (stride < 1 || stride > kLongestInterleaving ||
      (address - lane_ * int_value(stride)).depends_on(lane_))
    return {};
  return stride;
}

/// A vector that is off by a constant, as a stencil's taps are, straddles two aligned ones. One
/// field of interleaved records, such as the x of several points, lies in a few. Those are the same
/// values for every tap or field, so they are loaded once. The external compiler narrows one of
/// which only an end is used.
std::optional<Value> LaneAccess::from_aligned_vectors(const Value& load) const {
  const std::optional<std::int64_t> stride = short_stride(load[1]);
  if (!stride) return {};
  const Value first = load[1] - lane_ * int_value(*stride);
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
    const std::int64_t place = skew + lane * *stride;
    const Value start = base + int_value(place / width() * width());
    const Value element = is_false(mask) ? og::load(load->buffer, mask, base + int_value(place))
                                         : lane_of(wide_load(load, mask, start, Lanes::kAligned),
                                                   lane_, place % width());
    assembled = assembled ? select(equal(lane_, int_value(lane)), element, *assembled) : element;
  }
  return assembled;
}

std::vector<ThreadProgram::Task> LaneAccess::with_records_joined(
    std::vector<ThreadProgram::Task> tasks) const {
  std::vector<ThreadProgram::Task> joined;
  std::vector<bool> is_taken(tasks.size());
  for (std::size_t first = 0; first < tasks.size(); ++first) {
    if (is_taken[first]) continue;
    const std::vector<std::size_t> fields = fields_from(tasks, first);
    if (fields.empty()) joined.push_back(tasks[first]);
    const auto stride = std::ssize(fields);
    for (std::int64_t vector = 0; vector < stride; ++vector) {
      is_taken[fields[vector]] = true;
      ThreadStore& store = joined.emplace_back(tasks[first]).store;
      store.address = store.address - lane_ * int_value(stride) + int_value(vector * width());
      store.lanes = Lanes::kAligned;
      for (std::int64_t lane = width(); lane-- > 0;) {
        const std::int64_t place = vector * width() + lane;
        const Value element =
            lane_of(tasks[fields[place % stride]].store.value, lane_, place / stride);
        store.value = lane + 1 == width()
                          ? element
                          : select(equal(lane_, int_value(lane)), element, store.value);
      }
    }
  }
  return joined;
}

std::vector<std::size_t> LaneAccess::fields_from(const std::vector<ThreadProgram::Task>& tasks,
                                                 std::size_t first) const {
  const ThreadStore& store = tasks[first].store;
  const std::int64_t stride = short_stride(store.address).value_or(0);
  if (stride < 2 || store.lanes != Lanes::kApart || store.mode != ThreadStore::Mode::kSet ||
      !may_be_wide(*store.buffer) || store.guard.depends_on(lane_) ||
      !is_multiple_of(store.address - lane_ * int_value(stride), width()))
    return {};
  std::vector<std::size_t> fields{first};
  Value next = store.address + int_value(1);
  for (std::size_t other = first + 1; other < tasks.size() && std::ssize(fields) < stride;
       ++other) {
    const ThreadStore& field = tasks[other].store;
    if (field.buffer != store.buffer || field.address != next || field.mode != store.mode ||
        field.guard != store.guard || tasks[other].loops != tasks[first].loops)
      continue;
    fields.push_back(other);
    next = next + int_value(1);
  }
  return std::ssize(fields) == stride ? fields : std::vector<std::size_t>{};
}

}  // namespace og
