#include "jit/ordered/repeat_kernels.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A plan lists every launch.
constexpr double kMostLaunches = 1 << 20;

double launches_of(const Body& body) {
  double launches = 0;
  for (const Work& work : body) {
    const auto* sweep = std::get_if<Sweep>(&work.node);
    launches += sweep == nullptr ? 1 : typical(extent_of(sweep->step)) * launches_of(sweep->body);
  }
  return launches;
}

class Repeater {
 public:
  Repeater(Recurrence recurrence, const RepeatPolicy& policy)
      : recurrence_(std::move(recurrence)), policy_(policy), owners_(owners_in(recurrence_)) {}

  [[nodiscard]] bool pays(const Scratch& scratch) const {
    const Body& body = recurrence_.body;
    const double instances = typical_count(recurrence_.instances);
    bool is_possible = instances <= policy_.few_instances && launches_of(body) <= kMostLaunches;
    double widest = 0;
    visit_work<Sweep>(body, [&](const Sweep& sweep) {
      is_possible &= !sweep.stop && extent_of(sweep.step).is_static();
      for (const Store& store : stores_in(sweep.body))
        widest = std::max(widest, typical_count(store.loops()));
      // The grid and the scratch of a kernel must be the same at every step.
      visit(roots_of(sweep.body), [&](const Value& node) {
        is_possible &= !node.is(Kind::kIndex) || !extent_of(node).depends_on(sweep.step) ||
                       extent_of(node).depends_on_data();
      });
    });
    double bytes = 0;
    for (const BufferRef& buffer : buffers_written(body)) {
      if (buffer->is_local())
        bytes += instances * typical(product_of(buffer->shape)) * size_in_bytes(buffer->dtype);
    }
    const auto scatters = [&](const Store& store) {
      return !over_instances(store).scattered.empty();
    };
    return is_possible && widest >= policy_.large_state &&
           (instances == 1 || bytes <= scratch.bytes_left()) &&
           (policy_.scatters || std::ranges::none_of(stores_in(body), scatters));
  }

  void append_to(Program& program, int& next_parameter) && {
    const Values& instances = recurrence_.instances;
    Body& body = recurrence_.body;
    for (const BufferRef& local : buffers_written(body)) {
      if (!local->is_local()) continue;
      const BufferRef stored =
          program.scratch.allocate({.name = local->name, .purpose = local->purpose}, local->dtype,
                                   joined(extents_of(instances), local->shape));
      body = redirect(std::move(body), local, stored,
                      [&](const Values& indices) { return joined(instances, indices); });
      owners_[stored] = instances;
    }
    append(body, {}, program, next_parameter);
  }

 private:
  [[nodiscard]] Store over_instances(Store store) const {
    // Spread over blocks, the fold would be added with atomics.
    if (store.accumulates) {
      store.value = store.total();
      store.folded.clear();
    }
    for (const Value& instance : recurrence_.instances | std::views::reverse) {
      const bool owns = store.buffer->is_local() || !store.accumulates ||
                        contains(owners_.at(store.buffer), instance);
      Values& loops = owns ? store.owned : store.scattered;
      loops.insert(loops.begin(), instance);
    }
    return store;
  }

  void append(const Body& body, const std::vector<Repeat>& around, Program& program,
              int& next_parameter) const {
    for (const Work& work : body) {
      const auto* sweep = std::get_if<Sweep>(&work.node);
      if (sweep == nullptr) {
        program.nests.push_back(
            {.stores = {with_low_loops(over_instances(std::get<Store>(work.node)))},
             .repeats = around,
             .is_from_a_sweep = true});
        continue;
      }
      const Value step({.kind = Kind::kParameter,
                        .type = Type::kInt,
                        .parameter = next_parameter++,
                        .bounds = sweep->step->bounds,
                        .label = sweep->step->label});
      std::vector<Repeat> inside = around;
      inside.push_back({step, extent_of(sweep->step)});
      append(at_step(sweep->body, sweep->step, step), inside, program, next_parameter);
    }
  }

  Recurrence recurrence_;
  const RepeatPolicy& policy_;
  Owners owners_;
};

}  // namespace

Program repeat_kernels(Program program, const RepeatPolicy& policy, int first_parameter) {
  for (Nest& nest : std::exchange(program.nests, {})) {
    if (nest.recurrence) {
      if (Repeater repeater(*nest.recurrence, policy); repeater.pays(program.scratch)) {
        std::move(repeater).append_to(program, first_parameter);
        continue;
      }
    }
    program.nests.push_back(std::move(nest));
  }
  return program;
}

}  // namespace og
