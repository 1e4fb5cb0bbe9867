#include "jit/team/settled.h"

#include <algorithm>
#include <optional>

#include "jit/value/logic.h"

namespace og {

bool Settled::holds(const Value& value) {
  if (!value.depends_on_data()) return true;
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const BufferRef& buffer = value->buffer;
  const bool settled =
      !(buffer && changing_.contains(buffer)) &&
      std::ranges::all_of(value->operands, [&](const Value& operand) { return holds(operand); });
  return known_[value] = settled;
}

std::optional<Value> widest_read(const Value& value, const Values& loops) {
  std::optional<Value> found;
  visit({value}, [&](const Value& node) {
    if (node->buffer && !node->buffer->is_local() &&
        std::ranges::all_of(loops, [&](const Value& loop) { return node.depends_on(loop); }))
      found = node;
  });
  return found;
}

double most_points(const Values& loops) {
  double points = 1;
  for (const Value& loop : loops) points *= static_cast<double>(extent_of(loop)->bounds.high);
  return points;
}

}  // namespace og
