#include "jit/team/lower_team.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <ranges>
#include <unordered_map>
#include <vector>

#include "jit/lower/digits.h"
#include "jit/lower/distribute.h"
#include "jit/lower/sequence.h"
#include "jit/lower/size_products.h"
#include "jit/ordered/accesses.h"
#include "jit/passes/flatten.h"
#include "jit/team/homes.h"
#include "jit/team/phases.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// Of a long sweep over steps that are so few stores, this many run in one trip.
constexpr std::size_t kShortStep = 24;
constexpr int kStepsPerTrip = 8;
/// A sweep that can be longer must end on a range error, since its bound may be garbage.
constexpr std::int64_t kHarmlessSweep = 1 << 20;
/// A sweep that can be longer looks whether its run has been cancelled. Other work is cut into
/// tasks, between which the runtime looks.
constexpr std::int64_t kBriefSweep = 32;

/// In statements. Longer code would not stay in the instruction cache.
constexpr double kLongestUnrolledCode = 4000;

double size_of(const Code& code) {
  double size = 0;
  for (const Instruction& instruction : code) {
    const auto* loop = std::get_if<Loop>(&instruction.action);
    size += loop != nullptr ? std::max(loop->unroll, 1) * size_of(loop->body) : 1;
  }
  return size;
}

/// Some processors take many times as long over a masked store, and cannot pass its value on to the
/// next load. A local is the task's own, so it can as well be given its old value again.
Store without_mask(Store store) {
  const auto varies = [&](const Value& condition) { return condition.depends_on_any(store.owned); };
  const Values conditions = conjuncts(store.guard);
  if (!store.buffer->is_local() || !store.scattered.empty() ||
      !std::ranges::all_of(conditions, varies) ||
      !is_true(inside(store.indices, store.buffer->shape)) ||
      (!store.accumulates && !store.folded.empty())) {
    return store;
  }
  store.value = store.accumulates
                    ? only_if(store.guard, store.value)
                    : select(store.guard, store.value, element(store.buffer, store.indices));
  store.guard = constant(true);
  return store;
}

/// The buffer, if the store also reads it. A thread with nothing to store might then read an
/// element while another writes it. But in a fold that threads share, each has a part.
std::vector<BufferRef> updated_by(const Store& store, const Division& division) {
  const auto is_shared = [&](const Value& loop) { return division.among_threads(loop) != nullptr; };
  const bool updates =
      store.buffer->role != Buffer::Role::kPrivate &&
      std::ranges::none_of(joined(store.folded, fold_variables(store)), is_shared) &&
      !reads_of(store.buffer, roots_of(store)).empty();
  return updates ? std::vector{store.buffer} : std::vector<BufferRef>{};
}

class TeamLowerer {
 public:
  TeamLowerer(Recurrence recurrence, const TeamPolicy& policy, bool aligned, Scratch& scratch)
      : recurrence_(std::move(recurrence)),
        team_(recurrence_.team),
        policy_(policy),
        aligned_(aligned),
        scratch_(scratch),
        ids_(thread_ids(extent_of(team_.number), team_.threads, policy.lanes())) {}

  KernelCode run() && {
    Body& body = recurrence_.body;
    const SharedLoops shared(body, policy_);
    name_outer_variables();
    if (policy_.target.has_simd())
      visit_work<Store>(body, [](Store& store) { store = without_mask(std::move(store)); });
    std::vector<Division> divisions;
    visit_work<Store>(body, [&](const Store& store) {
      divisions.push_back(divide_store(store, team_, shared, policy_));
    });
    std::vector<LocalArray> arrays =
        give_homes(body, divisions, team_, names_.at(team_.number), policy_.target, scratch_);
    distribute_stores(divisions);

    const Value instances = product_of(extents_of(recurrence_.instances));
    const bool repeats = instances != extent_of(team_.number);
    Code code =
        for_each_instance(code_of(cut_into_phases(body, team_, repeats)), instances, repeats);
    code.insert(code.begin(), {Declare{names_.at(team_.number), ids_.block}});
    if (policy_.target.loops_over_tasks())
      code = {{Loop{ids_.block, extent_of(ids_.block), ids_.block, false, std::move(code)}}};
    return {.ids = ids_,
            .body = std::move(code),
            .checks = checks_,
            .arrays = std::move(arrays),
            .resident_blocks = resident_blocks()};
  }

