#include "jit/optimize/materialise.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "jit/optimize/define.h"
#include "jit/optimize/estimate.h"
#include "jit/optimize/simplify.h"

namespace og {
namespace {

/// Up to this many repeats fit in one thread, which then computes the fold once.
constexpr double kSharedRepeats = 8;
/// A fold of fewer terms is cheaper to repeat than to fetch.
constexpr double kWorthStoring = 32;
/// One block runs each instance of an inline fold, so a few long ones leave the device idle.
constexpr double kFewInstances = 64;
constexpr double kLongFold = 1 << 15;

struct Effort {
  double terms = 0;
  Values loops;  // Its own, and those of the folds that it repeats.
};

Effort effort_of(const Value& folded) {
  Effort effort{1, {folded[0]}};
  std::unordered_set<Value> seen;
  const auto walk = [&](const auto& self, const Value& value) -> void {
    if (!value.depends_on(folded[0]) || !seen.insert(value).second) return;
    if (value.is(Kind::kFold)) {
      effort.terms += typical(extent_of(value[0]));
      effort.loops.push_back(value[0]);
    }
    for (const Value& operand : value->operands) self(self, operand);
  };
  walk(walk, folded[1]);
  effort.terms *= typical(extent_of(folded[0]));
  return effort;
}

class Materialiser {
 public:
  explicit Materialiser(Program& program) : program_(program) {}

  void append(Nest nest) {
    std::unordered_map<Value, Value> done;
    const Values loops = nest.loops();
    const Value whole = nest.stores[0].value;
    const std::function<Value(const Value&)> lift = [&](const Value& value) {
      if (const auto found = done.find(value); found != done.end()) return found->second;
      const bool is_the_store = value == whole && value.variables().size() == loops.size();
      if (value.is(Kind::kFold) && !is_the_store &&
          (stored_.contains(value) || pays(value, loops))) {
        return stored(value);
      }
      Values operands;
      for (const Value& operand : value->operands) operands.push_back(lift(operand));
      return done.emplace(value, rebuild(value, std::move(operands))).first->second;
    };
    nest = map_values(std::move(nest), lift);
    program_.nests.push_back(std::move(nest));
  }

 private:
  [[nodiscard]] bool pays(const Value& folded, const Values& loops) const {
    const Values instances = folded.variables();
    if (std::any_of(instances.begin(), instances.end(), is_dynamic) ||
        !program_.scratch.has_room(folded->type, typical_count(instances))) {
      return false;
    }
    // The threads that share a loop with the fold compute it together, so those do not repeat it.
    const Effort effort = effort_of(folded);
    Values repeating = loops;
    std::erase_if(repeating, [&](const Value& loop) {
      return contains(instances, loop) || contains(effort.loops, loop);
    });
    return (typical_count(repeating) > kSharedRepeats && effort.terms > kWorthStoring) ||
           (typical_count(instances) < kFewInstances && effort.terms >= kLongFold);
  }

  Value stored(const Value& folded) {
    if (const auto found = stored_.find(folded); found != stored_.end()) return found->second;
    Values at = folded.variables();
    std::stable_sort(at.begin(), at.end(), [](const Value& a, const Value& b) {
      return typical(extent_of(a)) < typical(extent_of(b));
    });
    const BufferRef buffer = program_.scratch.allocate(
        folded->label.empty() ? "total" : folded->label, folded->type, extents_of(at));
    append({{covering_store(buffer, at, folded)}});
    // Reading an index back must not lose its range, or loops and reads would lose their proofs.
    Value value = element(buffer, at);
    if (folded->type == Type::kInt) {
      value =
          maximum(minimum(value, int_value(folded->bounds.high)), int_value(folded->bounds.low));
    }
    return stored_.emplace(folded, value).first->second;
  }

  Program& program_;
  std::unordered_map<Value, Value> stored_;
};

}  // namespace

Program materialise(Program program) {
  std::vector<Nest> nests = std::exchange(program.nests, {});
  Materialiser materialiser(program);
  for (Nest& nest : nests) materialiser.append(std::move(nest));
  return program;
}

}  // namespace og
