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

/// A vector that is off by a constant, as a stencil's taps are, straddles two aligned ones. One
/// field of interleaved records, such as the x of several points, lies in a few. Those are the same
/// values for every tap or field, so they are loaded once. The external compiler narrows one of
/// which only an end is used. A lane that an edge may clamp or wrap is loaded by itself.
std::optional<Value> LaneAccess::from_aligned_vectors(const Value& load) const {
  const auto differs_by_data = [&](const Value& part) {
    return part.depends_on(lane_) && part.depends_on_data();
  };
  const auto strays = [&](const Linear::Term& term) {
    return term.value.depends_on(lane_) &&
           (term.value.depends_on_data() || term.coefficient > kLongestInterleaving ||
            term.coefficient < -kLongestInterleaving);
  };
  if (!may_be_wide(*load->buffer) || !load[1].depends_on(lane_) ||
      !is_made_of_vectors(*load->buffer, width()) ||
      std::ranges::any_of(Linear(load[1]).terms, strays) ||
      std::ranges::any_of(conjuncts(load[0]), differs_by_data)) {
    return {};
  }

  std::optional<Value> assembled;
  int from_vectors = 0;
  for (std::int64_t lane = width(); lane-- > 0;) {
    Substitution in_lane({{lane_, int_value(lane)}});
    const Value mask = in_lane(load[0]);
    const Value address = in_lane(load[1]);
    const std::int64_t skew = (Linear(address).offset % width() + width()) % width();
    const Value start = address - int_value(skew);
    const bool is_in_vector = is_multiple_of(start, width());
    from_vectors += is_in_vector ? 1 : 0;
    const Value element = is_in_vector && !is_false(mask)
                              ? lane_of(wide_load(load, mask, start, Lanes::kAligned), lane_, skew)
                              : og::load(load->buffer, mask, address);
    assembled = assembled ? select(equal(lane_, int_value(lane)), element, *assembled) : element;
  }
  return from_vectors > 0 ? assembled : std::nullopt;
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
  const std::int64_t stride = Linear(store.address).coefficient_of(lane_);
  if (stride < 2 || stride > kLongestInterleaving || store.lanes != Lanes::kApart ||
      store.mode != ThreadStore::Mode::kSet || !may_be_wide(*store.buffer) ||
      store.guard.depends_on(lane_) ||
      (store.address - lane_ * int_value(stride)).depends_on(lane_) ||
      !is_multiple_of(store.address - lane_ * int_value(stride), width()))
    return {};
  std::vector<std::size_t> fields;
  for (std::int64_t field = 0; field < stride; ++field) {
    const Value address = store.address + int_value(field);
    const auto task = std::ranges::find_if(tasks, [&](const ThreadProgram::Task& other) {
      return other.store.buffer == store.buffer && other.store.address == address &&
             other.store.mode == store.mode && other.store.guard == store.guard &&
             other.loops == tasks[first].loops;
    });
    if (task < tasks.begin() + static_cast<std::ptrdiff_t>(first) || task == tasks.end()) return {};
    fields.push_back(static_cast<std::size_t>(task - tasks.begin()));
  }
  return fields;
}

}  // namespace og
