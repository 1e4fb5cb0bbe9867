#include "jit/passes/materialise.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Up to this many repeats fit in one thread, which then computes the fold once.
constexpr double kSharedRepeats = 8;
/// A fold of fewer terms is cheaper to repeat than to fetch.
constexpr double kWorthStoring = 32;
/// One team runs each instance of an inline fold, so a few this long leave the device idle.
constexpr double kLongFold = 1 << 15;

/// A team always has room for a row this long.
constexpr double kShortRow = 256;
/// A team cannot hold whole cache lines of this many rows from one sweep to the next.
constexpr double kManyRows = 1024;

struct Effort {
  double terms = 0;
  Values loops;  // Its own, and those of the folds that it repeats.
};

Effort effort_of(const Value& folded) {
  Effort effort{1, {folded[0]}};
  descend({folded[1]}, [&](const Value& value) {
    if (!value.depends_on(folded[0])) return false;
    if (!value.is(Kind::kFold)) return true;
    const Effort inner = effort_of(value);
    effort.terms += inner.terms;
    effort.loops.insert(effort.loops.end(), inner.loops.begin(), inner.loops.end());
    return false;
  });
  effort.terms *= typical(extent_of(folded[0]));
  return effort;
}

/// Whether a fold goes down the columns of a tensor, so that each line of memory that it reads
/// belongs to many of its instances.
bool crosses_the_grain(const Value& folded) {
  const Values instances = folded.variables();
  bool crosses = false;
  visit({folded[1]}, [&](const Value& node) {
    if (!node.is(Kind::kElement) || !node.depends_on(folded[0])) return;
    for (std::size_t axis = 0; axis < node->operands.size(); ++axis) {
      crosses |= int_constant(node->buffer->strides[axis]) == 1 &&
                 contains(instances, node[axis]) && typical(extent_of(node[axis])) > kSharedRepeats;
    }
  });
  return crosses;
}

/// For the long folds of a store that need only its own loops: which of those, each set once.
using Needs = std::vector<Values>;

Needs needs_of_folds(const Store& store) {
  const Values loops = store.loops();
  Needs needs;
  visit({store.value}, [&](const Value& node) {
    if (!node.is(Kind::kFold) || typical(extent_of(node[0])) <= kWorthStoring) return;
    Values variables = node.variables();
    if (std::ranges::all_of(variables, [&](const Value& each) { return contains(loops, each); }) &&
        std::ranges::count(needs, variables) == 0) {
      needs.push_back(std::move(variables));
    }
  });
  return needs;
}

/// A fold that runs over a loop of its store is shared by running outside that loop. Another that
/// differs along that loop may need the opposite order, as a row's total and a column's do.
bool is_contested(const Values& outside, const Value& loop, const Needs& needs) {
  return std::ranges::any_of(needs, [&](const Values& rival) {
    return contains(rival, loop) && std::ranges::any_of(outside, [&](const Value& other) {
             return !contains(rival, other) && typical(extent_of(other)) > kSharedRepeats;
           });
  });
}

/// Where a value stands.
struct Site {
  const Store& store;
  const Needs& needs;
  Values folds;  // The variables of those around it, outermost first.

  /// A value is computed outside the folds that it does not need.
  [[nodiscard]] Site hoisted(const Value& value) const {
    Site site = *this;
    while (!site.folds.empty() && !value.depends_on(site.folds.back())) site.folds.pop_back();
    return site;
  }
};

class Materialiser {
 public:
  Materialiser(Program& program, const Teams& teams, Alternatives& alternatives)
      : program_(program),
        teams_(teams),
        alternatives_(alternatives),
        tables_(program.scratch,
                "a reduction that many threads would repeat, or too few would share",
                [this](const Nest& nest) { append(nest); }) {}

  void append(const Nest& nest) {
    if (nest.has_fixed_loops()) return program_.nests.push_back(nest);
    Lifted done;
    const Needs needs = needs_of_folds(nest.stores[0]);
    // The stores of a nest still share their loops.
    program_.nests.push_back(map_values(nest, [&](const Value& value) {
      return lift(value, {nest.stores[0], needs, {}}, done);
    }));
  }

