#include "jit/lower/distribute.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "jit/lower/digits.h"
#include "jit/lower/exchange.h"
#include "jit/lower/lanes.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// The tasks of a scatter each own a strip of every row that it adds to. A thread that has several
/// runs them side by side, inside the slower loops, so that it passes through memory once.
std::optional<Value> axis_of_strips(const Kernel& kernel, const Placement& placement) {
  const auto slowest = std::ranges::find_if(
      placement.order, [&](std::size_t axis) { return placement.splits[axis].spread; });
  if (slowest == placement.order.end()) return {};
  const Value& variable = kernel.axes[*slowest].variable;
  const auto is_striped = [&](const Store& store) {
    return store.accumulates && contains(store.owned, variable);
  };
  if (!std::ranges::all_of(kernel.nest.stores, is_striped)) return {};
  return variable;
}

/// Whether a sum over so many runs would itself lose too much to rounding.
bool adds_many_runs(Combine how, const Value& loop, const Partial& term) {
  const Value& runs = extent_of(loop);
  return (how == Combine::kAdd || how == Combine::kAddInOrder) && term.value->type == Type::kReal &&
         counts_runs(loop) &&
         (runs.is_static() ? typical(runs) > kLongestRun : runs->bounds.high > kLongestRun);
}

class Distributor {
 public:
  Distributor(const Kernel& kernel, const Placement& placement, const Target& target, bool aligned,
              Scratch& scratch, const std::vector<BufferRef>& overwritten)
      : kernel_(kernel),
        placement_(placement),
        target_(target),
        scratch_(scratch),
        overwritten_(overwritten),
        digits_(lay_out_digits(kernel, placement)),
        access_(digits_.ids.lane, target, aligned),
        strips_(target.loops_over_tasks() ? axis_of_strips(kernel, placement) : std::nullopt),
        positions_(kernel.axes.size(), int_value(0)),
        copy_numbers_(kernel.axes.size(), 0) {}

  Distributed run() && {
    for (const Store& store : kernel_.nest.stores) {
      LoopOrder loops = loop_order(kernel_, placement_.order, store);
      if (strips_ && Linear(store.indices[0]).coefficient_of(*strips_) == 1) {
        // The cost model sees one task, to which the order of its strip among the loops is nothing.
        const auto fixed = std::ranges::find_if(loops.placing, is_dynamic);
        std::stable_partition(loops.placing.begin(), fixed,
                              [&](const Value& loop) { return loop != strips_; });
      }
      const Values outside =
          target_.loops_over_tasks() && !strips_ ? Values{digits_.ids.block} : Values{};
      place_store(leave_partials(store), loops.placing, loops.folded, outside, leader_of(store));
    }
    return {
        {digits_.ids, access_.with_records_joined(std::move(tasks_)), target_.has_predication()},
        std::move(finishing_)};
  }

 private:
  /// A store, and what to add to its address to find this team's slice of the buffer.
  struct Destination {
    Store store;
    Value offset;
  };

  [[nodiscard]] const AxisDigits& digits_of(const Value& variable) const {
    return digits_.axes[kernel_.axis_of(variable)];
  }

  [[nodiscard]] bool has_lanes(const Value& variable) const {
    return placement_.splits[kernel_.axis_of(variable)].vector > 1;
  }

  [[nodiscard]] bool is_among_threads(const Value& variable) const {
    return placement_.splits[kernel_.axis_of(variable)].threads > 1;
  }

  /// Of the threads that compute the same element, one stores it. But each needs its private copy.
  [[nodiscard]] Value leader_of(const Store& store) const {
    if (store.buffer->role == Buffer::Role::kPrivate) return constant(true);
    Value leads = digits_.team_exists;
    for (const Axis& axis : kernel_.axes) {
      const bool folded = contains(store.folded, axis.variable);
      if (!folded && contains(store.loops(), axis.variable)) continue;
      leads = leads & equal(digits_of(axis.variable).thread, int_value(0));
      if (!folded) leads = leads & equal(digits_of(axis.variable).spread, int_value(0));
    }
    return leads;
  }

