#include "jit/team/form_teams.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "jit/kernel/placement.h"
#include "jit/ordered/accesses.h"
#include "jit/program/bytes.h"
#include "jit/team/tile_instances.h"
#include "jit/team/width.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The elements of a narrow state that one thread, or one lane, holds.
constexpr double kMostPerThread = 8;
constexpr double kNarrowState = 64;
/// Of a local that stays in registers, in shared memory or on the stack.
constexpr double kLargestLocal = 32768;
/// The tables of a team should hold this many steps, so that its accesses use whole bursts of DRAM.
constexpr double kStepsInSectors = 32;
/// Tasks that each need scratch. More would not keep more cores busy.
constexpr double kFewTasks = 32;

int power_of_two_above(double number, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<double>(std::ceil(number), 1, most))));
}

/// The innermost that fills a team, or else the longest.
Value instance_to_tile(const Values& instances, double members) {
  const auto length = [&](const Value& loop) {
    return std::min(typical(extent_of(loop)), members);
  };
  return std::ranges::max(instances | std::views::reverse, {}, length);
}

/// What one instance reads and writes along time in a step, in the sweep where that is most.
double elements_per_step(const Body& body, const Value& instance) {
  double most = 1;
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    if (!is_innermost(sweep)) return;
    double elements = 0;
    const auto count = [&](const Buffer& buffer, const Values& indices) {
      const Value address = address_of(buffer, indices);
      if (buffer.is_local() || !address.depends_on(instance) || !address.depends_on(sweep.step))
        return;
      Values loops = address.variables();
      std::erase_if(loops, [](const Value& loop) { return loop->loop >= kLowLoops; });
      elements += typical_count(loops);
    };
    for (const Store& store : stores_in(sweep.body)) count(*store.buffer, store.indices);
    visit(roots_of(sweep.body), [&](const Value& node) {
      if (node->buffer) count(*node->buffer, node->operands);
    });
    most = std::max(most, elements);
  });
  return most;
}

class TeamFormer {
 public:
  TeamFormer(Program& program, Recurrence& recurrence, const TeamPolicy& policy)
      : program_(program),
        recurrence_(recurrence),
        policy_(policy),
        owners_(owners_in(recurrence)) {}

  /// Gives the nests that must follow.
  std::vector<Nest> run() && {
    for (const Store& store : stores_in(recurrence_.body)) {
      if (store.accumulates && !store.buffer->is_local() &&
          owners_.at(store.buffer).size() < recurrence_.instances.size()) {
        contended_.insert(store.buffer);
      }
    }
    shape_the_team();
    if (policy_.uses_atomics()) recurrence_.team.contended = std::exchange(contended_, {});
    const Value teams = count_teams();
    recurrence_.team.number = new_loop(program_.scratch, teams, "team");
    for (const BufferRef& buffer : buffers_written(recurrence_.body)) {
      if (buffer->is_local() && bytes_in(*buffer) > kLargestLocal) move_to_scratch(buffer, teams);
    }
    std::vector<Nest> finishing;
    for (const BufferRef& buffer : int_constant(teams) == 1 ? BufferSet{} : contended_)
      finishing.push_back(give_each_a_copy(buffer, teams));
    return finishing;
  }

 private:
  void shape_the_team() {
    const Target& target = policy_.target;
    const Values instances = recurrence_.instances;
    const double width = SharedLoops(recurrence_.body, policy_).width();
    const double per_team = typical_count(instances) / policy_.busy_teams;
    int members = width > kNarrowState ? 1 : policy_.lanes();
    if (target.has_cooperating_threads()) {
      members = width > kNarrowState
                    ? 1
                    : power_of_two_below(std::min(per_team, kMostPerThread * kWarp / width), kWarp);
      const double threads = width / (per_team >= 1 ? kMostPerThread / 2 : 1);
      recurrence_.team.threads = width > kNarrowState
                                     ? std::max(kWarp, power_of_two_above(threads, kLargestBlock))
                                     : kWarp;
    }
    const bool stays_scalar =
        typical_count(instances) < policy_.fewest_for_lanes || is_long(recurrence_.body);
    if (instances.empty() || (target.has_simd() && stays_scalar)) return;
    if (const std::vector<Side> sides = sides_that_share_steps(members); !sides.empty())
      return tile_instances(recurrence_, sides, owners_, program_.scratch);
    const Value instance = instance_to_tile(instances, members);
    const double length = typical(extent_of(instance));
    if (target.has_cooperating_threads()) {
      const double chunk = kStepsInSectors * elements_per_step(recurrence_.body, instance) *
                           size_in_bytes(policy_.arithmetic);
      members = std::min({members, power_of_two_above(length, kWarp),
                          power_of_two_below(kTableBytesPerWarp / chunk, kWarp)});
    }
    if (members > 1 && 2 * length >= members && !needs_atomics_within(instance))
      tile_instances(recurrence_, {{instance, members}}, owners_, program_.scratch);
  }

