#include "jit/ragged/chunked_fold.h"

#include "jit/ragged/segment_map.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Each takes a launch. With chunks of 128, the last loop has 128 trips for 2^28 terms.
constexpr int kMostLevels = 3;

/// The variables of the fold that do not say which segment it is.
Values channels_of(const Value& folded, const Segments& segments) {
  Values channels = axes_for(folded);
  std::erase_if(channels, [&](const Value& axis) {
    return axis == segments.number || contains(segments.rows, axis);
  });
  return channels;
}

class Chunker {
 public:
  Chunker(const Value& folded, const Segments& segments, std::int64_t chunk, TableList& tables)
      : folded_(folded),
        segments_(segments),
        chunk_(chunk),
        tables_(tables),
        map_(segments, chunk, tables),
        channels_(channels_of(folded, segments)) {}

  Value run() && {
    Level level{partial_of(folded_->combine, folded_->operands), segments_.loop, map_.begin(),
                map_.length(), segments_.limit};
    Partial total = fold_from(whole_chunks(level),
                              select(map_.is_ordered(), rest_of(level), segments_.length), level);
    for (int number = 1;; ++number) {
      level = chunks_of(level);
      const bool is_last =
          number == kMostLevels || typical(level.limit) <= static_cast<double>(chunk_);
      const Partial more = is_last ? fold_from(int_value(0), level.length, level)
                                   : fold_from(whole_chunks(level), rest_of(level), level);
      total = combine(folded_->combine, more, total);
      if (is_last) return with_bounds(total.result(), folded_->bounds);
    }
  }

 private:
  /// The segment's terms, or the results of its chunks, or those of chunks of chunks.
  struct Level {
    Partial term;
    Value loop;  // The variable of `term`, which counts from the segment's beginning.
    Value begin;
    Value length;
    Value limit;
    std::int64_t marks_per_chunk = 1;
  };

  [[nodiscard]] Value whole_chunks(const Level& level) const {
    return floor_divide(level.length, int_value(chunk_)) * int_value(chunk_);
  }
  [[nodiscard]] Value rest_of(const Level& level) const {
    return modulo(level.length, int_value(chunk_));
  }

  [[nodiscard]] Value new_loop(const Value& extent, const Level& level,
                               const Values& more = {}) const {
    return first_free_variable(extent, joined(joined(folded_.variables(), {level.loop}), more),
                               segments_.loop->label);
  }

  [[nodiscard]] Partial fold_from(const Value& first, const Value& count,
                                  const Level& level) const {
    const Value step = new_loop(only_if(segments_.guard, count), level);
    return fold(folded_->combine, step, level.term.map(Substitution({{level.loop, first + step}})));
  }

  Level chunks_of(const Level& level) {
    const Value begin = ceil_divide(level.begin, chunk_);
    const Value length = floor_divide(level.length, int_value(chunk_));
    const Value limit = ceil_divide(level.limit, chunk_);

    const Value slot =
        first_free_variable(limit, joined(folded_.variables(), {level.loop}), "chunk");
    const Value number = map_.segment_at_mark(slot * int_value(level.marks_per_chunk));
    const Value own = slot - map_.of(number, begin);
    const Value is_whole = within(own, map_.of(number, length)) & map_.of(number, segments_.guard);
    const Value step = new_loop(only_if(is_whole, int_value(chunk_)), level, {slot});
    Substitution::Bindings bindings{{level.loop, own * int_value(chunk_) + step}};
    if (segments_.number.is(Kind::kIndex)) bindings.emplace_back(segments_.number, number);
    const Partial part =
        fold(folded_->combine, step, level.term.map(Substitution(bindings, is_whole)));

    const Value loop = new_loop(length, level);
    const Partial term = part.map([&](const Value& entry) {
      const Scratch::Use use{
          .name = name_for(folded_) + "_chunks",
          .purpose = "the result of each whole chunk, so that many threads share a long segment"};
      return tables_.add(use, axes_with(slot), entry).at(axes_with(begin + loop));
    });
    return {term, loop, begin, length, limit, level.marks_per_chunk * chunk_};
  }

  [[nodiscard]] Values axes_with(const Value& slot) const {
    return joined(joined(segments_.rows, {slot}), channels_);
  }

  Value folded_;
  const Segments& segments_;
  std::int64_t chunk_;
  TableList& tables_;
  SegmentMap map_;
  Values channels_;
};

}  // namespace

Value fold_in_chunks(const Value& folded, const Segments& segments, std::int64_t chunk,
                     TableList& tables) {
  return Chunker(folded, segments, chunk, tables).run();
}

double elements_of_chunks(const Value& folded, const Segments& segments, std::int64_t chunk) {
  // The further levels are no more than the first, and a search has a position beside each value.
  constexpr double kCopies = 6;
  return kCopies * typical_count(joined(segments.rows, channels_of(folded, segments))) *
         typical(ceil_divide(segments.limit, chunk));
}

}  // namespace og
