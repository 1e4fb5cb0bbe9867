#include "jit/ordered/readers.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/ordered/checkpoint.h"
#include "jit/ordered/extract.h"
#include "jit/ordered/seek.h"
#include "jit/support/error.h"
#include "jit/value/estimate.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Each slice of a group is copied by a store of its own.
constexpr std::int64_t kWidestGroup = 16;

bool is_small(const Interval& offsets) {
  return offsets.low > -kWidestGroup && offsets.high < kWidestGroup;
}

bool is_narrow(const Interval& offsets) {
  return offsets.fits_32_bits() && offsets.high - offsets.low < kWidestGroup;
}

Sweep* find_sweep(Body& item) {
  for (auto work = item.rbegin(); work != item.rend(); ++work) {
    if (auto* sweep = std::get_if<Sweep>(&work->node)) return sweep;
  }
  return nullptr;
}

/// How far the position is past the end of the sweep.
Value past_the_end(const Value& position, const Sweep& sweep) {
  return position - (sweep.stop ? sweep.steps_run : sweep.length);
}

/// A sweep that stops has a counter, whose value is then the length of its reverse.
bool runs_as_often(const Sweep& reader, const Sweep& producer) {
  if (!producer.stop) return extent_of(reader.step) == extent_of(producer.step);
  return !int_constant(producer.steps_run) && reader.length == producer.steps_run;
}

void add_to(std::vector<Readers::Group>& groups, const Readers::Group& more) {
  for (Readers::Group& group : groups) {
    if (group.item != more.item || group.position != more.position ||
        !is_narrow(hull(group.offsets, more.offsets)))
      continue;
    group.offsets = hull(group.offsets, more.offsets);
    return;
  }
  groups.push_back(more);
}

/// The terms of a position that are known before the item's step begins.
Value settled_part(const Value& position, const Values& bound, const BufferSet& changing) {
  Linear settled;
  for (const auto& [term, coefficient] : Linear(position).terms) {
    if (variables_beyond(term, bound).empty() && !reads_any(term, changing))
      settled.add(term, coefficient);
  }
  return settled.value();
}

/// Copies the slices of a group out of the window, and has the item read the copy. `offset_of`
/// gives a read's place in the group, if it belongs to it.
void copy_out(const Window& window, const Readers::Group& group,
              const std::function<Value(const Value& offset, const Values& at)>& slice,
              const std::function<Value(const Values&)>& offset_of, Body& copies, Body& item,
              Scratch& scratch) {
  const auto [low, high] = group.offsets;
  const Values at = variables_over(window.slice_shape());
  const BufferRef copy =
      new_local(scratch, window.trajectory->name, "slices of a state that a later store reads",
                window.slots->dtype, joined({int_value(high - low + 1)}, window.slice_shape()));
  for (std::int64_t offset = low; offset <= high; ++offset) {
    copies.push_back(
        {setting(copy, joined({int_value(offset - low)}, at), slice(int_value(offset), at), at)});
  }
  item = replace_reads(std::move(item), window.trajectory, [&](const Values& read) {
    const Value offset = offset_of(read);
    if (offset->bounds.low < group.offsets.low || offset->bounds.high > group.offsets.high)
      return element(window.trajectory, read);
    return element(copy, joined({offset - int_value(group.offsets.low)}, window.rest_of(read)));
  });
}

/// Between two steps, the slices that are ahead of the window are zero.
Value between_steps(const Window& window, const Value& position, const Value& steps,
                    const Values& at) {
  const Value slot = position - steps - int_value(window.lowest);
  if (window.is_ring())
    return only_if(within(slot, int_value(window.length() - 1)), window.at(position, steps, at));
  // An index that is not a constant would keep the window out of registers.
  Value value = zero_of(type_of(window.slots->dtype));
  for (std::int64_t each = 0; each + 1 < window.length(); ++each) {
    value = select(equal(slot, int_value(each)),
                   element(window.slots, joined({int_value(each)}, at)), value);
  }
  return value;
}

}  // namespace

Sweep& sweep_in(Body& item) {
  Sweep* sweep = find_sweep(item);
  if (sweep == nullptr) throw InternalError("an item has lost its sweep");
  return *sweep;
}

