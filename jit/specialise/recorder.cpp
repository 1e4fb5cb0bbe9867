#include "jit/specialise/recorder.h"

#include <algorithm>

#include "jit/specialise/step_stores.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

void append(Body& body, std::vector<Store> stores) {
  for (Store& store : stores) body.push_back({std::move(store)});
}

Values without(Values values, std::size_t axis) {
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(axis));
  return values;
}

}  // namespace

std::size_t Recorder::level_of(const Accumulator& accumulator) const {
  std::size_t level = 0;
  while (level + 1 < levels_.size() && levels_[level + 1].loops <= accumulator.loops_outside.size())
    ++level;
  return level;
}

bool Recorder::crosses_a_sweep(const Accumulator& target) const {
  return level_of(target) + 1 < levels_.size();
}

Values Recorder::instances_around(const Accumulator& accumulator) const {
  Values around = instances_;
  std::erase_if(around,
                [&](const Value& loop) { return !contains(accumulator.loops_outside, loop); });
  return around;
}

Values Recorder::steps() const {
  Values all;
  for (const Level& level : levels_) {
    if (level.sweep) all.push_back(level.sweep->step);
  }
  return all;
}

BufferRef Recorder::declare(const std::string& name, std::string purpose, Type type,
                            const Values& prefix, const Values& shape) {
  Scratch& scratch = formulas_.scratch;
  BufferRef buffer = scratch.declare({.name = name, .purpose = std::move(purpose)},
                                     scratch.format_of(type), joined(extents_of(prefix), shape));
  written_.insert(buffer);
  return buffer;
}

void Recorder::begin_sweep(const Values& loops, const Value& length,
                           const std::vector<Accumulator*>& targets) {
  if (levels_.empty()) {
    instances_.assign(loops.begin(), loops.end() - 1);
    levels_.push_back({.loops = instances_.size()});
  }
  Sweep sweep{.step = loops.back(), .length = length, .steps_run = extent_of(loops.back())};
  for (Accumulator* target : targets) {
    if (crosses_a_sweep(*target)) continue;
    const Values prefix = instances_around(*target);
    sweep.sums.push_back(
        declare(target->name, "what a scan adds to it", target->type, prefix, target->shape));
    target->parts.push_back({sweep.sums.back(), prefix});
  }
  levels_.push_back({.sweep = std::move(sweep), .loops = loops.size()});
}

void Recorder::end_sweep(const Value& stop, Accumulator* steps) {
  while (!levels_.back().waiting.empty()) flush(BufferRef(levels_.back().waiting.begin()->first));
  Sweep sweep = std::move(levels_.back().sweep).value();
  sweep.body = std::move(levels_.back().body);
  levels_.pop_back();
  if (!is_false(stop)) {
    sweep.stop =
        formulas_.scratch.declare({.name = "stop"}, DType::kBool, {}, Buffer::Role::kLocal);
    sweep.body.push_back({setting(sweep.stop, {}, stop, {})});
    sweep.steps_run = int_value(-1);
  }
  if (steps != nullptr) {
    Accumulator::Part& count = steps->parts.back();
    count.highest = sweep.length;
    if (sweep.stop) sweep.steps_run = read(*steps, {});
  }
  levels_.back().body.push_back({std::move(sweep)});
}

void Recorder::leave(std::size_t loops) {
  if (!in_sweep() && instances_.size() > loops) finish();
}

void Recorder::finish() {
  if (levels_.empty()) return;
  formulas_.tensors.emplace_back(Recurrence{std::move(instances_), std::move(levels_[0].body)});
  instances_.clear();
  levels_.clear();
  written_.clear();
}

void Recorder::add(Accumulator& target, Contribution contribution) {
  const Accumulator::Part& part = target.parts.back();
  const std::size_t outside = levels_.back().loops - target.loops_outside.size();
  contribution.loops.erase(contribution.loops.begin(),
                           contribution.loops.begin() + static_cast<std::ptrdiff_t>(outside));
  const Value step = levels_[level_of(target) + 1].sweep.value().step;
  for (std::size_t axis = 0; axis < contribution.indices.size(); ++axis) {
    if (Linear(contribution.indices[axis]).coefficient_of(step) != 0)
      time_axes_.emplace(part.buffer, axis);
  }
  contribution.indices = joined(part.prefix, contribution.indices);
  levels_.back().waiting[part.buffer].push_back(std::move(contribution));
}

void Recorder::flush(const BufferRef& buffer) {
  for (Level& level : levels_) {
    const auto waiting = level.waiting.extract(buffer);
    if (waiting) append(level.body, stores_of_step(buffer, waiting.mapped(), steps()));
  }
}

