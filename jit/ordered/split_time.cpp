#include "jit/ordered/split_time.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jit/ordered/accesses.h"
#include "jit/ordered/affine.h"
#include "jit/ordered/influence.h"
#include "jit/program/exact.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The work grows with the square of the slots that carry something from step to step.
constexpr std::size_t kMostSlots = 6;
constexpr double kFewestPieces = 4;

Values after_first(const Values& values) { return {values.begin() + 1, values.end()}; }

struct AffineSweep {
  BufferSet state;  // The locals that it writes and reads.
  BufferSet sums;   // Those that it only adds to.
  std::vector<Slot> slots;
  Values chain_shape;
  Influence influence;
};

/// The slots that a step reads before it has set them.
std::vector<Slot> live_slots(const BufferRef& window, const Body& step) {
  std::vector<Slot> live;
  for (std::int64_t slot = 0; slot < window->shape[0]->bounds.high; ++slot) {
    const auto reaches = [&](const Values& indices) {
      return may_overlap({indices[0]}, {int_value(slot)});
    };
    Value is_set = constant(false);
    for (const Store& store : stores_in(step)) {
      if (!is_true(is_set) && !implies(store.guard, is_set) &&
          std::ranges::any_of(reads_of(window, roots_of(store)), reaches)) {
        live.push_back({window, int_value(slot)});
        break;
      }
      if (store.buffer == window && !store.accumulates && int_constant(store.indices[0]) == slot &&
          is_false(is_set))
        is_set = store.guard;
    }
  }
  return live;
}

std::optional<AffineSweep> as_affine(const Sweep& sweep, const ValueSet& exact) {
  if (sweep.stop || is_dynamic(sweep.step) || !is_innermost(sweep)) return {};
  const std::vector<Store> stores = stores_in(sweep.body);
  const BufferSet read = buffers_in(roots_of(sweep.body));
  AffineSweep affine;
  for (const Store& store : stores) {
    const BufferRef& buffer = store.buffer;
    const auto moves = [&](const Value& index) { return index.depends_on(sweep.step); };
    if (!read.contains(buffer)) {
      if (!buffer->is_local() || std::ranges::any_of(store.indices, moves)) continue;
      if (!store.accumulates) return {};
      affine.sums.insert(buffer);
      continue;
    }
    if (!buffer->is_local() || buffer->shape.empty() || !int_constant(buffer->shape[0]) ||
        buffer->shape[0]->bounds.high > 2 * std::int64_t{kMostSlots} ||
        type_of(buffer->dtype) != Type::kReal || std::ranges::any_of(store.indices, moves) ||
        exact.contains(store.value)) {
      return {};
    }
    if (affine.state.empty()) affine.chain_shape = after_first(buffer->shape);
    if (affine.chain_shape != after_first(buffer->shape)) return {};
    affine.state.insert(buffer);
  }
  AffineParts parts(affine.state, std::identity());
  for (const Store& store : stores) {
    if (!affine.state.contains(store.buffer)) continue;
    const auto is_own_chain = [&](const Values& indices) {
      return after_first(indices) == after_first(store.indices);
    };
    const auto steers = [&](const Value& value) { return reads_any(value, affine.state); };
    if (!parts.linear_part(store.value) ||
        std::ranges::any_of(joined(joined(store.indices, store.loops()), {store.guard}), steers))
      return {};
    for (const BufferRef& window : affine.state) {
      if (!std::ranges::all_of(reads_of(window, roots_of(store)), is_own_chain)) return {};
    }
  }
  for (const BufferRef& window : affine.state)
    std::ranges::copy(live_slots(window, sweep.body), std::back_inserter(affine.slots));
  const auto influence = affine.slots.size() <= kMostSlots
                             ? influence_among(affine.slots, affine.state, stores)
                             : std::nullopt;
  if (!influence) return {};
  affine.influence = *influence;
  return affine;
}