std::optional<Readers> find_readers(const Window& window, std::vector<Body>& items,
                                    std::size_t producer, const Values& around) {
  const Sweep& sweep = sweep_in(items[producer]);
  if (!sweep.knows_its_steps()) {
    // Nothing counts its steps, so none but the sweep itself can find its way in the window.
    for (std::size_t item = producer + 1; item < items.size(); ++item) {
      if (!reads_of(window.trajectory, roots_of(items[item])).empty()) return {};
    }
  }
  Readers readers{window, around};
  for (std::size_t item = producer + 1; item < items.size(); ++item) {
    const Sweep* reader = find_sweep(items[item]);
    const Values bound = reader != nullptr ? joined(around, {reader->step}) : around;
    for (const Values& read : reads_of(window.trajectory, roots_of(items[item]))) {
      if (!window.holds(read)) {
        // Wider slices serve only a trajectory that cannot be stored whole.
        readers.window.widen_to(read);
        if (product_of(window.trajectory->shape).is_static() ||
            !product_of(readers.window.slice_shape()).is_static()) {
          return {};
        }
      }
      const Value position = window.position_of(read);
      const auto is_step = [](const Value& loop) { return loop->loop >= kLowLoops; };
      if (const Interval past = past_the_end(position, sweep)->bounds;
          is_small(past) && std::ranges::none_of(variables_beyond(position, around), is_step)) {
        add_to(readers.last, {item, sweep.stop ? sweep.steps_run : sweep.length, past});
        readers.window.lowest = std::min(readers.window.lowest, past.low);
        continue;
      }
      const Value settled = settled_part(position, bound, buffers_written(items[item]));
      const Interval offsets = (position - settled)->bounds;
      if (!is_narrow(offsets)) return {};
      add_to(readers.along, {item, settled, offsets});
    }
  }
  return readers;
}

std::optional<std::size_t> find_mirror(std::vector<Readers>& all, const Sweep& producer,
                                       std::vector<Body>& items) {
  std::optional<std::size_t> mirror;
  std::vector<Readers> grown = all;
  for (Readers& readers : grown) {
    for (const Readers::Group& group : readers.along) {
      const Sweep* reader = find_sweep(items[group.item]);
      if (mirror.value_or(group.item) != group.item || reader == nullptr || reader->stop ||
          !runs_as_often(*reader, producer)) {
        return {};
      }
      mirror = group.item;
      const Interval offsets = ahead_of_mirror(group.position, *reader)->bounds + group.offsets;
      if (!is_small(offsets) || offsets.high > readers.window.written.low) return {};
      readers.window.lowest = std::min(readers.window.lowest, offsets.low);
    }
  }
  if (!mirror) return {};
  const Sweep& reader = sweep_in(items[*mirror]);
  for (const BufferRef& sum : reader.sums) {
    const auto window = sum->is_local() ? find_window(sum, reader, all[0].around) : std::nullopt;
    const auto later = window ? find_readers(*window, items, *mirror, all[0].around) : std::nullopt;
    if (later && !later->along.empty()) return {};
  }
  all = std::move(grown);
  return mirror;
}

void make_room_to_seek(Readers& readers) {
  Window& window = readers.window;
  for (const Readers::Group& group : readers.along) {
    window.lowest =
        std::min(window.lowest, window.written.low - 1 - (group.offsets.high - group.offsets.low));
  }
}

void serve_last_slices(const std::vector<Readers>& all, const Producer& producer,
                       std::vector<Body>& items, Folded& folded, Scratch& scratch) {
  for (const Readers& readers : all) {
    const Window& window = readers.window;
    for (const Readers::Group& group : readers.last) {
      const auto slice = [&](const Value& offset, const Values& at) {
        return between_steps(window, producer.steps_run + offset, producer.steps_run, at);
      };
      const auto offset_of = [&](const Values& read) {
        return window.position_of(read) - group.position;
      };
      copy_out(window, group, slice, offset_of, folded.after, items[group.item], scratch);
    }
  }
}

void serve_by_seeking(const std::vector<Readers>& all, const Producer& producer, Sweep& original,
                      std::vector<Body>& items, Folded& folded, Scratch& scratch) {
  const SavedStates saved(producer, 1, scratch);
  extend(folded.before, saved.start());
  extend(original.body, saved.save(original.step + int_value(1)));

  for (std::size_t item = 0; item < items.size(); ++item) {
    // States that are read at the same step share one seek.
    std::vector<std::pair<Value, Body>> seeks;
    for (const Readers& readers : all) {
      const Window& window = readers.window;
      for (const Readers::Group& group : readers.along) {
        if (group.item != item) continue;
        const Value finished_by =
            group.position + int_value(group.offsets.high - window.written.low + 1);
        const Value steps = maximum(minimum(finished_by, producer.steps_run), int_value(0));
        auto seek = std::ranges::find(seeks, steps, &decltype(seeks)::value_type::first);
        if (seek == seeks.end()) seek = seeks.insert(seek, {steps, saved.seek(steps)});
        const auto slice = [&](const Value& offset, const Values& at) {
          return between_steps(window, group.position + offset, steps, at);
        };
        const auto offset_of = [&](const Values& read) {
          return window.position_of(read) - group.position;
        };
        copy_out(window, group, slice, offset_of, seek->second, items[item], scratch);
      }
    }
    for (auto& [steps, body] : seeks) {
      Sweep* reader = find_sweep(items[item]);
      const bool in_step =
          reader != nullptr && std::ranges::any_of(roots_of(body), [&](const Value& root) {
            return root.depends_on(reader->step);
          });
      Body& into = in_step ? reader->body : items[item];
      into.insert(into.begin(), body.begin(), body.end());
    }
  }
}

}  // namespace og
