#include "jit/ordered/checkpoint.h"

#include "jit/ordered/accesses.h"
#include "jit/ordered/seek.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Longer chunks stay loops.
constexpr std::int64_t kLongestUnrolled = 16;

/// The slots that hold something between two steps: all of a ring, and else all but the last.
BufferRef checkpoints_for(const Window& window, const Value& count, Scratch& scratch) {
  const Value slots = int_value(window.length() - (window.is_ring() ? 0 : 1));
  return new_local(scratch, window.trajectory->name + "_saved", "checkpoints of a state",
                   window.slots->dtype, joined({count, slots}, window.slice_shape()));
}

}  // namespace

Value ahead_of_mirror(const Value& position, const Sweep& reader) {
  return position - (reader.length - int_value(1) - reader.step);
}

void checkpoint(Sweep& original, const Producer& producer, const BufferSet& wanted, Sweep& reader,
                const Chunks& cut, Body& before, Scratch& scratch) {
  const std::int64_t chunk = cut.length;
  const Value count = extent_of(reader.step);
  const Value chunks = ceil_divide(cut.span, chunk);
  const Value length = int_value(chunk);
  const Value last = length - int_value(1);
  const std::string& label = producer.step->label;
  const auto in_chunk = [&](Body body, const Value& step, const Value& inner, const Value& time,
                            const Value& value) {
    const Value valid =
        count == cut.span && is_multiple_of(count, chunk) ? constant(true) : less(time, count);
    return Work{Sweep{.step = inner,
                      .body = at_step(std::move(body), step, value, valid),
                      .unrolled = chunk <= kLongestUnrolled}};
  };

  Sweep backwards{.step = new_loop(scratch, chunks, "chunk"), .length = count, .steps_run = count};
  const Value mirrored = chunks - int_value(1) - backwards.step;
  const Value ahead = new_loop(scratch, length, label);
  const Value behind = new_loop(scratch, length, label);
  if (cut.span.is_static()) {
    const bool runs_all = !original.stop && extent_of(original.step) == cut.span;
    Sweep forwards{.step = new_loop(scratch, chunks, "chunk")};
    for (const Window& window : producer.windows) {
      if (window.length() == 1) continue;
      const BufferRef saved = checkpoints_for(window, chunks, scratch);
      backwards.body.push_back({restoring(window.slots, saved, mirrored)});
      if (runs_all) {
        forwards.body.push_back({saving(window.slots, saved, forwards.step)});
        continue;
      }
      Store store = saving(window.slots, saved, floor_divide(original.step, length));
      store.guard =
          equal(modulo(original.step, length), int_value(0)) & less(original.step, cut.span);
      original.body.insert(original.body.begin(), {std::move(store)});
    }
    if (runs_all) {
      const Value time = forwards.step * length + ahead;
      forwards.body.push_back(in_chunk(original.body, producer.step, ahead, time, time));
      original = std::move(forwards);
    }
  } else {
    const SavedStates saved(producer, chunk, scratch);
    extend(before, saved.start());
    extend(original.body, saved.save(original.step + int_value(1)));
    backwards.body = saved.seek(mirrored * length);
  }

  Body replay = producer.replay;
  for (const Window& window : producer.windows) {
    if (!wanted.contains(window.trajectory)) continue;
    const auto offset_of = [&](const Values& read) {
      return ahead_of_mirror(window.position_of(read), reader);
    };
    std::optional<Interval> reach;
    for (const Values& read : reads_of(window.trajectory, roots_of(reader.body))) {
      const Interval offset = offset_of(read)->bounds;
      reach = reach ? hull(*reach, offset) : offset;
    }
    const auto [low, high] = reach.value();
    const Values shape = window.slice_shape();
    const BufferRef kept =
        new_local(scratch, window.trajectory->name + "_chunk", "the states of one chunk of steps",
                  window.slots->dtype, joined({length, int_value(high - low + 1)}, shape));
    const Values at = variables_over(shape);
    for (std::int64_t offset = low; offset <= high; ++offset) {
      replay.push_back(
          {setting(kept, joined({ahead, int_value(offset - low)}, at),
                   window.at(producer.step + int_value(offset), producer.step, at), at)});
    }
    reader.body = replace_reads(reader.body, window.trajectory, [&, low = low](const Values& read) {
      return element(
          kept, joined({last - behind, offset_of(read) - int_value(low)}, window.rest_of(read)));
    });
  }
  extend(replay, producer.advance);

  const Value again = mirrored * length + ahead;
  backwards.body.push_back(in_chunk(replay, producer.step, ahead, again, again));
  const Value time = mirrored * length + last - behind;
  backwards.body.push_back(
      in_chunk(reader.body, reader.step, behind, time, count - int_value(1) - time));
  reader = std::move(backwards);
}

}  // namespace og
