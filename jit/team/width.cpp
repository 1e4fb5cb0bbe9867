#include "jit/team/width.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"

namespace og {
namespace {

/// Threads that read each other's state wait at a barrier in every step, so it takes more of them
/// to gain anything.
constexpr double kCrossingPenalty = 4;
constexpr double kSeldom = 4;

struct Run {
  const Store* store;
  double times;
};

/// The stores inside sweeps.
void list_runs(const Body& body, double times, std::vector<Run>& runs) {
  for (const Work& work : body) {
    const auto* sweep = std::get_if<Sweep>(&work.node);
    if (sweep == nullptr) continue;
    const double inside = times * std::max(1.0, typical_steps(*sweep));
    for (const Work& each : sweep->body) {
      if (const auto* store = std::get_if<Store>(&each.node)) runs.push_back({store, inside});
    }
    list_runs(sweep->body, inside, runs);
  }
}

}  // namespace

SharedLoops::SharedLoops(const Body& body, const TeamPolicy& policy)
    : shortest_(policy.shortest_shared) {
  const auto note = [&](const Buffer& buffer, const Values& indices) {
    for (const Value& index : buffer.is_local() ? indices : Values{}) {
      for (const Linear::Term& term :
           index.is(Kind::kIndex) ? Linear().terms : Linear(index).terms) {
        if (term.value.is(Kind::kIndex) && term.value->loop >= 0 && term.value->loop < kLowLoops)
          crossed_.push_back(extent_of(term.value));
      }
    }
  };
  for (const Store& store : stores_in(body)) note(*store.buffer, store.indices);
  visit(roots_of(body), [&](const Value& node) {
    if (node->buffer) note(*node->buffer, node->operands);
  });
  std::vector<Run> runs;
  list_runs(body, 1, runs);
  double most = 0;
  for (const Run& run : runs) most = std::max(most, run.times);
  for (const auto& [store, times] : runs) {
    Values loops = store->loops();
    std::erase_if(loops, [&](const Value& loop) { return !has(loop); });
    double points = typical_count(loops);
    for (const Value& loop : fold_variables(*store)) {
      if (has(loop)) points = std::max(points, typical(extent_of(loop)));
    }
    // One that runs seldom counts for as much as it adds to each of the most frequent steps.
    width_ = std::max(width_, times * kSeldom >= most ? points : points * times / most);
  }
}

bool SharedLoops::has(const Value& loop) const {
  const Value& extent = extent_of(loop);
  return !is_dynamic(loop) && loop->loop != kGroupLoop &&
         typical(extent) >= shortest_ * (contains(crossed_, extent) ? kCrossingPenalty : 1);
}

Values fold_variables(const Store& store) {
  Values variables;
  visit(roots_of(store), [&](const Value& node) {
    if (node.is(Kind::kFold) && !contains(variables, node[0])) variables.push_back(node[0]);
  });
  std::ranges::stable_sort(variables, {}, [](const Value& variable) { return variable->loop; });
  return variables;
}

}  // namespace og