 private:
  using Lifted = std::unordered_map<Digest, Value>;

  Value lift(const Value& value, const Site& use, Lifted& done) {
    // A variable must come out the same wherever it stands, whatever its extent holds.
    Site site = value.is(Kind::kIndex) ? Site{use.store, use.needs, {}} : use.hoisted(value);
    Digest key = value.digest();
    for (const Value& variable : site.folds) key.add(variable.digest());
    if (const auto found = done.find(key); found != done.end()) return found->second;
    if (value.is(Kind::kFold)) {
      const bool is_the_store =
          value == site.store.value && value.variables().size() == site.store.loops().size();
      if (!is_the_store && pays(value, site)) return tables_.read(value);
    }
    return done.emplace(key, lift_operands(value, std::move(site), done)).first->second;
  }

  Value lift_operands(const Value& value, Site site, Lifted& done) {
    if (value.is(Kind::kFold)) site.folds.push_back(value[0]);
    Values operands;
    for (const Value& operand : value->operands) {
      // Directly nested loops are one fold, which is stored whole or not at all.
      const bool continues = continues_fold(value, operand);
      operands.push_back(continues ? lift_operands(operand, site, done)
                                   : lift(operand, site, done));
    }
    return rebuild(value, std::move(operands));
  }

  /// How many times each instance of a fold is computed, if it stays where it is.
  [[nodiscard]] double repeats(const Value& folded, const Effort& effort, const Site& site) const {
    Values instances = folded.variables();
    Values repeating;
    for (auto loop = site.folds.rbegin(); loop != site.folds.rend(); ++loop) {
      if (std::erase(instances, *loop) == 0) repeating.push_back(*loop);
    }
    Values shared;
    for (const Value& loop : site.store.loops()) {
      if (contains(instances, loop)) continue;
      const bool folds_too = contains(effort.loops, loop) || contains(site.folds, loop);
      (folds_too && !is_contested(instances, loop, site.needs) ? shared : repeating)
          .push_back(loop);
    }
    // The threads that share a loop with the fold compute it together. Inside another fold, they do
    // so again for each part of those loops that they hold at once.
    const bool in_a_fold = !site.folds.empty() || folded.depends_on_any(site.store.folded);
    const bool in_parts = in_a_fold && typical_count(shared) > teams_.span;
    return typical_count(repeating) * (in_parts ? typical_count(shared) : 1);
  }

  /// Whether the fold keeps one of the store's own loops from being spread over the device.
  static bool holds_a_team_together(const Value& folded, const Site& site) {
    return std::ranges::any_of(effort_of(folded).loops, [&](const Value& loop) {
      return contains(site.store.loops(), loop) && !folded.depends_on(loop);
    });
  }

  [[nodiscard]] bool pays(const Value& folded, const Site& site) const {
    if (tables_.holds(folded)) return true;
    if (!tables_.can_take(folded)) return false;
    const Effort effort = effort_of(folded);
    const bool is_swept_again = contains(site.store.loops(), folded[0]);
    if (is_swept_again && typical(extent_of(folded[0])) > kManyRows && crosses_the_grain(folded)) {
      return true;
    }
    return (repeats(folded, effort, site) > kSharedRepeats && effort.terms > kWorthStoring) ||
           (typical_count(folded.variables()) < teams_.count && effort.terms >= kLongFold) ||
           (effort.terms > kShortRow && holds_a_team_together(folded, site) &&
            alternatives_.takes(Alternative::kStoreFolds));
  }

  Program& program_;
  Teams teams_;
  Alternatives& alternatives_;
  Tables tables_;
};

}  // namespace

Program materialise(Program program, const Teams& teams, Alternatives& alternatives) {
  const std::vector<Nest> nests = std::exchange(program.nests, {});
  Materialiser materialiser(program, teams, alternatives);
  for (const Nest& nest : nests) materialiser.append(nest);
  return program;
}

}  // namespace og
