#include "jit/team/stage_chunks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/kernel/placement.h"
#include "jit/ordered/accesses.h"
#include "jit/ordered/extract.h"
#include "jit/team/settled.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

constexpr double kMostBytes = 32 << 10;
/// Of the points that the team loads for one table, each thread's being in flight at once.
constexpr double kPointsPerThread = 32;
constexpr std::int64_t kShortestChunk = 4;
/// An instance that may stop wastes the rest of its chunk.
constexpr std::int64_t kLongestThatStops = 32;
/// An access whose address moves by at most this much in a step uses whole sectors along time.
constexpr std::int64_t kNearStride = 8;
/// After each row of a table, so that rows start in different banks and stay aligned.
constexpr std::int64_t kPadding = 4;

std::int64_t stride_along(const Buffer& buffer, const Values& indices, const Value& step) {
  return Linear(address_of(buffer, indices)).coefficient_of(step);
}

bool is_near(std::int64_t stride) {
  return stride != 0 && stride >= -kNearStride && stride <= kNearStride;
}

/// A read whose indices make range checks, as the bare read and then the checks. The read can be
/// done early, but the checks must stay in their step.
Value checks_after_read(const Value& node) {
  if (!node.is(Kind::kElement)) return node;
  auto [read, checks] = without_checks(node);
  for (const Value& each : checks) read = after(read, each);
  return read;
}

/// Such as `1 - t`. A step does that sooner than it loads it, and `t` may have a table already.
bool is_one_instruction(const Value& value) {
  return value->type == Type::kReal &&
         (value.is(Prim::kNeg) || ((value.is(Prim::kAdd) || value.is(Prim::kSub)) &&
                                   (value[0].is(Kind::kConstant) || value[1].is(Kind::kConstant))));
}

/// Stages the innermost sweeps of one body.
class Chunk {
 public:
  /// `bound` are the variables around the sweeps. Tables take at most `room` bytes, and may be
  /// among the `spare` ones.
  Chunk(const Body& body, Values bound, double room, std::vector<BufferRef> spare,
        const TeamPolicy& policy, Scratch& scratch)
      : settled_(body),
        stores_(stores_in(body)),
        read_(buffers_in(roots_of(body))),
        bound_(std::move(bound)),
        room_(room),
        spare_(std::move(spare)),
        policy_(policy),
        scratch_(scratch) {}

  /// Tables of what is computed from the reads are more than those of the reads alone.
  bool computes_ahead = true;

  /// Gives the stores that must follow the sweep.
  Body stage(Sweep& sweep) {
    Body leaving;
    Extraction extract([&](const Value& value) { return stage_input(value, sweep.step); });
    for (Work& work : sweep.body) {
      auto& store = std::get<Store>(work.node);
      stage_output(store, sweep.step, leaving);
      store = map_values(map_values(store, rewriter(checks_after_read)), std::ref(extract));
    }
    return leaving;
  }

  /// The stores that must come first in the body.
  [[nodiscard]] const Body& loads() const { return loads_; }
  [[nodiscard]] const std::vector<BufferRef>& new_tables() const { return made_; }
  [[nodiscard]] bool overflows() const { return overflows_; }
  [[nodiscard]] double bytes_per_step() const { return bytes_per_step_; }

 private:
  /// A table counts steps in the direction of memory.
  struct Table {
    Value position;
    Value step_there;     // The step at `position`.
    Value position_here;  // The position of the step.
    Values loops;         // With the position, in the order of the table's axes.

    [[nodiscard]] Values indices_here() const {
      Values indices = loops;
      std::ranges::replace(indices, position, position_here);
      return indices;
    }
  };

  [[nodiscard]] Table lay_out(Values loops, const Value& step, std::int64_t stride) const {
    const Value position = loop_variable(kChunkLoop, extent_of(step), step->label);
    const Value last = extent_of(step) - int_value(1);
    const auto others = std::ranges::stable_partition(
        loops, [](const Value& loop) { return loop->loop != kMemberLoop; });
    // The lanes of a vector are the members, if there are any.
    const bool comes_last = is_near(stride) && (others.empty() || !policy_.target.has_simd());
    // Threads that move neighbouring elements of one member then meet different banks.
    if (comes_last) std::rotate(loops.begin(), others.begin(), loops.end());
    loops.insert(comes_last ? loops.end() : loops.begin(), position);
    return {position, stride < 0 ? last - position : position, stride < 0 ? last - step : step,
            loops};
  }

