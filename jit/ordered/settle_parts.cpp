#include "jit/ordered/settle_parts.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

bool drop_dead(Body& body, const BufferSet& live) {
  std::erase_if(body, [&](Work& work) {
    auto* sweep = std::get_if<Sweep>(&work.node);
    if (sweep == nullptr) return !live.contains(std::get<Store>(work.node).buffer);
    std::erase_if(sweep->sums, [&](const BufferRef& sum) { return !live.contains(sum); });
    std::erase_if(sweep->first_values,
                  [&](const Store& store) { return !live.contains(store.buffer); });
    if (!drop_dead(sweep->body, live)) return false;
    // It is left only to say that its sums start at zero, and what ended it may be gone.
    sweep->stop = nullptr;
    sweep->step = rebuild(sweep->step, {int_value(1)});
    sweep->length = sweep->steps_run = int_value(1);
    return sweep->sums.empty();
  });
  return body.empty();
}

void drop_unread(Program& program) {
  BufferSet live;
  for (auto nest = program.nests.rbegin(); nest != program.nests.rend(); ++nest) {
    if (!nest->recurrence) {
      live.merge(buffers_in(nest->roots()));
      continue;
    }
    nest->recurrence->body = needed_for(std::move(nest->recurrence->body), live);
  }
  std::erase_if(program.nests,
                [](const Nest& nest) { return nest.recurrence && nest.recurrence->body.empty(); });
}

std::ptrdiff_t readers_of(const BufferRef& buffer, const Program& program, const Nest& writer) {
  return std::ranges::count_if(program.nests, [&](const Nest& nest) {
    return &nest != &writer && buffers_in(nest.roots()).contains(buffer);
  });
}

/// Whether the store copies one whole buffer, axis by axis.
bool is_a_copy(const Store& store) {
  const Value& source = store.value;
  if (store.accumulates || !store.folded.empty() || !source.is(Kind::kElement)) return false;
  Values variables;
  for (std::size_t axis = 0; axis < source->operands.size(); ++axis) {
    const Value& size = source->buffer->shape[axis];
    if (int_constant(size) == 1 && int_constant(source[axis]) == 0) continue;
    if (!source[axis].is(Kind::kIndex) || extent_of(source[axis]) != size) return false;
    variables.push_back(source[axis]);
  }
  return std::ranges::is_permutation(variables, store.owned);
}

bool covers(const Store& store, Values loops) {
  if (!store.scattered.empty()) return false;
  loops = joined(std::move(loops), store.owned);
  for (std::size_t axis = 0; axis < store.indices.size(); ++axis) {
    const Value& index = store.indices[axis];
    const Value& size = store.buffer->shape[axis];
    const auto runs_along = [&](const Value& loop) {
      return !is_dynamic(loop) && extent_of(loop) == size &&
             (index == loop || index == size - int_value(1) - loop);
    };
    const bool is_single = int_constant(size) == 1 && int_constant(index) == 0;
    if (std::erase_if(loops, runs_along) == 0 && !is_single) return false;
  }
  return std::ranges::all_of(loops,
                             [](const Value& loop) { return int_constant(extent_of(loop)) == 1; });
}

bool covers_in(const Body& body, const BufferRef& buffer, const Values& loops) {
  return std::ranges::any_of(body, [&](const Work& work) {
    if (const auto* sweep = std::get_if<Sweep>(&work.node))
      return !sweep->stop && covers_in(sweep->body, buffer, joined(loops, {sweep->step}));
    const auto& store = std::get<Store>(work.node);
    return store.buffer == buffer && covers(store, loops);
  });
}

bool is_covered(const BufferRef& buffer, const Recurrence& recurrence) {
  return writes_of(buffer, recurrence.body).size() == 1 &&
         covers_in(recurrence.body, buffer, buffer->is_local() ? Values{} : recurrence.instances) &&
         reads_of(buffer, roots_of(recurrence.body)).empty();
}

bool become_output(const Store& copy, Nest& writer, const Program& program) {
  const BufferRef part = copy.value->buffer;
  Recurrence& recurrence = writer.recurrence.value();
  bool is_a_sum = false;
  visit_work<Sweep>(recurrence.body, [&](const Sweep& sweep) {
    is_a_sum |= std::ranges::count(sweep.sums, part) > 0;
  });
  const bool can_add = part->dtype == copy.buffer->dtype && is_dense(*copy.buffer);
  const auto is_copy_of_it = [&](const Nest& nest) {
    return std::ranges::count(nest.all_stores(), copy.buffer, &Store::buffer) > 0;
  };
  if (!buffers_written(recurrence.body).contains(part) || readers_of(part, program, writer) != 1 ||
      std::ranges::count_if(program.nests, is_copy_of_it) != 1 ||
      !(is_covered(part, recurrence) || (is_a_sum && can_add))) {
    return false;
  }
  recurrence.body = redirect(std::move(recurrence.body), part, copy.buffer, [&](const Values& at) {
    Values indices = copy.indices;
    for (Value& index : indices) {
      const auto axis = std::ranges::find(copy.value->operands, index);
      if (index.is(Kind::kIndex)) index = at[axis - copy.value->operands.begin()];
    }
    return indices;
  });
  return true;
}