  Destination leave_partials(const Store& store) {
    Value part = int_value(0);
    Value parts = int_value(1);
    for (const Value& variable : store.folded) {
      part = part * digits_of(variable).spread_count + digits_of(variable).spread;
      parts = parts * digits_of(variable).spread_count;
    }
    if (store.accumulates || int_constant(parts) == 1) return {store, int_value(0)};

    Values at{first_free_variable(parts, store.owned, "part")};
    for (const Value& variable : loop_order(kernel_, placement_.order, store).placing)
      at.push_back(variable);
    Store partial = store;
    const auto use =
        Scratch::use_for(*store.buffer, "_parts",
                         "partial results, so that the whole device shares a long reduction");
    partial.buffer = scratch_.allocate(use, store.value->type, extents_of(at));
    Store finish = store;
    finish.value = load(partial.buffer, constant(true), address_of(*partial.buffer, at));
    finish.folded = {at[0]};
    finishing_.push_back({.stores = {std::move(finish)},
                          .repeats = kernel_.nest.repeats,
                          .is_from_a_sweep = kernel_.nest.is_from_a_sweep});

    at[0] = int_value(0);
    partial.indices = {address_of(*partial.buffer, at)};
    const Value offset = part * partial.buffer->strides[0];
    return {std::move(partial), offset};
  }

  /// The thread's loops over an axis, and its copies.
  AxisDigits open(const Value& variable, bool folds) {
    AxisDigits digits = digits_of(variable);
    if (is_dynamic(variable)) {
      loop_dynamically(digits, kernel_.axis_of(variable), place(extent_of(variable)),
                       variable->label, folds);
    }
    return digits;
  }

  template <class Body>
  void at_each_copy(const Value& variable, const AxisDigits& digits, Body body) {
    const std::size_t axis = kernel_.axis_of(variable);
    const Value outside = positions_[axis];
    const std::int64_t number_outside = copy_numbers_[axis];
    for (const AxisDigits::Copy& copy : digits.copies) {
      if (is_false(copy.valid)) continue;
      positions_[axis] = copy.position;
      copy_numbers_[axis] = &copy - digits.copies.data();
      body(copy.valid);
    }
    positions_[axis] = outside;
    copy_numbers_[axis] = number_outside;
  }

  void place_store(const Destination& destination, std::span<const Value> placing,
                   const Values& folded, Values loops, const Value& valid) {
    if (!placing.empty()) {
      const AxisDigits digits = open(placing[0], false);
      if (placing[0] == strips_) loops.push_back(digits_.ids.block);
      loops.insert(loops.end(), digits.serial.begin(), digits.serial.end());
      // A thread that repeats a point keeps its own copy of that point's private elements.
      const bool repeats =
          destination.store.buffer->role == Buffer::Role::kPrivate && is_among_threads(placing[0]);
      at_each_copy(placing[0], digits, [&](const Value& copy_valid) {
        place_store(destination, placing.subspan(1), folded, loops,
                    repeats ? valid : valid & copy_valid);
      });
      return;
    }
    const Store& store = destination.store;
    is_own_point_ = valid;
    for (const Value& condition : overwritten_.empty() ? Values{} : conjuncts(store.guard)) {
      if (!reads_overwritten(condition)) is_own_point_ = is_own_point_ & place(condition);
    }
    ThreadStore placed{store.buffer,
                       place_address(*store.buffer, store.indices[0]) + destination.offset,
                       place_fold(store.combine, folded, {store.value}),
                       place(store.guard) & valid,
                       ThreadStore::Mode::kSet,
                       Lanes::kApart};
    if (lanes_meet(store, placed)) {
      placed.value = fold_lanes(addition_of(store.value->type), {placed.value}, digits_.ids).value;
    }
    if (store.accumulates && store.value->type == Type::kBool) {
      // Writers that agree need no atomic.
      placed.guard = placed.guard & placed.value;
      placed.value =
          placed.value.has_checks() ? after(constant(true), placed.value) : constant(true);
    } else if (store.accumulates) {
      placed.mode = may_collide(kernel_, placement_, store) ? ThreadStore::Mode::kAtomicAdd
                                                            : ThreadStore::Mode::kAdd;
    }
    placed.lanes = access_.lanes_of(*store.buffer, placed.address, placed.guard);
    // There is no wide atomic maximum.
    if (store.accumulates && is_key(store.value->type) && placed.lanes == Lanes::kAligned)
      placed.lanes = Lanes::kConsecutive;
    placed.merges_runs = placed.mode == ThreadStore::Mode::kAtomicAdd &&
                         placed.lanes == Lanes::kApart && may_come_in_runs(store);
    if (placed.lanes != Lanes::kApart) placed.address = placed.address - digits_.ids.lane;
    placed.masked_at_the_end = target_.has_simd() && valid.depends_on(digits_.ids.lane) &&
                               !place(store.guard).depends_on(digits_.ids.lane) &&
                               store.value->type != Type::kBool;
    tasks_.push_back({std::move(loops), std::move(placed)});
  }