 private:
  /// A team runs for long, so a second wave of blocks would leave most of the device idle.
  [[nodiscard]] int resident_blocks() const {
    constexpr int kFewestRegisters = 128;
    const Target& target = policy_.target;
    if (!target.has_cooperating_threads()) return 0;
    const double wanted = std::ceil(typical(extent_of(team_.number)) / target.processors);
    const int most = target.registers_per_processor / kFewestRegisters / team_.threads;
    return static_cast<int>(std::clamp<double>(most, 1, wanted));
  }

  const Value& name(const Value& variable) {
    return names_
        .emplace(variable,
                 intrinsic(Intrinsic::Variable{++variables_, false, variable->loop}, {}, variable))
        .first->second;
  }

  void name_outer_variables() {
    Values outer = joined(recurrence_.instances, {team_.number});
    visit_work<Sweep>(recurrence_.body, [&](const Sweep& sweep) { outer.push_back(sweep.step); });
    Substitution::Bindings bindings;
    for (const Value& variable : outer) bindings.emplace_back(variable, name(variable));
    Substitution named(bindings);
    visit_work<Store>(recurrence_.body, [&](Store& store) {
      store = with_low_loops(map_values(store, std::ref(named)));
    });
  }

  void distribute_stores(const std::vector<Division>& divisions) {
    const Target& target = policy_.target;
    ThreadProgram all{ids_, {}, target.has_predication()};
    std::vector<const Store*> origins;
    auto division = divisions.begin();
    visit_work<Store>(recurrence_.body, [&](const Store& store) {
      const Division& own = *division++;
      const auto [kernel, placement] =
          as_placed_kernel(flatten_nest({{store}}), own, team_.threads, target);
      ThreadProgram program =
          distribute(kernel, placement, target, aligned_, scratch_, updated_by(store, own)).program;
      for (ThreadProgram::Task& task : program.tasks) {
        std::erase(task.loops, program.ids.block);
        adapt(task.store, store);
        checks_ |= std::ranges::any_of(
            joined(task.loops, {task.store.address, task.store.value, task.store.guard}),
            &Value::has_checks);
        all.tasks.push_back(std::move(task));
        origins.push_back(&store);
      }
    });
    if (target.is_cuda()) all = SizeProducts()(std::move(all));
    for (std::size_t task = 0; task < origins.size(); ++task)
      tasks_[origins[task]].push_back(std::move(all.tasks[task]));
  }

  /// `distribute` knows nothing of the other teams.
  void adapt(ThreadStore& store, const Store& origin) const {
    if (store.mode == ThreadStore::Mode::kAdd && team_.contended.contains(store.buffer))
      store.mode = ThreadStore::Mode::kAtomicAdd;
    // Often no member has a term for the element that data has picked.
    store.skips_zero = store.mode == ThreadStore::Mode::kAtomicAdd && team_.member &&
                       contains(origin.folded, *team_.member) &&
                       !store.value.depends_on(ids_.lane) &&
                       std::ranges::any_of(origin.indices, &Value::depends_on_data);
    // Wide atomics are for global memory only.
    if (store.mode == ThreadStore::Mode::kAtomicAdd && store.buffer->is_local() &&
        store.lanes == Lanes::kAligned)
      store.lanes = Lanes::kConsecutive;
  }

