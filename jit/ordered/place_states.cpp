#include "jit/ordered/place_states.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "jit/ordered/accesses.h"
#include "jit/ordered/checkpoint.h"
#include "jit/ordered/extract.h"
#include "jit/ordered/first_slices.h"
#include "jit/ordered/readers.h"
#include "jit/ordered/settle_parts.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr double kFewChainsPerInstance = 4;
/// Of a sum that is added up in a local.
constexpr double kLargestLocalSum = 1024;
/// Past this many terms, one after the other, an f32 sum loses too much.
constexpr double kLongSum = 4096;

class StatePlacer {
 public:
  StatePlacer(Program& program, Recurrence& recurrence, const StatePolicy& policy)
      : program_(program), recurrence_(recurrence), policy_(policy) {}

  void run() && {
    keep_only_first_slices(recurrence_.body, program_.scratch);
    fix_short_lengths();
    narrow_counters();
    // Chunks would hide what a store covers.
    for (Work& work : recurrence_.body) {
      if (auto* sweep = std::get_if<Sweep>(&work.node))
        std::erase_if(sweep->sums, [&](const BufferRef& sum) {
          return set_if_covered(sum, recurrence_) || pad_to_cover(sum, *sweep);
        });
    }
    place(recurrence_.body, recurrence_.instances);
    finish_padding();
    for (const BufferRef& sum : outermost_sums_) start_outermost(sum);
    merge_zeroing(recurrence_.body);
    BufferSet live = buffers_written(recurrence_.body);
    std::erase_if(live, [](const BufferRef& buffer) { return buffer->is_local(); });
    recurrence_.body = needed_for(std::move(recurrence_.body), live);
    for (const BufferRef& buffer : live) {
      if (buffer->role == Buffer::Role::kScratch &&
          buffers_written(recurrence_.body).contains(buffer))
        program_.scratch.charge(*buffer);
    }
  }

 private:
  /// A sweep of the body being placed.
  struct Placed {
    std::size_t at;
    Folded folded;
    Producer producer;
    std::vector<Readers> served;  // Of the trajectories that are not stored whole.
    std::optional<std::size_t> mirror;
    std::int64_t chunk = 0;
  };

  /// A trajectory whose length comes from data may be stored whole, if the sizes limit that length
  /// to about that of the tensors which it comes from.
  void fix_short_lengths() {
    constexpr double kMostGrowth = 4;
    double elements = 0;
    for (const BufferRef& buffer : buffers_in(roots_of(recurrence_.body))) {
      if (!buffer->is_local() && product_of(buffer->shape).is_static())
        elements += typical(product_of(buffer->shape));
    }
    for (const BufferRef& buffer : buffers_written(recurrence_.body)) {
      if (!buffer->is_local() || product_of(buffer->shape).is_static()) continue;
      const std::optional<Value> longest = static_bound(buffer->shape[0]);
      if (!longest) continue;
      Values shape = buffer->shape;
      shape[0] = *longest;
      const double size = typical(shape[0]) * typical(product_of({shape.begin() + 1, shape.end()}));
      if (size * typical_count(recurrence_.instances) > kMostGrowth * elements ||
          policy_.cached_bytes == 0)
        continue;
      const BufferRef fixed = new_local_like(program_.scratch, *buffer, shape);
      recurrence_.body = redirect(std::move(recurrence_.body), buffer, fixed, std::identity());
    }
  }

  /// The count of a sweep's steps is compared at each step of its reverse.
  void narrow_counters() {
    std::vector<std::pair<BufferRef, Value>> counters;
    visit_work<Sweep>(recurrence_.body, [&](const Sweep& sweep) {
      for (const Work& work : sweep.body) {
        const auto* store = std::get_if<Store>(&work.node);
        if (store == nullptr || !store->buffer->is_local() || store->buffer->dtype != DType::kI64 ||
            !store->buffer->shape.empty())
          continue;
        const bool adds_one = store->loops().empty() && store->value->bounds.low >= 0 &&
                              store->value->bounds.high <= 1;
        if (adds_one && std::ranges::count(sweep.sums, store->buffer) > 0 &&
            writes_of(store->buffer, recurrence_.body).size() == 1)
          counters.emplace_back(store->buffer, extent_of(sweep.step));
      }
    });
    for (const auto& [counter, most] : counters) {
      const BufferRef narrow = new_counter(program_.scratch, counter->name, counter->purpose, most);
      recurrence_.body = redirect(std::move(recurrence_.body), counter, narrow, std::identity());
    }
  }

