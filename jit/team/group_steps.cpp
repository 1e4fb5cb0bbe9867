#include "jit/team/group_steps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// For the values of one group, in each thread.
constexpr double kRegisters = 48;
constexpr std::int64_t kLongestGroup = 16;

/// Whether the last index is the step, from either end of its sweep, and the others are loops.
bool runs_along(const Buffer& buffer, const Values& indices, const Value& step) {
  const auto is_plain = [](const Value& index) {
    return index.is(Kind::kIndex) && index->loop < kLowLoops && !is_dynamic(index);
  };
  return buffer.role == Buffer::Role::kLocal && !indices.empty() &&
         is_multiple_of(buffer.shape.back(), 4) &&
         (indices.back() == step || indices.back() == extent_of(step) - int_value(1) - step) &&
         std::all_of(indices.begin(), indices.end() - 1, is_plain);
}

class Grouper {
 public:
  Grouper(const Sweep& sweep, const Team& team, Scratch& scratch)
      : sweep_(sweep),
        scratch_(scratch),
        written_(buffers_written(sweep.body)),
        read_(buffers_in(roots_of(sweep.body))) {
    double elements = 0;
    const auto count = [&](const Values& indices) {
      elements += std::ceil(typical_count({indices.begin(), indices.end() - 1}) / team.threads);
    };
    visit(roots_of(sweep.body), [&](const Value& node) {
      if (is_input(node)) count(node->operands);
    });
    for (const Store& store : stores_in(sweep.body)) {
      if (is_output(store)) count(store.indices);
    }
    if (elements > 0)
      length_ = static_cast<std::int64_t>(
          std::bit_floor(static_cast<unsigned>(kRegisters * 2 / elements)));
  }

  /// Nothing unless a group of at least `lanes` steps fits.
  std::optional<Body> run(int lanes) && {
    const std::int64_t steps = extent_of(sweep_.step)->bounds.high;
    length_ = length_ < lanes ? 0 : std::clamp<std::int64_t>(length_ / 2, lanes, kLongestGroup);
    while (length_ >= lanes && steps % length_ != 0) length_ /= 2;
    if (length_ < lanes) return {};
    groups_ = int_value(steps / length_);
    if (steps > length_) group_ = new_loop(scratch_, groups_, "group");
    step_ = new_loop(scratch_, int_value(length_), sweep_.step->label);
    Body inside = map_values(sweep_.body, rewriter([&](const Value& node) {
                               return is_input(node) ? held_input(node) : node;
                             }));
    visit_work<Store>(inside, [&](Store& store) {
      if (is_output(store)) hold_output(store);
    });
    Body body = std::move(before_);
    body.push_back(
        {Sweep{.step = step_,
               .body = at_step(std::move(inside), sweep_.step, group_ * int_value(length_) + step_),
               .unrolled = true}});
    extend(body, std::move(after_));
    if (steps == length_) return body;
    return Body{{Sweep{.step = group_, .body = std::move(body), .unrolled = sweep_.unrolled}}};
  }

 private:
  /// The part of a table that one group uses.
  struct Slice {
    BufferRef held;
    Values loops;     // Over all of `held`.
    Values in_table;  // Those elements there.
    Values now;       // The step's own.
  };

  [[nodiscard]] bool is_input(const Value& node) const {
    return node->buffer && !written_.contains(node->buffer) &&
           runs_along(*node->buffer, node->operands, sweep_.step);
  }

  [[nodiscard]] bool is_output(const Store& store) const {
    return !store.accumulates && is_true(store.guard) && !read_.contains(store.buffer) &&
           runs_along(*store.buffer, store.indices, sweep_.step);
  }

  Slice slice_of(const BufferRef& table, const Values& indices) {
    const bool rises = indices.back() == sweep_.step;
    const Value position = loop_variable(kGroupLoop, extent_of(step_), step_->label);
    const Values others(indices.begin(), indices.end() - 1);
    const Values loops = joined(others, {position});
    BufferRef& held = held_[{table->number, rises}];
    if (!held)
      held = new_local(scratch_, table->name, "a few steps of a chunk", table->dtype,
                       extents_of(loops));
    const Value group = rises ? group_ : groups_ - int_value(1) - group_;
    return {held, loops, joined(others, {group * extent_of(step_) + position}),
            joined(others, {rises ? step_ : extent_of(step_) - int_value(1) - step_})};
  }

  Value held_input(const Value& read) {
    const Slice slice = slice_of(read->buffer, read->operands);
    if (!buffers_written(before_).contains(slice.held))
      before_.push_back(
          {setting(slice.held, slice.loops, element(read->buffer, slice.in_table), slice.loops)});
    return element(slice.held, slice.now);
  }

  void hold_output(Store& store) {
    const Slice slice = slice_of(store.buffer, store.indices);
    after_.push_back(
        {setting(store.buffer, slice.in_table, element(slice.held, slice.loops), slice.loops)});
    store.buffer = slice.held;
    store.indices = slice.now;
  }

  const Sweep& sweep_;
  Scratch& scratch_;
  BufferSet written_;
  BufferSet read_;
  std::int64_t length_ = 0;
  Value groups_ = int_value(1);
  Value group_ = int_value(0);
  Value step_ = int_value(0);
  std::map<std::pair<int, bool>, BufferRef> held_;
  Body before_;
  Body after_;
};

Body grouped(Body body, const Team& team, const TeamPolicy& policy, Scratch& scratch) {
  Body result;
  for (Work& work : body) {
    auto* sweep = std::get_if<Sweep>(&work.node);
    std::optional<Body> groups;
    if (sweep != nullptr && !is_innermost(*sweep)) {
      sweep->body = grouped(std::move(sweep->body), team, policy, scratch);
    } else if (sweep != nullptr && !sweep->stop && int_constant(extent_of(sweep->step))) {
      groups = Grouper(*sweep, team, scratch).run(policy.lanes());
    }
    extend(result, groups ? *std::move(groups) : Body{std::move(work)});
  }
  return result;
}

}  // namespace

Program group_steps(Program program, const TeamPolicy& policy) {
  if (!policy.target.has_cooperating_threads()) return program;
  for_each_recurrence(program, [&](Recurrence& each) {
    each.body = grouped(std::move(each.body), each.team, policy, program.scratch);
  });
  return program;
}

}  // namespace og
