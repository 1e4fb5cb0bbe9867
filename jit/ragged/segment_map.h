// The way back from a position on an axis to the segment that holds it.
#pragma once

#include "jit/program/table_list.h"
#include "jit/ragged/segments.h"

namespace og {

class SegmentMap {
 public:
  /// `chunk` is the distance between the positions whose segments are searched for.
  SegmentMap(const Segments& segments, std::int64_t chunk, TableList& tables);

  /// Whether the segments lie in order within the axis, without overlapping. If they do not, the
  /// rest of this class takes them all to be empty.
  [[nodiscard]] const Value& is_ordered() const { return is_ordered_; }
  /// The beginning and the length, with the ranges that they then have.
  [[nodiscard]] Value begin() const;
  [[nodiscard]] Value length() const;

  /// `value` for the segment `number`.
  [[nodiscard]] Value of(const Value& number, const Value& value) const;

  /// The segment that holds the position `chunk * mark`, if any does.
  Value segment_at_mark(const Value& mark);

  struct Place {
    Value is_held;          // By a segment whose guard holds.
    Substitution in_place;  // Replaces the number and the loop within the segment.
  };
  Place place_of(const Value& position);

 private:
  [[nodiscard]] Value count() const;

  [[nodiscard]] Value new_axis(const Value& extent, std::string_view label) const;
  Value test_order();
  TableList::Table numbers_from_one();

  Segments segments_;
  std::int64_t chunk_;
  TableList& tables_;
  Value is_ordered_;
};

}  // namespace og