  void place(Body& body, const Values& around) {
    std::vector<Placed> sweeps;
    for (std::size_t at = 0; at < body.size(); ++at) {
      auto* sweep = std::get_if<Sweep>(&body[at].node);
      if (sweep == nullptr) continue;
      place(sweep->body, joined(around, {sweep->step}));
      sweeps.push_back({.at = at, .producer = {sweep->step, sweep->steps_run, sweep->length}});
    }
    // Each sweep and its stores become one item, so that the numbers stay as they are.
    std::vector<Body> items;
    for (Work& work : body) items.push_back({std::move(work)});
    for (Placed& placed : sweeps) plan(placed, items, around, sweeps);
    keep_seekers_whole(sweeps);
    for (Placed& placed : sweeps) fold(placed, items, around);
    for (Placed& placed : sweeps) serve(placed, items, sweeps);
    body.clear();
    for (Body& item : items) extend(body, std::move(item));
    merge_zeroing(body);
  }

  /// A sweep that has yet to be served by seeking must not be cut into chunks first, since its
  /// reads would no longer be recognised.
  static void keep_seekers_whole(std::vector<Placed>& sweeps) {
    std::set<std::size_t> seekers;
    for (Placed& placed : sweeps | std::views::reverse) {
      if (placed.mirror && seekers.contains(*placed.mirror)) placed.mirror.reset();
      if (placed.mirror) continue;
      for (const Readers& readers : placed.served) {
        for (const Readers::Group& group : readers.along) seekers.insert(group.item);
      }
    }
  }

  [[nodiscard]] double bytes_of_all(const Buffer& buffer) const {
    return typical(product_of(buffer.shape)) * size_in_bytes(buffer.dtype) *
           typical_count(recurrence_.instances);
  }

  /// Finds the windows, and chooses among the four ways.
  void plan(Placed& placed, std::vector<Body>& items, const Values& around,
            const std::vector<Placed>& all) {
    const Sweep& sweep = sweep_in(items[placed.at]);
    for (const BufferRef& sum : sweep.sums) {
      std::optional<Window> window = find_window(sum, sweep, around);
      const bool is_fixed = product_of(sum->shape).is_static();
      std::optional<Readers> readers;
      if (window && sum->is_local()) readers = find_readers(*window, items, placed.at, around);
      if (!readers && !is_fixed) {
        throw ArgumentError(concat("the length of '", sum->name,
                                   "' comes from data, so it must be declared in the same loops as "
                                   "its scans, and be read near their steps"));
      }
      if (readers) {
        placed.served.push_back(std::move(*readers));
      } else if (window && is_worth_a_window(*window, sweep)) {
        placed.producer.windows.push_back(*window);
      }
    }

    double bytes = 0;
    double chains = 0;
    bool can_store = true;
    for (const Readers& readers : placed.served) {
      if (readers.along.empty()) continue;
      const Window& window = readers.window;
      const bool is_fixed = product_of(window.trajectory->shape).is_static();
      can_store &= is_fixed;
      bytes += is_fixed ? bytes_of_all(*window.trajectory) : 0;
      chains = std::max(
          chains, typical_count(recurrence_.instances) * typical(product_of(window.slice_shape())));
    }
    if (bytes == 0 && can_store) return;
    placed.mirror = find_mirror(placed.served, sweep, items);
    const auto is_taken = [&](const Placed& other) {
      return &other != &placed && (other.mirror == placed.mirror || other.mirror == placed.at);
    };
    if (std::ranges::any_of(all, is_taken)) placed.mirror.reset();
    const double room = (program_.scratch.bytes_left() - promised_) / 2;
    const bool is_cheap =
        bytes <= policy_.cached_bytes || chains < policy_.busy_chains || !placed.mirror;
    if (can_store && bytes <= room && is_cheap) {
      promised_ += bytes;
      placed.mirror.reset();
      std::erase_if(placed.served, [&](const Readers& readers) {
        if (!readers.along.empty()) placed.producer.windows.push_back(readers.window);
        return !readers.along.empty();
      });
    } else if (placed.mirror) {
      const bool in_registers = std::ranges::none_of(
          placed.served, [](const Readers& readers) { return readers.window.is_ring(); });
      const bool from_data = !span_of(sweep_in(items[*placed.mirror])).is_static();
      // A thread holds several elements of a wider state, so fewer steps of it fit.
      const bool is_wide = chains > kFewChainsPerInstance * typical_count(recurrence_.instances);
      const std::int64_t few = is_wide && !from_data
                                   ? std::max<std::int64_t>(policy_.short_chunk / 2, 2)
                                   : policy_.short_chunk;
      const bool is_short = from_data || (in_registers && bytes / static_cast<double>(few) <= room);
      placed.chunk =
          is_short ? few : std::llround(std::ceil(std::sqrt(typical(extent_of(sweep.step)))));
    }
  }