  /// Whether neighbouring threads take neighbouring terms, whose element only data decides. Sorted
  /// indices would then have the whole warp queue for one address.
  [[nodiscard]] bool may_come_in_runs(const Store& store) const {
    const auto among_threads = [&](std::size_t axis) {
      return placement_.splits[axis].threads > 1 || placement_.splits[axis].spread;
    };
    const auto fastest =
        std::find_if(placement_.order.rbegin(), placement_.order.rend(), among_threads);
    return !store.buffer->is_local() && !is_key(store.value->type) &&
           store.indices[0].depends_on_data() && std::ranges::none_of(store.loops(), is_dynamic) &&
           fastest != placement_.order.rend() &&
           contains(store.scattered, kernel_.axes[*fastest].variable);
  }

  /// Whether the lanes of a scattered axis all add to one element, so that their sum is stored.
  [[nodiscard]] bool lanes_meet(const Store& store, const ThreadStore& placed) const {
    const Value& lane = digits_.ids.lane;
    return !placed.address.depends_on(lane) && !placed.guard.depends_on(lane) &&
           std::any_of(store.scattered.begin(), store.scattered.end(),
                       [&](const Value& variable) { return has_lanes(variable); });
  }

  /// Takes out of a sum the factors that its loops do not change. With an empty loop that would
  /// turn an infinite factor into NaN.
  static Value take_invariant(Combine how, std::span<const Value> variables, Partial& term) {
    if (how != Combine::kAdd || term.value->type != Type::kReal ||
        std::any_of(variables.begin(), variables.end(), is_dynamic)) {
      return constant(1.0);
    }
    const Factors factors = factor_out(term.value, Values(variables.begin(), variables.end()));
    term.value = factors.rest;
    return factors.invariant;
  }

  Value scaled(const Value& factor, const Value& value) {
    return is_constant(factor, 1.0) ? value : place(factor) * value;
  }

  Value place_fold(Combine how, const Values& variables, Partial term) {
    const Value invariant = take_invariant(how, variables, term);
    Partial total = fold_in_thread(how, variables, term);
    unsigned thread_bits = 0;
    for (const Value& variable : variables) {
      thread_bits |= digits_of(variable).thread_bits;
      if (has_lanes(variable)) total = fold_lanes(how, total, digits_.ids);
    }
    return scaled(invariant, fold_threads(how, total, thread_bits, digits_.ids).result());
  }