  BufferRef allocate(const Table& table, const std::string& name, Type type) {
    const DType format = scratch_.format_of(type);
    Values shape = extents_of(table.loops);
    Values others = table.loops;
    std::erase(others, table.position);
    const double per_step = most_points(others) * size_in_bytes(format);
    const double steps = typical(extent_of(table.position));
    overflows_ |= per_step * steps > room_;
    if (per_step * steps > room_) return nullptr;
    room_ -= per_step * steps;
    bytes_per_step_ += per_step;
    if (shape.size() > 1 && table.loops.back() == table.position)
      shape.back() = shape.back() + int_value(kPadding);
    const auto fits = [&](const BufferRef& each) {
      return each->dtype == format && each->shape == shape;
    };
    if (const auto spare = std::ranges::find_if(spare_, fits); spare != spare_.end()) {
      BufferRef taken = *spare;
      spare_.erase(spare);
      return taken;
    }
    return made_.emplace_back(
        new_local(scratch_, name.empty() ? "staged" : name, "one chunk of steps", format, shape));
  }

  std::optional<Value> stage_input(const Value& value, const Value& step) {
    if (!value.depends_on(step) || !value.depends_on_data()) return value;
    // A step that does not run must not report a range error.
    if (value.has_checks() || !(computes_ahead || value->buffer) || !settled_.holds(value))
      return {};
    if (is_one_instruction(value)) return {};
    Values loops = variables_beyond(value, bound_);
    const std::optional<Value> read = widest_read(value, loops);
    std::erase(loops, step);
    if (!read || std::ranges::any_of(loops, is_dynamic)) return {};
    const std::int64_t stride = stride_along(*(*read)->buffer, (*read)->operands, step);
    // A processor that prefetches gains only where time is the contiguous axis.
    if (policy_.target.relies_on_prefetching() && !is_near(stride)) return {};
    const Table table = lay_out(loops, step, stride);
    const Value entry = Substitution({{step, table.step_there}})(value);
    BufferRef& buffer = tables_[entry];
    if (!buffer) {
      buffer = allocate(table, value->buffer ? value->buffer->name : value->label, value->type);
      if (!buffer) return {};
      loads_.push_back({setting(buffer, table.loops, entry, table.loops)});
    }
    return standing_for(value, buffer, table.indices_here());
  }

  /// Whether the writes of a whole chunk may be put off, and then go in any order.
  bool can_wait(const Store& store, const Value& step) {
    const auto is_in_its_way = [&](const Store& other) {
      return other.buffer == store.buffer && !other.accumulates;
    };
    const auto stays_owned = [&](const Value& loop) {
      const auto couples = [&](const Value& index) {
        return index.depends_on(loop) && index.depends_on(step);
      };
      return std::ranges::none_of(store.indices, couples) ||
             determines(store.indices, loop, joined(store.loops(), {step}));
    };
    Values others = store.scattered;
    std::erase_if(others, [](const Value& loop) { return loop->loop == kMemberLoop; });
    return !store.buffer->is_local() && !read_.contains(store.buffer) &&
           std::ranges::count_if(stores_, is_in_its_way) == (store.accumulates ? 0 : 1) &&
           std::ranges::none_of(store.loops(), is_dynamic) &&
           std::ranges::all_of(store.indices,
                               [&](const Value& index) { return settled_.holds(index); }) &&
           (store.accumulates ? determines(store.indices, step, others) &&
                                    std::ranges::all_of(store.owned, stays_owned)
                              : settled_.holds(store.guard));
  }

  void stage_output(Store& store, const Value& step, Body& after) {
    const std::int64_t stride = stride_along(*store.buffer, store.indices, step);
    if (!is_near(stride) || !can_wait(store, step)) return;
    const Values placing = joined(store.owned, store.scattered);
    const Table table = lay_out(placing, step, stride);
    const BufferRef buffer = allocate(table, store.buffer->name, store.value->type);
    if (!buffer) return;
    Values early{inside(store.indices, store.buffer->shape)};
    Values late;
    for (const Value& condition : conjuncts(store.guard))
      (settled_.holds(condition) ? early : late).push_back(condition);

    Store leaving = store;
    leaving.value = element(buffer, table.loops);
    leaving.guard = all_of(early);
    leaving.folded.clear();
    // Members that scatter may reach one element at different steps.
    (store.scattered.empty() ? leaving.owned : leaving.scattered).push_back(table.position);
    after.push_back({map_values(std::move(leaving), Substitution({{step, table.step_there}}))});

    store = {.buffer = buffer,
             .indices = table.indices_here(),
             .value = only_if(all_of(late), store.value),
             .owned = placing,
             .folded = store.folded,
             .combine = store.combine};
  }

  Settled settled_;
  std::vector<Store> stores_;
  BufferSet read_;
  Values bound_;
  double room_;
  std::vector<BufferRef> spare_;
  std::vector<BufferRef> made_;
  const TeamPolicy& policy_;
  Scratch& scratch_;
  std::unordered_map<Value, BufferRef> tables_;
  Body loads_;
  double bytes_per_step_ = 0;
  bool overflows_ = false;
};