/// Makes the recurrences that take the place of one sweep.
class TimeSplitter {
 public:
  TimeSplitter(const Values& instances, const Sweep& sweep, AffineSweep affine, std::int64_t length,
               Scratch& scratch)
      : instances_(instances),
        sweep_(sweep),
        affine_(std::move(affine)),
        scratch_(scratch),
        piece_(new_loop(scratch, ceil_divide(extent_of(sweep.step), length), "piece")),
        step_(new_loop(scratch, int_value(length), sweep.step->label)),
        chain_(variables_over(affine_.chain_shape)) {
    const Value slots = int_value(std::ssize(affine_.slots));
    maps_ = per_piece("map", "what each piece of a scan does to its state",
                      joined({slots + int_value(1), slots}, affine_.chain_shape));
    starts_ = per_piece("start", "the state before each piece of a scan",
                        joined({slots}, affine_.chain_shape));
  }

  [[nodiscard]] const BufferRef& maps() const { return maps_; }
  [[nodiscard]] bool carries_state() const { return !affine_.slots.empty(); }

  /// Row 0 of a map is the state that follows zero, and row `1 + j` what slot `j` adds to that.
  Recurrence find_maps() {
    Body updates;
    for (const Store& store : stores_in(sweep_.body)) {
      if (affine_.state.contains(store.buffer)) updates.push_back({store});
    }
    Body before;
    Body steps;
    Body after;
    for (std::int64_t row = 0; row <= std::ssize(affine_.slots); ++row) {
      std::map<BufferRef, BufferRef, ByNumber> copies = new_copies(affine_.state);
      for (const auto& [window, copy] : copies) before.push_back({zeroing(copy)});
      Body own = updates;
      if (row > 0) {
        const Slot& unit = affine_.slots[row - 1];
        before.push_back({setting(copies.at(unit.window), unit.at(chain_), constant(1.0), chain_)});
        AffineParts parts(affine_.state, std::identity());
        visit_work<Store>(
            own, [&](Store& store) { store.value = parts.linear_part(store.value).value(); });
      }
      extend(steps, with_copies(std::move(own), copies));
      for_each_slot([&](const Value& number, const Slot& slot) {
        after.push_back({setting(maps_, of_piece(piece_, {int_value(row), number}),
                                 element(copies.at(slot.window), slot.at(chain_)), chain_)});
      });
    }
    return in_pieces(std::move(before), std::move(steps), std::move(after));
  }

  /// Takes the state from before the sweep to after it.
  Work pass_over_pieces() {
    const Value piece = new_loop(scratch_, extent_of(piece_), "piece");
    const BufferRef next =
        new_local(scratch_, "next", "", maps_->dtype,
                  joined({int_value(std::ssize(affine_.slots))}, affine_.chain_shape));
    Body body;
    Body moves;
    for_each_slot([&](const Value& number, const Slot& slot) {
      body.push_back({setting(starts_, of_piece(piece, {number}),
                              element(slot.window, slot.at(chain_)), chain_)});
      Value sum = element(maps_, of_piece(piece, {int_value(0), number}));
      for_each_slot([&](const Value& other, const Slot& source) {
        if (!affine_.influence[number->bounds.low][other->bounds.low]) return;
        const Value state = element(source.window, source.at(chain_));
        const Value factor = element(maps_, of_piece(piece, {other + int_value(1), number}));
        sum = multiply_add(factor, state, sum);
      });
      body.push_back({setting(next, joined({number}, chain_), sum, chain_)});
      moves.push_back(
          {setting(slot.window, slot.at(chain_), element(next, joined({number}, chain_)), chain_)});
    });
    extend(body, std::move(moves));
    return {Sweep{.step = piece, .body = std::move(body)}};
  }