/// What was written before the scan to the slice that its first step reads goes into the part. Left
/// in the formula, it would cost a test and an addition at every step.
void Recorder::take_first_values(Accumulator& source, const Accumulator::Part& part,
                                 const Values& indices) {
  if (source.formula || !crosses_a_sweep(source)) return;
  Sweep& sweep = levels_[level_of(source) + 1].sweep.value();
  if (indices.empty() || std::ranges::count(sweep.sums, part.buffer) == 0 ||
      !indices[0].depends_on(sweep.step) || (level_of(source) == 0 && part.prefix != instances_)) {
    return;
  }
  const Value first = Substitution({{sweep.step, int_value(0)}})(indices[0]);
  std::vector<Contribution> taken;
  std::erase_if(source.contributions, [&](const Contribution& contribution) {
    if (contribution.indices[0] != first) return false;
    taken.push_back(contribution);
    taken.back().indices = joined(part.prefix, contribution.indices);
    return true;
  });
  for (Store& store : stores_of_step(part.buffer, taken, {}))
    sweep.first_values.push_back(std::move(store));
}

/// Code after the scan that reads one slice of a trajectory gets a copy of it, so that the rest
/// need not outlive the recurrence.
std::optional<Value> Recorder::read_slice(const Accumulator& source, const Accumulator::Part& part,
                                          const Values& indices) {
  const auto time = time_axes_.find(part.buffer);
  if (in_sweep() || !written_.contains(part.buffer) || time == time_axes_.end() ||
      part.prefix != instances_) {
    return {};
  }
  const std::size_t axis = time->second;
  const Values shape = without(source.shape, axis);
  const auto is_instance = [&](const Value& loop) { return contains(instances_, loop); };
  if (!std::ranges::all_of(indices[axis].variables(), is_instance) ||
      !std::ranges::all_of(shape, &Value::is_static)) {
    return {};
  }
  BufferRef& slice = slices_[{part.buffer->number, indices[axis]}];
  if (!slice) {
    slice = declare(source.name + "_last", "a state, as its scan leaves it", source.type,
                    instances_, shape);
    const Values at = variables_over(shape);
    Values from = at;
    from.insert(from.begin() + static_cast<std::ptrdiff_t>(axis), indices[axis]);
    levels_[0].body.push_back({setting(slice, joined(instances_, at),
                                       element(part.buffer, joined(instances_, from)), at)});
  }
  return element(slice, joined(instances_, without(indices, axis)));
}

Value Recorder::read(Accumulator& source, const Values& indices) {
  Value sum = zero_of(source.type);
  for (const Accumulator::Part& part : source.parts) {
    flush(part.buffer);
    take_first_values(source, part, indices);
    Value term = read_slice(source, part, indices)
                     .value_or(element(part.buffer, joined(part.prefix, indices)));
    if (part.highest) term = minimum(maximum(term, int_value(0)), *part.highest);
    sum = source.type == Type::kBool ? sum | term : sum + term;
  }
  return sum;
}

void Recorder::finish_before(const Value& value) {
  if (!levels_.empty() && reads_any(value, written_)) finish();
}

bool Recorder::must_hold(const Accumulator& accumulator) {
  if (levels_.empty()) return false;
  if (level_of(accumulator) > 0) return true;
  const bool follows = std::ranges::any_of(accumulator.contributions, [&](const auto& each) {
    return std::ranges::any_of(
        joined(joined(each.loops, each.indices), {each.value, each.guard, each.check}),
        [&](const Value& value) { return reads_any(value, written_); });
  });
  if (follows && (in_sweep() || pins > 0)) return true;
  if (follows) finish();
  return false;
}

Values Recorder::loops_around(const Accumulator& accumulator) const {
  const auto count = static_cast<std::ptrdiff_t>(
      std::min(levels_[level_of(accumulator)].loops, accumulator.loops_outside.size()));
  return {accumulator.loops_outside.begin(), accumulator.loops_outside.begin() + count};
}

Value Recorder::hold(const Accumulator& accumulator, const Values& shape,
                     const std::vector<Contribution>& contributions, const Values& at) {
  const BufferRef buffer = declare(accumulator.name, "an array that a step of a scan fills",
                                   accumulator.type, instances_, shape);
  std::vector<Contribution> placed = contributions;
  for (Contribution& each : placed) each.indices = joined(instances_, each.indices);
  Body& body = levels_[level_of(accumulator)].body;
  const Values all = variables_over(shape);
  body.push_back({setting(buffer, joined(instances_, all), zero_of(accumulator.type), all)});
  append(body, stores_of_step(buffer, placed, {}));
  return element(buffer, joined(instances_, at));
}

Partial Recorder::fold_steps(const std::string& name, Combine how, const Partial& term) {
  const Partial total = identity(how, term.value->type).map([&](const Value& first) {
    const BufferRef buffer = declare(name, "a reduction over scans", first->type, instances_, {});
    levels_[levels_.size() - 2].body.push_back({setting(buffer, instances_, first, {})});
    return element(buffer, instances_);
  });
  const Partial next = combine(how, total, term);
  const auto assign = [&](const Value& variable, const Value& value) {
    levels_.back().body.push_back({setting(variable->buffer, instances_, value, {})});
  };
  // The position goes first, since it follows from the old value.
  if (total.position) assign(total.result(), next.result());
  assign(total.value, next.value);
  return total;
}

}  // namespace og
