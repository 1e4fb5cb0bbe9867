#include "jit/program/recurrence.h"

#include <algorithm>

#include "jit/support/text.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {

bool is_innermost(const Sweep& sweep) {
  return std::ranges::all_of(
      sweep.body, [](const Work& work) { return std::holds_alternative<Store>(work.node); });
}

double typical_steps(const Sweep& sweep) {
  constexpr double kLongestThatStops = 64;
  const double steps = typical(extent_of(sweep.step));
  return sweep.stop ? std::min(steps, kLongestThatStops) : steps;
}

double typical_points(const Recurrence& recurrence) {
  const auto points_in = [](const auto& self, const Body& body) -> double {
    double points = 0;
    for (const Work& work : body) {
      const auto* sweep = std::get_if<Sweep>(&work.node);
      if (sweep == nullptr) {
        points += typical_count(std::get<Store>(work.node).loops());
        continue;
      }
      points += typical_steps(*sweep) * self(self, sweep->body);
    }
    return points;
  };
  return typical_count(recurrence.instances) * points_in(points_in, recurrence.body);
}

std::vector<Store> stores_in(const Body& body) {
  std::vector<Store> stores;
  visit_work<Store>(body, [&](const Store& store) { stores.push_back(store); });
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    stores.insert(stores.end(), sweep.first_values.begin(), sweep.first_values.end());
  });
  return stores;
}

Values roots_of(const Store& store) {
  return joined(joined(store.loops(), store.indices), {store.value, store.guard});
}

Values roots_of(const Body& body) {
  Values roots;
  for (const Store& store : stores_in(body)) roots = joined(std::move(roots), roots_of(store));
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    roots.push_back(sweep.step);
    if (sweep.stop) roots.push_back(element(sweep.stop, {}));
  });
  return roots;
}

Store map_values(Store store, const std::function<Value(const Value&)>& change) {
  for (Values* values : {&store.indices, &store.owned, &store.scattered, &store.folded}) {
    for (Value& value : *values) value = change(value);
  }
  store.value = change(store.value);
  store.guard = change(store.guard);
  return store;
}

Body map_values(Body body, const std::function<Value(const Value&)>& change) {
  visit_work<Store>(body, [&](Store& store) { store = map_values(std::move(store), change); });
  visit_work<Sweep>(body, [&](Sweep& sweep) {
    for (Value* value : {&sweep.step, &sweep.length, &sweep.steps_run}) *value = change(*value);
    for (Store& store : sweep.first_values) store = map_values(std::move(store), change);
  });
  return body;
}

BufferSet buffers_in(const Values& roots) {
  BufferSet buffers;
  visit(roots, [&](const Value& node) {
    if (node->buffer) buffers.insert(node->buffer);
  });
  return buffers;
}

BufferSet buffers_written(const Body& body) {
  BufferSet buffers;
  for (const Store& store : stores_in(body)) buffers.insert(store.buffer);
  return buffers;
}

bool reads_any(const Value& value, const BufferSet& buffers) {
  return value.depends_on_data() &&
         std::ranges::any_of(buffers_in({value}),
                             [&](const BufferRef& read) { return buffers.contains(read); });
}

Values variables_over(const Values& shape, Values taken) {
  Values at;
  for (const Value& size : shape) {
    const bool single = int_constant(size) == 1;
    if (!single) taken.push_back(first_free_variable(size, taken, concat("i", at.size())));
    at.push_back(single ? int_value(0) : taken.back());
  }
  return at;
}

Store setting(const BufferRef& buffer, Values indices, const Value& value, Values loops) {
  std::erase_if(loops, [](const Value& loop) { return !loop.is(Kind::kIndex); });
  return {
      .buffer = buffer, .indices = std::move(indices), .value = value, .owned = std::move(loops)};
}

Store zeroing(const BufferRef& buffer) {
  const Values at = variables_over(buffer->shape);
  return setting(buffer, at, zero_of(type_of(buffer->dtype)), at);
}

bool determines(const Values& indices, const Value& variable, const Values& others) {
  return std::ranges::any_of(indices, [&](const Value& index) {
    const std::int64_t stride = Linear(index).coefficient_of(variable);
    if (stride != 1 && stride != -1) return false;
    const Value rest = index - variable * int_value(stride);
    return !rest.depends_on(variable) && !rest.depends_on_any(others);
  });
}

}  // namespace og