  /// Adds to `totals` the stores that then add up each piece's sums.
  Recurrence run_pieces(Body& totals) {
    BufferSet own = affine_.state;
    own.insert(affine_.sums.begin(), affine_.sums.end());
    const std::map<BufferRef, BufferRef, ByNumber> copies = new_copies(own);
    Body before;
    Body after;
    for (const auto& [local, copy] : copies) before.push_back({zeroing(copy)});
    for_each_slot([&](const Value& number, const Slot& slot) {
      before.push_back({setting(copies.at(slot.window), slot.at(chain_),
                                element(starts_, of_piece(piece_, {number})), chain_)});
    });
    for (const BufferRef& sum : affine_.sums) {
      const BufferRef parts = scratch_.declare(
          {.name = sum->name + "_parts", .purpose = "what each piece of a scan adds to it"},
          sum->dtype, joined(joined(extents_of(instances_), {extent_of(piece_)}), sum->shape));
      scratch_.charge(*parts);
      const Values all = variables_over(joined(sum->shape, {extent_of(piece_)}));
      const Values at(all.begin(), all.end() - 1);
      after.push_back({setting(parts, joined(joined(instances_, {piece_}), at),
                               element(copies.at(sum), at), at)});
      Store total =
          setting(sum, at, element(parts, joined(joined(instances_, {all.back()}), at)), at);
      if (all.back().is(Kind::kIndex)) total.folded = {all.back()};
      total.combine = addition_of(total.value->type);
      total.accumulates = true;
      totals.push_back({std::move(total)});
    }
    return in_pieces(std::move(before), with_copies(sweep_.body, copies), std::move(after));
  }

 private:
  BufferRef per_piece(const std::string& name, const std::string& purpose, const Values& shape) {
    return scratch_.allocate({.name = name, .purpose = purpose}, Type::kReal,
                             joined(joined(extents_of(instances_), shape), {extent_of(piece_)}));
  }

  [[nodiscard]] Values of_piece(const Value& piece, const Values& indices) const {
    return joined(joined(joined(instances_, indices), chain_), {piece});
  }

  void for_each_slot(const std::function<void(const Value& number, const Slot& slot)>& see) const {
    for (std::int64_t number = 0; number < std::ssize(affine_.slots); ++number)
      see(int_value(number), affine_.slots[number]);
  }

  std::map<BufferRef, BufferRef, ByNumber> new_copies(const BufferSet& locals) {
    std::map<BufferRef, BufferRef, ByNumber> copies;
    for (const BufferRef& local : locals)
      copies.emplace(local, new_local_like(scratch_, *local, local->shape));
    return copies;
  }

  static Body with_copies(Body body, const std::map<BufferRef, BufferRef, ByNumber>& copies) {
    for (const auto& [local, copy] : copies)
      body = redirect(std::move(body), local, copy, std::identity());
    return body;
  }

  [[nodiscard]] Recurrence in_pieces(Body before, Body steps, Body after) const {
    const Value count = extent_of(sweep_.step);
    const Value time = piece_ * extent_of(step_) + step_;
    const Value valid =
        is_multiple_of(count, extent_of(step_)->bounds.high) ? constant(true) : less(time, count);
    before.push_back(
        {Sweep{.step = step_, .body = at_step(std::move(steps), sweep_.step, time, valid)}});
    extend(before, std::move(after));
    return {joined(instances_, {piece_}), std::move(before)};
  }

  const Values& instances_;
  const Sweep& sweep_;
  AffineSweep affine_;
  Scratch& scratch_;
  Value piece_;
  Value step_;
  Values chain_;
  BufferRef maps_;
  BufferRef starts_;
};

/// A local that several of the recurrences touch goes to scratch. One that a sweep keeps changing
/// works on a copy, which stays local.
void share_locals(std::vector<Recurrence>& parts, const Values& instances, Scratch& scratch) {
  constexpr double kSmallLocal = 256;
  std::map<BufferRef, std::vector<Recurrence*>, ByNumber> users;
  for (Recurrence& part : parts) {
    BufferSet touched = buffers_in(roots_of(part.body));
    touched.merge(buffers_written(part.body));
    for (const BufferRef& buffer : touched) {
      if (buffer->is_local()) users[buffer].push_back(&part);
    }
  }
  for (const auto& [local, touching] : users) {
    if (touching.size() == 1) continue;
    const BufferRef stored =
        scratch.allocate({.name = local->name, .purpose = local->purpose}, local->dtype,
                         joined(extents_of(instances), local->shape));
    const auto there = [&](const Values& indices) { return joined(instances, indices); };
    const Values at = variables_over(local->shape);
    for (Recurrence* part : touching) {
      Body& body = part->body;
      if (part->instances != instances || typical(product_of(local->shape)) > kSmallLocal ||
          !buffers_written(body).contains(local)) {
        body = redirect(std::move(body), local, stored, there);
        continue;
      }
      if (part != touching.front())
        body.insert(body.begin(), {setting(local, at, element(stored, there(at)), at)});
      if (part != touching.back())
        body.push_back({setting(stored, there(at), element(local, at), at)});
    }
  }
}

