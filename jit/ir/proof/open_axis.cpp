#include "jit/ir/proof/open_axis.h"

#include <algorithm>

#include "jit/ir/proof/accesses.h"
#include "jit/ir/state.h"

namespace og {
namespace {

bool is_timely(const Accesses& all, const ElementAccess& access) {
  Polynomial rest = access.indices.front();
  const auto around = std::span(access.path).first(access.path.size() - 1);
  const auto scan = std::ranges::find_if(around, [](const Waypoint& waypoint) {
    return std::holds_alternative<Scan>(waypoint.statement->node);
  });
  if (scan != around.end()) {
    const auto time = rest.terms.find({all.variable_of(*scan->statement)});
    if (time == rest.terms.end() || (time->second != 1 && time->second != -1)) return false;
    rest.terms.erase(time);
  }
  const IndexAlgebra::Loops loops = all.loops_around(access, 0);
  return std::ranges::none_of(all.algebra().loops_of(rest),
                              [&](Atom loop) { return loops.contains(loop); });
}

}  // namespace

std::optional<std::string> find_misused_open_axis(const Op& op) {
  const std::unordered_set<std::string> open = open_accumulators(op.body);
  if (open.empty()) return std::nullopt;
  const Accesses all(op, open);
  for (const auto& [tensor, accesses] : all.all()) {
    const auto is_misused = [&](const ElementAccess& access) { return !is_timely(all, access); };
    if (accesses.empty() || std::ranges::any_of(accesses, is_misused)) return tensor;
  }
  return std::nullopt;
}

}  // namespace og
