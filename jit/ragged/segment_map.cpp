#include "jit/ragged/segment_map.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The parts into which a round of a search cuts its range. Their loads are in flight together, and
/// each round waits for the one before.
constexpr std::int64_t kFanOut = 8;

Value clamped(const Value& value, const Value& highest) {
  return minimum(maximum(value, int_value(0)), highest);
}

}  // namespace

SegmentMap::SegmentMap(const Segments& segments, std::int64_t chunk, TableList& tables)
    : segments_(segments),
      chunk_(chunk),
      tables_(tables),
      is_ordered_(segments.is_declared ? constant(true) : test_order()) {}

Value SegmentMap::begin() const { return clamped(segments_.begin, segments_.limit); }

Value SegmentMap::length() const {
  return only_if(is_ordered_, minimum(segments_.length, segments_.limit));
}

Value SegmentMap::count() const {
  return segments_.number.is(Kind::kIndex) ? extent_of(segments_.number) : int_value(1);
}

Value SegmentMap::of(const Value& number, const Value& value) const {
  return segments_.number.is(Kind::kIndex) ? Substitution({{segments_.number, number}})(value)
                                           : value;
}

Value SegmentMap::new_axis(const Value& extent, std::string_view label) const {
  return first_free_variable(extent, segments_.loop.variables(), label);
}

Value SegmentMap::test_order() {
  const auto& [loop, number, rows, first, span, guard, limit, is_declared] = segments_;
  const Value next = number + int_value(1);
  const Value room =
      select(less(next, count()), of(minimum(next, count() - int_value(1)), begin()), limit) -
      begin();
  const Value strays = less(first, int_value(0)) | less(limit, first) | less(room, span);
  const Scratch::Use use{
      .name = "unordered",
      .purpose = "whether the segments overlap or are out of order; one thread then runs each",
      .holds = Buffer::Holds::kRareFallback};
  const Values loops = number.is(Kind::kIndex) ? joined(rows, {number}) : rows;
  return !tables_.add(use, {}, fold_over(Combine::kOr, loops, strays)).at({});
}

Value SegmentMap::segment_at_mark(const Value& mark) {
  if (!segments_.number.is(Kind::kIndex)) return int_value(0);
  // A search for the last segment that begins there or before.
  const Value axis = new_axis(ceil_divide(segments_.limit, chunk_), "mark");
  const Value last = count() - int_value(1);
  Value found = int_value(0);
  std::int64_t step = 1;
  while (step <= last->bounds.high / kFanOut) step *= kFanOut;
  for (; step > 0; step /= kFanOut) {
    Value passed = int_value(0);
    for (std::int64_t part = 1; part < kFanOut && part <= last->bounds.high / step; ++part) {
      const Value probe = minimum(found + int_value(part * step), last);
      passed = passed + only_if(!less(axis * int_value(chunk_), of(probe, begin())), int_value(1));
    }
    found = minimum(found + passed * int_value(step), last);
  }
  const Scratch::Use use{.name = "marked_segment",
                         .purpose = "the segment at the start of each chunk"};
  return minimum(
      tables_.add(use, joined(segments_.rows, {axis}), found).at(joined(segments_.rows, {mark})),
      last);
}

/// A position that shares its segment with the mark before it takes that one's. Each segment fills
/// in the others itself, which are fewer than a chunk.
TableList::Table SegmentMap::numbers_from_one() {
  const Value chunk = int_value(chunk_);
  const Value position = new_axis(segments_.limit, segments_.loop->label);
  const Value marked = segment_at_mark(floor_divide(position, chunk));
  const Value start = of(marked, begin());
  const Value is_its = (!less(floor_divide(position, chunk) * chunk, start)) &
                       less(position, start + of(marked, length()));

  const Value before_mark = minimum(length(), ceil_divide(begin(), chunk_) * chunk - begin());
  const Value step = new_axis(clamped(before_mark, chunk), segments_.loop->label);
  const Contribution head{.loops = joined(segments_.rows, {segments_.number, step}),
                          .indices = joined(segments_.rows, {begin() + step}),
                          .value = segments_.number + int_value(1),
                          .guard = constant(true),
                          .check = constant(true)};
  const Scratch::Use use{
      .name = "segment",
      .purpose = "the segment of each position, so that any thread can take any position",
      .holds = Buffer::Holds::kRisingIndices};
  return tables_.add(use, joined(segments_.rows, {position}),
                     only_if(is_its, marked + int_value(1)), {head});
}

SegmentMap::Place SegmentMap::place_of(const Value& position) {
  Value number = int_value(0);
  Value is_held = within(position - begin(), length());
  if (segments_.number.is(Kind::kIndex)) {
    const Value from_one = numbers_from_one().at(joined(segments_.rows, {position}));
    number =
        clamped(from_one - int_value(1), count() - int_value(1)).labelled(segments_.number->label);
    is_held = less(int_value(0), from_one);
  }
  is_held = is_held & of(number, segments_.guard);
  Substitution::Bindings bindings{{segments_.loop, position - of(number, segments_.begin)}};
  if (segments_.number.is(Kind::kIndex)) bindings.emplace_back(segments_.number, number);
  return {is_held, Substitution(bindings, is_held)};
}

}  // namespace og