/// A map's factor may have overflowed where the steps, which started from zero, would not.
Value zero_stays_zero(const Value& node, const BufferSet& maps) {
  for (std::size_t side = 0; (node.is(Kind::kFma) || node.is(Prim::kMul)) && side < 2; ++side) {
    if (!node[side]->buffer || !maps.contains(node[side]->buffer)) continue;
    return select(equal(node[1 - side], constant(0.0)),
                  node.is(Kind::kFma) ? node[2] : constant(0.0), node);
  }
  return node;
}

/// Cuts a recurrence into several, at each sweep that is split.
class RecurrenceSplitter {
 public:
  RecurrenceSplitter(const Values& instances, const ValueSet& exact, const TimeSplitPolicy& policy,
                     Scratch& scratch)
      : instances_(instances), exact_(exact), policy_(policy), scratch_(scratch) {}

  std::vector<Recurrence> run(const Body& body) && {
    for (const Work& work : body) take(work);
    end_part();
    for (Recurrence& part : maps_.empty() ? std::span<Recurrence>() : parts_)
      part.body =
          map_values(std::move(part.body),
                     rewriter([&](const Value& node) { return zero_stays_zero(node, maps_); }));
    share_locals(parts_, instances_, scratch_);
    return std::move(parts_);
  }

 private:
  void end_part() {
    if (!waiting_.empty()) parts_.push_back({instances_, std::exchange(waiting_, {})});
  }

  void take(const Work& work) {
    const auto* sweep = std::get_if<Sweep>(&work.node);
    const std::optional<AffineSweep> affine =
        sweep != nullptr ? as_affine(*sweep, exact_) : std::nullopt;
    if (!affine) return waiting_.push_back(work);
    const double chains = typical_count(instances_) * typical(product_of(affine->chain_shape));
    const double steps = typical(extent_of(sweep->step));
    if (chains > policy_.few_chains || steps < kFewestPieces * policy_.shortest_piece)
      return waiting_.push_back(work);
    const double length = std::max(policy_.shortest_piece, steps * chains / policy_.wanted_chains);
    TimeSplitter splitter(
        instances_, *sweep, *affine,
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length))), scratch_);
    if (splitter.carries_state()) {
      // What only sets the first state can wait, and share a kernel with the pass over the pieces.
      Recurrence first = splitter.find_maps();
      const BufferSet written = buffers_written(waiting_);
      if (std::ranges::any_of(roots_of(first.body),
                              [&](const Value& root) { return reads_any(root, written); }))
        end_part();
      parts_.push_back(std::move(first));
      maps_.insert(splitter.maps());
      take(splitter.pass_over_pieces());
    }
    end_part();
    parts_.push_back(splitter.run_pieces(waiting_));
  }

  const Values& instances_;
  const ValueSet& exact_;
  const TimeSplitPolicy& policy_;
  Scratch& scratch_;
  std::vector<Recurrence> parts_;
  Body waiting_;
  BufferSet maps_;
};

std::vector<Recurrence> split(const Recurrence& whole, const ValueSet& exact,
                              const TimeSplitPolicy& policy, Scratch& scratch) {
  double locals = 0;
  for (const BufferRef& buffer : buffers_written(whole.body)) {
    if (buffer->is_local())
      locals += typical(product_of(buffer->shape)) * typical_count(whole.instances);
  }
  if (!scratch.has_room(Type::kReal, locals)) return {whole};
  return RecurrenceSplitter(whole.instances, exact, policy, scratch).run(whole.body);
}

}  // namespace

Program split_time(Program program, const TimeSplitPolicy& policy) {
  const ValueSet exact = find_exactness(program).values;
  for (Nest& nest : std::exchange(program.nests, {})) {
    if (!nest.recurrence) {
      program.nests.push_back(std::move(nest));
      continue;
    }
    for (Recurrence& part : split(*nest.recurrence, exact, policy, program.scratch))
      program.nests.push_back({.recurrence = std::move(part)});
  }
  return program;
}

}  // namespace og
