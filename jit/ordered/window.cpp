#include "jit/ordered/window.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/support/error.h"
#include "jit/value/estimate.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of the lags of one step.
constexpr std::int64_t kLongestWindow = 256;
/// A window with more slots or elements does not fit the registers of a few threads.
constexpr std::int64_t kMostShifted = 17;
constexpr double kLargestShifted = 160;

bool is_invariant(const Value& value, const Values& around, const BufferSet& written) {
  return std::ranges::all_of(value.variables(),
                             [&](const Value& variable) { return contains(around, variable); }) &&
         !reads_any(value, written);
}

std::optional<Window> window_along(std::size_t axis, const BufferRef& trajectory,
                                   const Sweep& sweep, const Values& around) {
  const BufferSet changing = buffers_written(sweep.body);
  const std::vector<Values> writes = writes_of(trajectory, sweep.body);
  const Linear first(writes[0][axis]);
  const std::int64_t direction = first.coefficient_of(sweep.step);
  if (direction != 1 && direction != -1) return {};
  Linear origin(int_value(first.offset));
  for (const auto& [term, coefficient] : first.terms) {
    if (is_invariant(term, around, changing)) origin.add(term, coefficient);
  }
  Window window{trajectory, axis, direction, origin.value()};
  for (const Value& index : writes[0]) {
    window.fixed.push_back(is_invariant(index, around, changing) ? std::optional(index)
                                                                 : std::nullopt);
  }
  std::optional<Interval> reach;
  const auto take_in = [&](const Values& indices, const Value& step) {
    const Interval offset = (window.position_of(indices) - step)->bounds;
    reach = reach ? hull(*reach, offset) : offset;
    window.widen_to(indices);
  };
  for (const Values& write : writes) take_in(write, sweep.step);
  window.written = reach.value();
  for (const Values& read : reads_of(trajectory, roots_of(sweep.body))) take_in(read, sweep.step);
  for (const Store& store : sweep.first_values) {
    if (store.buffer != trajectory) continue;
    take_in(store.indices, int_value(0));
    // Each step zeroes the highest slot, so that must lie beyond the first values.
    take_in(store.indices, int_value(-1));
  }
  window.lowest = reach.value().low;
  window.highest = reach.value().high;
  const bool is_near = window.lowest > -kLongestWindow && window.highest < kLongestWindow;
  return is_near && product_of(window.slice_shape()).is_static() ? std::optional(window)
                                                                 : std::nullopt;
}

/// Copies one slice of the window to the trajectory.
Store write_out(const Window& window, const Value& position, const Value& step) {
  const Values at = variables_over(window.slice_shape());
  const Values indices = window.indices_of(position, at);
  Store store = setting(window.trajectory, indices, window.at(position, step, at), at);
  store.guard = inside(indices, window.trajectory->shape);
  return store;
}

Values slot_indices(const Window& window, const Value& slot, const Values& rest) {
  return joined({window.is_ring() ? modulo(slot, int_value(window.length())) : slot}, rest);
}

}  // namespace

Values Window::slice_shape() const { return rest_of(trajectory->shape); }

bool Window::is_ring() const {
  return length() > kMostShifted ||
         static_cast<double>(length()) * typical(product_of(slice_shape())) > kLargestShifted;
}

Value Window::position_of(const Values& indices) const {
  return (indices[time_axis] - origin) * int_value(direction);
}

Values Window::rest_of(const Values& indices) const {
  Values rest;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (axis != time_axis && !fixed[axis]) rest.push_back(indices[axis]);
  }
  return rest;
}

bool Window::holds(const Values& indices) const {
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (fixed[axis] && fixed[axis] != indices[axis]) return false;
  }
  return true;
}

void Window::widen_to(const Values& indices) {
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (fixed[axis] != indices[axis]) fixed[axis].reset();
  }
}

Values Window::indices_of(const Value& position, const Values& rest) const {
  Values indices;
  auto next = rest.begin();
  for (std::size_t axis = 0; axis < fixed.size(); ++axis) {
    const std::optional<Value>& index = fixed[axis];
    indices.push_back(axis == time_axis ? origin + position * int_value(direction)
                      : index           ? *index
                                        : *next++);
  }
  return indices;
}

Value Window::at(const Value& position, const Value& step, const Values& rest) const {
  const Value slot = position - int_value(lowest) - (is_ring() ? int_value(0) : step);
  return element(slots, slot_indices(*this, slot, rest));
}