class Stager {
 public:
  Stager(const Recurrence& recurrence, const TeamPolicy& policy, Scratch& scratch)
      : team_(recurrence.team),
        outermost_(recurrence.instances.size() + 1),
        policy_(policy),
        scratch_(scratch),
        room_(std::min(kMostBytes, kTableBytesPerWarp * std::max(1, team_.threads / kWarp))) {}

  void stage(Body& body, const Values& bound, bool is_outermost) {
    bool has_chunks = false;
    for (Work& work : body) {
      auto* sweep = std::get_if<Sweep>(&work.node);
      if (sweep == nullptr) continue;
      if (!is_innermost(*sweep)) {
        stage(sweep->body, joined(bound, {sweep->step}), false);
      } else if (sweep->unrolled) {
        has_chunks = true;
      } else if (is_outermost || !sweep->stop) {
        cut_into_chunks(*sweep, bound);
      }
    }
    if (has_chunks) body = with_tables(std::move(body), bound, true);
  }

 private:
  Body with_tables(Body body, const Values& bound, bool only_unrolled, bool computes_ahead = true) {
    // The sweeps around an inner chunk may still need their tables.
    const bool is_outermost = bound.size() == outermost_ + 1;
    Chunk chunk(body, bound, room_, is_outermost ? tables_ : std::vector<BufferRef>{}, policy_,
                scratch_);
    chunk.computes_ahead = computes_ahead;
    Body rest;
    for (Work work : body) {
      auto* sweep = std::get_if<Sweep>(&work.node);
      const bool is_chunk =
          sweep != nullptr && is_innermost(*sweep) && (sweep->unrolled || !only_unrolled);
      Body after = is_chunk ? chunk.stage(*sweep) : Body{};
      rest.push_back(std::move(work));
      extend(rest, std::move(after));
    }
    if (computes_ahead && chunk.overflows())
      return with_tables(std::move(body), bound, only_unrolled, false);
    if (is_outermost) std::ranges::copy(chunk.new_tables(), std::back_inserter(tables_));
    body = chunk.loads();
    extend(body, std::move(rest));
    return body;
  }

  /// The sweep over chunks of `length`, whose body is the sweep over the steps of one.
  Sweep chunked(Sweep sweep, std::int64_t length) {
    const Value count = extent_of(sweep.step);
    const Value chunk = new_loop(scratch_, ceil_divide(count, length), "chunk");
    const Value step = new_loop(scratch_, int_value(length), sweep.step->label);
    const Value first = chunk * int_value(length);
    Body ending;
    if (sweep.stop) {
      ending = at_step({sweep.body.back()}, sweep.step, first + int_value(length - 1));
      sweep.body.pop_back();
    }
    const Value valid = is_multiple_of(count, length) ? constant(true) : less(first + step, count);
    Body body{{Sweep{.step = step,
                     .body = at_step(std::move(sweep.body), sweep.step, first + step, valid)}}};
    extend(body, std::move(ending));
    if (sweep.expected_steps) sweep.expected_steps = ceil_divide(*sweep.expected_steps, length);
    return {.step = chunk,
            .body = std::move(body),
            .stop = sweep.stop,
            .expected_steps = sweep.expected_steps};
  }

  void cut_into_chunks(Sweep& sweep, const Values& bound) {
    const double steps = typical(extent_of(sweep.step));
    if (steps < policy_.shortest_shared) return;
    Sweep trial = chunked(sweep, kShortestChunk);
    Chunk sizing(trial.body, joined(bound, {trial.step}), room_, {}, policy_, scratch_);
    sizing.stage(std::get<Sweep>(trial.body[0].node));
    if (sizing.bytes_per_step() == 0) return;
    const double members = team_.member ? typical(extent_of(*team_.member)) : 1;
    const double longest =
        std::min({room_ / sizing.bytes_per_step(), steps, kPointsPerThread * kWarp / members,
                  static_cast<double>(sweep.stop && team_.member
                                          ? std::min(kLongestThatStops, policy_.longest_chunk)
                                          : policy_.longest_chunk)});
    const auto length = static_cast<std::int64_t>(std::bit_floor(static_cast<unsigned>(longest)));
    sweep = chunked(sweep, std::max(length, kShortestChunk));
    sweep.body = with_tables(std::move(sweep.body), joined(bound, {sweep.step}), false);
  }

  const Team& team_;
  std::size_t outermost_;  // The variables around the outermost sweeps.
  std::vector<BufferRef> tables_;
  const TeamPolicy& policy_;
  Scratch& scratch_;
  double room_;
};

}  // namespace

Program stage_chunks(Program program, const TeamPolicy& policy) {
  for_each_recurrence(program, [&](Recurrence& recurrence) {
    if (is_long(recurrence.body)) return;
    Stager(recurrence, policy, program.scratch)
        .stage(recurrence.body, joined(recurrence.instances, {recurrence.team.number}), true);
  });
  return program;
}

}  // namespace og