void drop_copies(Program& program) {
  for (std::size_t at = program.nests.size(); at-- > 0;) {
    const std::vector<Store> stores = program.nests[at].stores;
    if (stores.size() != 1 || stores[0].buffer->role != Buffer::Role::kOutput ||
        !is_a_copy(stores[0])) {
      continue;
    }
    if (std::ranges::any_of(program.nests, [&](Nest& nest) {
          return nest.recurrence && become_output(stores[0], nest, program);
        })) {
      program.nests.erase(program.nests.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
}

void localise(Nest& nest, Program& program) {
  Recurrence& recurrence = nest.recurrence.value();
  const Values& instances = recurrence.instances;
  const std::ptrdiff_t count = std::ssize(instances);
  const auto is_own = [&](const Values& indices) {
    return indices.size() >= instances.size() &&
           std::equal(instances.begin(), instances.end(), indices.begin());
  };
  const auto rest = [&](const Values& all) { return Values(all.begin() + count, all.end()); };
  BufferSet written = buffers_written(recurrence.body);
  visit_work<Sweep>(recurrence.body, [&](const Sweep& sweep) {
    written.insert(sweep.sums.begin(), sweep.sums.end());
  });
  for (const BufferRef& buffer : written) {
    if (buffer->role != Buffer::Role::kScratch || readers_of(buffer, program, nest) > 0 ||
        !std::ranges::all_of(writes_of(buffer, recurrence.body), is_own) ||
        !std::ranges::all_of(reads_of(buffer, nest.roots()), is_own)) {
      continue;
    }
    const BufferRef local = new_local_like(program.scratch, *buffer, rest(buffer->shape));
    recurrence.body = redirect(std::move(recurrence.body), buffer, local, rest);
  }
}

}  // namespace

Body needed_for(Body body, BufferSet& live, const BufferSet& finished) {
  const auto need = [&](const Values& roots) {
    for (const BufferRef& buffer : buffers_in(roots)) {
      if (!finished.contains(buffer)) live.insert(buffer);
    }
  };
  const std::vector<Store> stores = stores_in(body);
  for (std::size_t before = 0; std::exchange(before, live.size()) != live.size();) {
    for (const Store& store : stores) {
      if (live.contains(store.buffer)) need(roots_of(store));
    }
    visit_work<Sweep>(body, [&](const Sweep& sweep) {
      const auto is_live = [&](const BufferRef& buffer) { return live.contains(buffer); };
      if (std::ranges::none_of(buffers_written(sweep.body), is_live)) return;
      need({sweep.step, sweep.steps_run});
      if (sweep.stop) live.insert(sweep.stop);
    });
  }
  drop_dead(body, live);
  return body;
}

void set_each_element(const BufferRef& sum, Body& body) {
  visit_work<Store>(body, [&](Store& store) {
    if (store.buffer != sum) return;
    store = setting(sum, store.indices, only_if(store.guard, store.total()), store.owned);
    store.guard = inside(store.indices, sum->shape);
  });
}

bool set_if_covered(const BufferRef& sum, Recurrence& recurrence) {
  const bool covered = is_covered(sum, recurrence);
  if (covered) set_each_element(sum, recurrence.body);
  return covered;
}

std::optional<Value> length_that_covers(const BufferRef& buffer, const Sweep& sweep,
                                        const Recurrence& recurrence) {
  const auto work = std::ranges::find_if(
      sweep.body, [&](const Work& each) { return !writes_of(buffer, {each}).empty(); });
  const auto* store = work != sweep.body.end() ? std::get_if<Store>(&work->node) : nullptr;
  if (store == nullptr || sweep.stop || buffer->is_local() ||
      writes_of(buffer, recurrence.body).size() != 1 ||
      !reads_of(buffer, roots_of(recurrence.body)).empty()) {
    return {};
  }
  const Value& count = extent_of(sweep.step);
  const auto time = std::ranges::find(store->indices, count - int_value(1) - sweep.step);
  if (time == store->indices.end()) return {};
  const auto axis = static_cast<std::size_t>(time - store->indices.begin());
  const Value& size = buffer->shape[axis];
  if (!size.is_static() || !is_never_negative(size - count)) return {};
  Store whole = *store;
  whole.indices[axis] = loop_variable(sweep.step->loop, size, "");
  return covers(whole, joined(recurrence.instances, {whole.indices[axis]})) ? std::optional(size)
                                                                            : std::nullopt;
}

Program settle_parts(Program program) {
  drop_unread(program);
  drop_copies(program);
  for (Nest& nest : program.nests) {
    if (nest.recurrence) localise(nest, program);
  }
  return program;
}

}  // namespace og