  Code code_of(const std::vector<Phase>& phases) {
    Code code;
    for (const Phase& phase : phases) {
      if (phase.waits) code.push_back({Barrier{}});
      if (phase.sweep != nullptr) {
        code.push_back({loop_of(*phase.sweep, phase.inside)});
        continue;
      }
      ThreadProgram program{ids_, {}, policy_.target.has_predication()};
      for (const Store* store : phase.stores)
        std::ranges::copy(tasks_[store], std::back_inserter(program.tasks));
      for (Instruction& instruction : sequence_in_loop(program, variables_))
        code.push_back(std::move(instruction));
    }
    return code;
  }

  Loop loop_of(const Sweep& sweep, const std::vector<Phase>& phases) {
    const Value& extent = extent_of(sweep.step);
    Loop loop{names_.at(sweep.step), extent,
              rebuild(sweep.step, {sweep.expected_steps.value_or(extent)}),
              checks_ && sweep.stop && extent->bounds.high > kHarmlessSweep, code_of(phases)};
    if (sweep.stop) loop.until = load(sweep.stop, constant(true), int_value(0));
    const bool is_light = phases.size() <= kShortStep && !sweep.stop &&
                          std::ranges::none_of(phases, [](const Phase& phase) {
                            return phase.waits || phase.sweep != nullptr;
                          });
    const bool is_short = typical(extent) * size_of(loop.body) <= kLongestUnrolledCode;
    loop.unroll = sweep.unrolled && is_short ? static_cast<int>(extent->bounds.high)
                  : is_light                 ? kStepsPerTrip
                                             : 1;
    loop.polls = policy_.target.can_be_cancelled() && extent->bounds.high > kBriefSweep;
    return loop;
  }

  Code for_each_instance(Code body, const Value& instances, bool repeats) {
    const Value& teams = extent_of(team_.number);
    const Value& team = names_.at(team_.number);
    const Value turns =
        loop_variable(0, floor_divide(instances + teams - int_value(1) - team, teams), "turn");
    const Value turn = repeats ? name(turns) : int_value(0);
    Value rest = turn * teams + team;
    Code code;
    for (const Value& instance : recurrence_.instances | std::views::reverse) {
      code.push_back({Declare{names_.at(instance), modulo(rest, extent_of(instance))}});
      rest = floor_divide(rest, extent_of(instance));
    }
    std::ranges::move(body, std::back_inserter(code));
    if (!repeats) return code;
    const Value typical_turns =
        loop_variable(0, floor_divide(instances + teams - int_value(1), teams), "turn");
    return {{Loop{turn, extent_of(turns), typical_turns, false, std::move(code)}}};
  }

  Recurrence recurrence_;
  const Team& team_;
  const TeamPolicy& policy_;
  bool aligned_;
  Scratch& scratch_;
  ThreadIds ids_;
  std::unordered_map<Value, Value> names_;
  std::map<const Store*, std::vector<ThreadProgram::Task>> tasks_;
  std::int64_t variables_ = 0;
  bool checks_ = false;
};

double shared_bytes_of(const KernelCode& code) {
  constexpr int kWidestValue = 8;
  auto bytes = static_cast<double>(code.shared_bytes());
  for (const Value& value : contents_of(code.body).values) {
    if (is<Intrinsic::Shared>(value))
      bytes += kWidestValue * typical_count(value.depends_on(code.ids.lane)
                                                ? Values{code.ids.thread, code.ids.lane}
                                                : Values{code.ids.thread});
  }
  return bytes;
}

}  // namespace

KernelCode lower_team(Recurrence recurrence, const TeamPolicy& policy, bool aligned,
                      Scratch& scratch) {
  // Each fold among the warps of a block takes shared memory. One warp needs none.
  for (;; recurrence.team.threads /= 2) {
    Scratch trial = scratch;
    KernelCode code = TeamLowerer(recurrence, policy, aligned, trial).run();
    if (recurrence.team.threads > kWarp && shared_bytes_of(code) > Target::kMostStaticSharedBytes)
      continue;
    scratch = trial;
    return code;
  }
}

}  // namespace og