  Partial fold_in_thread(Combine how, std::span<const Value> variables, Partial term) {
    if (variables.empty()) return term.map([&](const Value& value) { return place(value); });
    const AxisDigits digits = open(variables[0], true);
    // A thread whose inner copies are not valid has, in effect, an empty loop.
    const auto inner = variables.subspan(1);
    const bool all_valid = std::all_of(inner.begin(), inner.end(), [&](const Value& variable) {
      return is_dynamic(variable) || is_true(digits_of(variable).copies.back().valid);
    });
    const Value invariant = all_valid ? take_invariant(how, inner, term) : constant(1.0);

    std::optional<Partial> total;
    at_each_copy(variables[0], digits, [&](const Value& valid) {
      Partial part = fold_in_thread(how, inner, term);
      part.value = scaled(invariant, part.value);
      part = filtered(how, valid, part);
      total = total ? accumulate(how, *total, part, target_.has_predication()) : part;
    });
    Partial result = total.value_or(identity(how, term.value->type));
    for (auto loop = digits.serial.rbegin(); loop != digits.serial.rend(); ++loop) {
      result = fold(adds_many_runs(how, *loop, result) ? Combine::kAddInF64 : how, *loop, result);
    }
    return result;
  }

  /// A value at the current position of each axis.
  Value place(const Value& value) {
    if (value.is_static() || value->operands.empty()) return value;
    if (value.is(Kind::kIndex)) return positions_[kernel_.axis_of(value)];
    Digest key = value.digest();
    for (const Value& variable : value.variables())
      key.add(positions_[kernel_.axis_of(variable)].digest());
    if (const auto found = placed_.find(key); found != placed_.end()) return found->second;
    const Value placed = place_anew(value).labelled(value->label);
    return placed_.emplace(key, placed).first->second;
  }

  /// Along an axis that threads share, a private array holds one element for each unrolled copy.
  Value place_address(const Buffer& buffer, const Value& address) {
    if (buffer.role != Buffer::Role::kPrivate) return place(address);
    Substitution::Bindings copies;
    for (const Value& variable : address.variables()) {
      if (is_among_threads(variable))
        copies.emplace_back(variable, int_value(copy_numbers_[kernel_.axis_of(variable)]));
    }
    return place(Substitution(copies)(address));
  }

  [[nodiscard]] bool reads_overwritten(const Value& value) const {
    return !overwritten_.empty() && reads_any(value, {overwritten_.begin(), overwritten_.end()});
  }

  Value place_anew(const Value& value) {
    if (value.is(Kind::kFold)) {
      const FoldChain chain = chain_of(value);
      return place_fold(value->combine, chain.variables,
                        {chain.term, partial_of(value->combine, value->operands).position});
    }
    // Unrolling decides many conditions, and the side not taken may be large.
    if (value.is(Prim::kSelect) && place(value[0]).is(Kind::kConstant)) {
      return place(value[is_true(place(value[0])) ? 1 : 2]);
    }
    Values operands;
    for (const Value& operand : value->operands) {
      const bool is_address = value.is(Kind::kLoad) && !operands.empty();
      operands.push_back(is_address ? place_address(*value->buffer, operand) : place(operand));
    }
    // A thread that repeats a point would race with the one that overwrites its element.
    if (value.is(Kind::kLoad) && target_.has_predication() &&
        std::ranges::count(overwritten_, value->buffer) > 0)
      operands[0] = operands[0] & is_own_point_;
    if (value.is(Kind::kCheck) && target_.has_predication() && reads_overwritten(value))
      operands[0] = operands[0] | !is_own_point_;
    const Value placed = rebuild(value, std::move(operands));
    return value.is(Kind::kLoad) && placed.is(Kind::kLoad) ? access_.widened(placed) : placed;
  }

  const Kernel& kernel_;
  const Placement& placement_;
  const Target& target_;
  Scratch& scratch_;
  const std::vector<BufferRef>& overwritten_;
  Value is_own_point_ = constant(true);  // Whether the thread stores the point at hand.
  Digits digits_;
  LaneAccess access_;
  std::optional<Value> strips_;
  Values positions_;  // For each axis, like the next.
  std::vector<std::int64_t> copy_numbers_;
  std::unordered_map<Digest, Value> placed_;
  std::vector<ThreadProgram::Task> tasks_;
  std::vector<Nest> finishing_;
};

}  // namespace

Distributed distribute(const Kernel& kernel, const Placement& placement, const Target& target,
                       bool aligned, Scratch& scratch, const std::vector<BufferRef>& overwritten) {
  return Distributor(kernel, placement, target, aligned, scratch, overwritten).run();
}

}  // namespace og
