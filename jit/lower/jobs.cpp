#include "jit/lower/jobs.h"

#include <algorithm>
#include <unordered_set>

namespace og {
namespace {

class Frontier {
 public:
  explicit Frontier(const CodeScope& scope) : scope_(scope) {}

  Values of(const Job& job) && {
    for (const Value& loop : job.loops) collect(extent_of(loop), job.loops);
    for (const Value& value : job.values) collect(value, job.loops);
    return std::move(found_);
  }

 private:
  void collect(const Value& value, const Values& hidden) {
    Digest key = value.digest();
    bool ready = true;
    for (const Value& variable : value.variables()) {
      const bool is_hidden = contains(hidden, variable);
      if (is_hidden) key.add(variable.digest());
      ready = ready && !is_hidden && contains(scope_.bound, variable);
    }
    if (!seen_.insert(key).second) return;
    if (ready) {
      found_.push_back(value);
      return;
    }
    Values inside = hidden;
    if (value.is(Kind::kFold)) inside.push_back(value[0]);
    for (const Value& operand : value->operands) collect(operand, inside);
  }

  const CodeScope& scope_;
  std::unordered_set<Digest> seen_;
  Values found_;
};

}  // namespace

Job job_of(const Value& folded) {
  return {.loops = {folded[0]},
          .values = Values(folded->operands.begin() + 1, folded->operands.end()),
          .combine = folded->combine};
}

Values hoistable(const Job& job, const CodeScope& scope) { return Frontier(scope).of(job); }

std::vector<Values> rounds_of_folds(const std::vector<Job>& jobs, const CodeScope& scope) {
  std::unordered_map<Value, Values> needs;
  Values in_order;
  const auto walk = [&](const auto& self, const Value& value) -> void {
    if (needs.contains(value) || scope.find(value)) return;
    const Values needed = value.is(Kind::kFold) ? hoistable(job_of(value), scope) : value->operands;
    needs.emplace(value, needed);
    for (const Value& operand : needed) self(self, operand);
    in_order.push_back(value);
  };
  std::unordered_map<Value, std::size_t> round;
  const auto need_by = [&](const Values& values, std::size_t latest) {
    for (const Value& value : values) round[value] = std::max(round[value], latest);
  };
  for (const Job& job : jobs) {
    const Values frontier = hoistable(job, scope);
    for (const Value& value : frontier) walk(walk, value);
    need_by(frontier, job.loops.empty() ? 0 : 1);
  }
  std::vector<Values> rounds(1);
  for (auto value = in_order.rbegin(); value != in_order.rend(); ++value) {
    const std::size_t own = round[*value];
    need_by(needs.at(*value), own + (value->is(Kind::kFold) ? 1 : 0));
    if (!value->is(Kind::kFold)) continue;
    rounds.resize(std::max(rounds.size(), own + 1));
    rounds[own].insert(rounds[own].begin(), *value);
  }
  return rounds;
}

}  // namespace og