  /// For a trajectory that is stored whole, a window spares the steps from waiting for memory.
  [[nodiscard]] bool is_worth_a_window(const Window& window, const Sweep& sweep) const {
    if (!can_write_out(window, sweep)) return false;
    Values fixed;
    for (const std::optional<Value>& index : window.fixed) {
      if (index) fixed.push_back(*index);
    }
    const auto is_told_apart = [&](const Value& instance) {
      return determines(fixed, instance, recurrence_.instances);
    };
    return (window.trajectory->is_local() ||
            std::ranges::all_of(recurrence_.instances, is_told_apart)) &&
           (window.length() > 1 || !reads_of(window.trajectory, roots_of(sweep.body)).empty());
  }

  void fold(Placed& placed, std::vector<Body>& items, const Values& around) {
    Sweep& sweep = sweep_in(items[placed.at]);
    Producer& producer = placed.producer;
    Folded& folded = placed.folded;
    for (Window& window : producer.windows)
      fold_into(window, true, sweep, folded, program_.scratch);
    for (Readers& readers : placed.served) {
      if (!placed.mirror) make_room_to_seek(readers);
      fold_into(readers.window, false, sweep, folded, program_.scratch);
      producer.windows.push_back(readers.window);
      std::erase(sweep.sums, readers.window.trajectory);
    }
    Body start;
    for (const BufferRef& sum : std::exchange(sweep.sums, {})) {
      add_up_locally(sum, sweep, around, folded);
      if (around.size() == recurrence_.instances.size()) {
        outermost_sums_.push_back(sum);
      } else {
        start.push_back({zeroing_own(sum)});
      }
    }
    for (Store& store : std::exchange(sweep.first_values, {})) start.push_back({std::move(store)});
    extend(start, std::exchange(folded.before, {}));
    items[placed.at].insert(items[placed.at].begin(), start.begin(), start.end());
  }

  void serve(Placed& placed, std::vector<Body>& items, std::vector<Placed>& all) {
    Sweep sweep = std::move(sweep_in(items[placed.at]));
    Producer& producer = placed.producer;
    producer.step = sweep.step;
    producer.steps_run = sweep.steps_run;
    producer.length = sweep.length;
    BufferSet live;
    BufferSet finished;
    for (const Window& window : producer.windows) live.insert(window.slots);
    for (const BufferRef& buffer : buffers_written(sweep.body)) {
      const bool outlives = std::ranges::count(outermost_sums_, buffer) > 0 || !buffer->is_local();
      if (outlives) finished.insert(buffer);
    }
    producer.replay = needed_for(sweep.body, live, finished);
    producer.advance = placed.folded.advance;
    extend(sweep.body, std::exchange(placed.folded.advance, {}));

    serve_last_slices(placed.served, producer, items, placed.folded, program_.scratch);
    BufferSet wanted;
    for (const Readers& readers : placed.served) {
      if (!readers.along.empty()) wanted.insert(readers.window.trajectory);
    }
    if (placed.mirror) {
      // The reader's windows move on inside its chunks.
      Sweep& reader = sweep_in(items[*placed.mirror]);
      extend(
          reader.body,
          std::exchange(std::ranges::find(all, *placed.mirror, &Placed::at)->folded.advance, {}));
      checkpoint(sweep, producer, wanted, reader, {placed.chunk, span_of(reader)},
                 placed.folded.before, program_.scratch);
    } else if (!wanted.empty()) {
      serve_by_seeking(placed.served, producer, sweep, items, placed.folded, program_.scratch);
    }
    Body& item = items[placed.at];
    item.pop_back();
    extend(item, std::move(placed.folded.before));
    item.push_back({std::move(sweep)});
    extend(item, std::move(placed.folded.after));
  }

  /// Zeroes the elements that belong to this instance.
  [[nodiscard]] Store zeroing_own(const BufferRef& sum) const {
    const Values own = sum->is_local() ? Values{} : recurrence_.instances;
    const Values at = variables_over({sum->shape.begin() + std::ssize(own), sum->shape.end()});
    return setting(sum, joined(own, at), zero_of(type_of(sum->dtype)), at);
  }