  /// A tile of `members` neighbours that all go through the same data, if there is one. The team
  /// then loads each element once, and adds up its members' terms before it adds them to memory.
  [[nodiscard]] std::vector<Side> sides_that_share_steps(int members) const {
    std::vector<Side> sides;
    for (const Value& instance : recurrence_.instances | std::views::reverse) {
      const int along = static_cast<int>(
          std::min<std::int64_t>(neighbours_in_step(recurrence_.body, instance), members));
      if (along < 2 || needs_atomics_within(instance)) continue;
      sides.push_back({instance, along});
      members /= along;
    }
    return members == 1 ? sides : std::vector<Side>{};
  }

  /// Whether the threads of a team would have to take turns, if they were along `instance`.
  [[nodiscard]] bool needs_atomics_within(const Value& instance) const {
    if (policy_.uses_atomics() || !policy_.target.has_cooperating_threads()) return false;
    return std::ranges::any_of(stores_in(recurrence_.body), [&](const Store& store) {
      const auto moves = [&](const Value& index) {
        return index.depends_on(instance) || index.depends_on_data();
      };
      return contended_.contains(store.buffer) && !contains(owners_.at(store.buffer), instance) &&
             std::ranges::any_of(store.indices, moves);
    });
  }

  /// One for each instance, unless their scratch would be too much.
  [[nodiscard]] Value count_teams() const {
    Value instances = product_of(extents_of(recurrence_.instances));
    double locals = 0;
    double copies = 0;
    for (const BufferRef& buffer : buffers_written(recurrence_.body)) {
      if (buffer->is_local()) locals += bytes_in(*buffer) + Scratch::kAlignment;
      if (contended_.contains(buffer)) copies += bytes_in(*buffer);
    }
    const double bytes = copies + (locals > kLargestLocal ? locals : 0);
    if (bytes == 0) return instances;
    double most = program_.scratch.bytes_left() * 3 / 4 / bytes;
    if (!policy_.target.has_cooperating_threads())
      most = std::min({most, kFewTasks, copies_worth_making()});
    if (most >= typical(instances) && (copies == 0 || int_constant(instances))) return instances;
    return int_value(static_cast<std::int64_t>(std::clamp(most, 1.0, typical(instances))));
  }

  /// Clearing the copies and adding them up should not take longer than the recurrence.
  [[nodiscard]] double copies_worth_making() const {
    constexpr double kElementsPerStore = 2;
    double elements = 1;
    for (const BufferRef& buffer : contended_) elements += typical(product_of(buffer->shape));
    double moved = 0;
    for (const BufferRef& buffer : buffers_in(roots_of(recurrence_.body))) {
      if (!buffer->is_local()) moved += typical(product_of(buffer->shape));
    }
    return contended_.empty() ? kFewTasks : kElementsPerStore * moved / elements;
  }

  /// If it starts at zero and each team runs once, the whole device can clear it beforehand.
  void move_to_scratch(const BufferRef& local, const Value& teams) {
    Body& body = recurrence_.body;
    const auto first = std::ranges::find_if(
        body, [&](const Work& work) { return !writes_of(local, {work}).empty(); });
    const auto* store = std::get_if<Store>(&first->node);
    const bool clears = store != nullptr && is_zero(store->value) && !store->accumulates &&
                        teams == product_of(extents_of(recurrence_.instances));
    if (clears) body.erase(first);
    const BufferRef stored = spill(body, local, recurrence_.team.number, teams, program_.scratch);
    if (clears) program_.cleared.push_back(stored);
  }

  Nest give_each_a_copy(const BufferRef& buffer, const Value& teams) {
    const BufferRef parts = program_.scratch.allocate(
        Scratch::use_for(*buffer, "_parts",
                         "what each team adds to it, since there are no atomics"),
        buffer->dtype, joined({teams}, buffer->shape));
    program_.cleared.push_back(parts);
    recurrence_.body =
        redirect(std::move(recurrence_.body), buffer, parts,
                 [&](const Values& indices) { return joined({recurrence_.team.number}, indices); });
    const Values at = variables_over(joined(buffer->shape, {teams}));
    const Values element_at(at.begin(), at.end() - 1);
    const Value part = element(parts, joined({at.back()}, element_at));
    // It adds, since another recurrence may have added to the tensor already.
    Store total =
        setting(buffer, element_at, fold(addition_of(part->type), at.back(), part), element_at);
    total.accumulates = true;
    return {{std::move(total)}};
  }

  Program& program_;
  Recurrence& recurrence_;
  const TeamPolicy& policy_;
  Owners owners_;
  BufferSet contended_;
};

}  // namespace

Program form_teams(Program program, const TeamPolicy& policy) {
  for (Nest& nest : std::exchange(program.nests, {})) {
    std::vector<Nest> finishing;
    if (nest.recurrence) finishing = TeamFormer(program, *nest.recurrence, policy).run();
    program.nests.push_back(std::move(nest));
    program.nests.insert(program.nests.end(), finishing.begin(), finishing.end());
  }
  return program;
}

BufferRef spill(Body& body, const BufferRef& local, const Value& team, const Value& teams,
                Scratch& scratch) {
  const BufferRef stored = scratch.allocate({.name = local->name, .purpose = local->purpose},
                                            local->dtype, joined({teams}, local->shape));
  body = redirect(std::move(body), local, stored,
                  [&](const Values& indices) { return joined({team}, indices); });
  return stored;
}

}  // namespace og