std::optional<Window> find_window(const BufferRef& trajectory, const Sweep& sweep,
                                  const Values& around) {
  if (writes_of(trajectory, sweep.body).empty()) return {};
  for (std::size_t axis = 0; axis < trajectory->shape.size(); ++axis) {
    if (auto window = window_along(axis, trajectory, sweep, around)) return window;
  }
  return {};
}

bool can_write_out(const Window& window, const Sweep& sweep) {
  return sweep.knows_its_steps() || window.highest <= window.written.low;
}

void fold_into(Window& window, bool keeps_whole, Sweep& sweep, Folded& folded, Scratch& scratch) {
  const BufferRef& trajectory = window.trajectory;
  const Values shape = window.slice_shape();
  const Values at = variables_over(shape);
  const Value zero = zero_of(type_of(trajectory->dtype));
  const std::int64_t last = window.length() - 1;
  const auto new_slots = [&] {
    return new_local(scratch, trajectory->name, "the slices of a state that one step needs",
                     trajectory->dtype, joined({int_value(window.length())}, shape));
  };
  window.slots = new_slots();
  const auto slots_at = [&](const Value& step) {
    return [&window, step](const Values& indices) {
      return joined({window.position_of(indices) - step - int_value(window.lowest)},
                    window.rest_of(indices));
    };
  };
  const auto zeroed = [&](std::int64_t slot) {
    return Work{setting(window.slots, joined({int_value(slot)}, at), zero, at)};
  };

  Body start;
  for (std::int64_t slot = 0; slot <= last; ++slot) start.push_back(zeroed(slot));
  const auto has_first_values = std::erase_if(sweep.first_values, [&](const Store& store) {
    if (store.buffer == trajectory) start.push_back({store});
    return store.buffer == trajectory;
  });
  start = redirect(std::move(start), trajectory, window.slots, slots_at(int_value(0)));
  merge_zeroing(start);
  extend(folded.before, std::move(start));

  sweep.body.insert(sweep.body.begin(), zeroed(last));
  sweep.body = redirect(std::move(sweep.body), trajectory, window.slots, slots_at(sweep.step));
  merge_zeroing(sweep.body);
  if (window.is_ring()) {
    sweep.body =
        redirect(std::move(sweep.body), window.slots, window.slots, [&](const Values& all) {
          return slot_indices(window, all[0] + sweep.step, {all.begin() + 1, all.end()});
        });
  }
  for (std::int64_t slot = 0; !window.is_ring() && slot < last; ++slot) {
    const Value next = element(window.slots, joined({int_value(slot + 1)}, at));
    folded.advance.push_back({setting(window.slots, joined({int_value(slot)}, at), next, at)});
  }
  if (!keeps_whole) return;

  ensure(can_write_out(window, sweep), "a window that is stored whole knows where it ends");
  const std::int64_t finished = window.written.low;
  sweep.body.push_back({write_out(window, sweep.step + int_value(finished), sweep.step)});
  for (std::int64_t early = window.lowest; has_first_values > 0 && early < finished; ++early)
    folded.before.push_back({write_out(window, int_value(early), int_value(0))});
  const std::int64_t end = has_first_values > 0 ? window.highest : window.written.high;
  for (std::int64_t late = finished; late < end; ++late)
    folded.after.push_back({write_out(window, sweep.steps_run + int_value(late), sweep.steps_run)});
}

void merge_zeroing(Body& body) {
  for (std::size_t at = body.size(); at-- > 0;) {
    const auto* zeroes = std::get_if<Store>(&body[at].node);
    if (zeroes == nullptr || zeroes->accumulates || !is_zero(zeroes->value) ||
        !is_true(zeroes->guard))
      continue;
    const auto meets = [&](const Values& indices) { return may_overlap(indices, zeroes->indices); };
    for (std::size_t next = at + 1; next < body.size(); ++next) {
      const Body one{body[next]};
      if (std::ranges::any_of(reads_of(zeroes->buffer, roots_of(one)), meets)) break;
      if (std::ranges::none_of(writes_of(zeroes->buffer, one), meets)) continue;
      auto* adds = std::get_if<Store>(&body[next].node);
      if (adds != nullptr && adds->indices == zeroes->indices && adds->loops() == zeroes->owned &&
          adds->accumulates) {
        *adds =
            setting(adds->buffer, adds->indices, only_if(adds->guard, adds->value), adds->owned);
        body.erase(body.begin() + static_cast<std::ptrdiff_t>(at));
      }
      break;
    }
  }
}

}  // namespace og