  void add_up_locally(const BufferRef& sum, Sweep& sweep, const Values& around, Folded& folded) {
    const std::vector<Values> writes = writes_of(sum, sweep.body);
    // Later stores may need a local in shared memory, where each step would wait for it.
    if ((sum->is_local() && !sum->shape.empty()) || writes.empty() ||
        !reads_of(sum, roots_of(sweep.body)).empty())
      return;
    const BufferSet changing = buffers_written(sweep.body);
    std::vector<bool> is_fixed;
    Values shape;
    for (std::size_t axis = 0; axis < sum->shape.size(); ++axis) {
      const Value& index = writes[0][axis];
      const auto agrees = [&](const Values& other) { return other[axis] == index; };
      const auto moves = [&](const Values& other) { return other[axis].depends_on(sweep.step); };
      if (std::ranges::any_of(writes, moves)) return;
      is_fixed.push_back(variables_beyond(index, around).empty() && !reads_any(index, changing) &&
                         std::ranges::all_of(writes, agrees));
      if (!is_fixed.back()) shape.push_back(sum->shape[axis]);
    }
    const std::vector<Store> stores = stores_in(sweep.body);
    const auto sets_it = [&](const Store& store) {
      return store.buffer == sum && !store.accumulates;
    };
    if (typical(product_of(shape)) > kLargestLocalSum || std::ranges::any_of(stores, sets_it))
      return;

    const bool is_long = type_of(sum->dtype) == Type::kReal && extent_of(sweep.step).is_static() &&
                         typical(extent_of(sweep.step)) > kLongSum;
    const BufferRef local =
        new_local(program_.scratch, sum->name, "a sum over the steps of a scan",
                  is_long           ? DType::kF64
                  : sum->is_local() ? sum->dtype
                                    : program_.scratch.format_of(type_of(sum->dtype)),
                  shape);
    sweep.body = redirect(std::move(sweep.body), sum, local, [&](const Values& indices) {
      Values rest;
      for (std::size_t axis = 0; axis < indices.size(); ++axis) {
        if (!is_fixed[axis]) rest.push_back(indices[axis]);
      }
      return rest;
    });
    const Values at = variables_over(shape);
    Values indices = writes[0];
    for (std::size_t axis = 0, next = 0; axis < indices.size(); ++axis) {
      if (!is_fixed[axis]) indices[axis] = at[next++];
    }
    Store total = setting(sum, indices, element(local, at), at);
    total.guard = inside(indices, sum->shape);
    total.accumulates = true;
    folded.before.push_back({zeroing(local)});
    folded.after.insert(folded.after.begin(), {std::move(total)});
  }

  /// The gradient of a scan that stops must be written for all the steps that it could have taken.
  /// So its sweep may as well run over them all. Then every instance is at the same step, and
  /// nothing needs clearing.
  bool pad_to_cover(const BufferRef& sum, const Sweep& sweep) {
    const std::optional<Value> length = length_that_covers(sum, sweep, recurrence_);
    if (!length || padded_.emplace(sweep.step->loop, *length).first->second != *length)
      return false;
    covered_by_padding_.insert(sum);
    return true;
  }

  [[nodiscard]] Value span_of(const Sweep& sweep) const {
    const auto padded = padded_.find(sweep.step->loop);
    return padded != padded_.end() ? padded->second : extent_of(sweep.step);
  }

  /// `checkpoint` has padded those that it cut into chunks.
  void finish_padding() {
    for (Work& work : recurrence_.body) {
      auto* sweep = std::get_if<Sweep>(&work.node);
      if (sweep == nullptr || !padded_.contains(sweep->step->loop)) continue;
      const Value step = new_loop(program_.scratch, span_of(*sweep), sweep->step->label);
      const Value original = step + extent_of(sweep->step) - extent_of(step);
      *sweep = {.step = step,
                .body = at_step(std::move(sweep->body), sweep->step, original,
                                !less(original, int_value(0)))};
    }
    for (const BufferRef& sum : covered_by_padding_) set_each_element(sum, recurrence_.body);
  }

  void start_outermost(const BufferRef& sum) {
    if (set_if_covered(sum, recurrence_)) return;
    if (sum->is_local()) {
      recurrence_.body.insert(recurrence_.body.begin(), {zeroing(sum)});
    } else {
      program_.cleared.push_back(sum);
    }
  }

  Program& program_;
  Recurrence& recurrence_;
  StatePolicy policy_;
  double promised_ = 0;  // Scratch for locals that are stored whole.
  std::vector<BufferRef> outermost_sums_;
  std::map<std::int64_t, Value> padded_;  // By the number of the step.
  BufferSet covered_by_padding_;
};

}  // namespace

Program place_states(Program program, const StatePolicy& policy) {
  for_each_recurrence(program, [&](Recurrence& each) { StatePlacer(program, each, policy).run(); });
  return program;
}

}  // namespace og
