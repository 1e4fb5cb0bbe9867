#include "jit/ordered/seek.h"

#include "jit/ordered/accesses.h"
#include "jit/ordered/extract.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The levels reach this many steps. Past that, a walk backwards starts anew once for each so many.
constexpr std::int64_t kStepsReached = 1 << 19;
/// A large state is saved less densely, and so is run again more often.
constexpr double kLargeState = 4096;
constexpr int kBitsOfSmall = 5;
constexpr int kBitsOfLarge = 2;

int bits_for(const Producer& producer) {
  double elements = 0;
  for (const Window& window : producer.windows)
    elements += typical(product_of(window.slots->shape));
  return elements > kLargeState ? kBitsOfLarge : kBitsOfSmall;
}

}  // namespace

SavedStates::SavedStates(Producer producer, std::int64_t unit, Scratch& scratch)
    : producer_(std::move(producer)), scratch_(&scratch), unit_(unit), bits_(bits_for(producer_)) {
  const std::int64_t longest = std::min(extent_of(producer_.step)->bounds.high, kStepsReached);
  while (unit_ << (levels_ * bits_) < longest) ++levels_;
  const Value entries = int_value((std::int64_t{levels_} << bits_) + 1);
  for (const Window& window : producer_.windows) {
    const Value slots = int_value(window.length() - (window.is_ring() ? 0 : 1));
    saved_.emplace_back(window.slots, new_local(scratch, window.trajectory->name + "_saved",
                                                "checkpoints of a state", window.slots->dtype,
                                                joined({entries, slots}, window.slice_shape())));
  }
  reached_ = new_counter(scratch, "reached", "", extent_of(producer_.step));
}

Value SavedStates::stride(int level) const { return int_value(unit_ << (level * bits_)); }

/// The last entry, past all the levels, is the state before the first step.
Value SavedStates::entry(int level, const Value& steps) const {
  const Value radix = int_value(std::int64_t{1} << bits_);
  const Value first = int_value(level) * radix;
  return level == levels_ ? first : first + modulo(floor_divide(steps, stride(level)), radix);
}

Body SavedStates::start() const {
  Body body = save(int_value(0));
  for (const auto& [slots, saved] : saved_)
    body.push_back({saving(slots, saved, entry(levels_, int_value(0)))});
  return body;
}

Body SavedStates::save(const Value& steps) const {
  Body body;
  for (int level = 0; level < levels_; ++level) {
    for (const auto& [slots, saved] : saved_) {
      Store store = saving(slots, saved, entry(level, steps));
      store.guard = equal(modulo(steps, stride(level)), int_value(0));
      body.push_back({std::move(store)});
    }
  }
  body.push_back({setting(reached_, {}, steps, {})});
  return body;
}

/// Each level holds the multiples of its stride that share all higher digits with the steps that
/// ran last, and are not after them.
Body SavedStates::seek(const Value& steps) const {
  const Value reached = standing_for(extent_of(producer_.step), reached_, {});
  const Value wanted = minimum(steps, reached);
  Value from = int_value(0);
  Value found = entry(levels_, from);
  for (int level = levels_; level-- > 0;) {
    const Value block = stride(level + 1);
    const Value is_saved = equal(floor_divide(wanted, block), floor_divide(reached, block));
    from = select(is_saved, floor_divide(wanted, stride(level)) * stride(level), from);
    found = select(is_saved, entry(level, wanted), found);
  }

  Body body;
  for (const auto& [slots, saved] : saved_) body.push_back({restoring(slots, saved, found)});
  const Value first = LocalTables(*scratch_, "").read(from, {}, body);
  // The lower levels may hold a later block's state in the place of this one.
  extend(body, save(first));
  Sweep again{.step = new_loop(*scratch_, maximum(steps - first, int_value(0)), "again")};
  again.expected_steps = int_value(unit_ * (levels_ - 1));
  const Value step = minimum(first + again.step, int_value(producer_.step->bounds.high));
  again.body = producer_.replay;
  extend(again.body, producer_.advance);
  again.body = at_step(std::move(again.body), producer_.step, step);
  extend(again.body, save(step + int_value(1)));
  body.push_back({std::move(again)});
  return body;
}

}  // namespace og
