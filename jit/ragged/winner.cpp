#include "jit/ragged/winner.h"

#include <algorithm>

#include "jit/ragged/segments.h"
#include "jit/value/estimate.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// In longer segments the writes are so few that a clear and a scatter take less.
constexpr double kLongestSegment = 64;

std::optional<Contribution> between(Contribution write, const Value& begin, const Value& end) {
  const auto index = std::ranges::find_if(write.indices, [&](const Value& each) {
    return implies(write.guard, !less(each, begin)) && implies(write.guard, less(each, end));
  });
  if (index == write.indices.end() || typical(end - begin) > kLongestSegment) return {};
  std::int64_t number = 0;
  for (const Value& loop : write.loops) number = std::max(number, loop->loop + 1);
  const Value step = loop_variable(number, end - begin, "position");
  write.guard = write.guard & equal(begin + step, *index);
  *index = begin + step;
  write.loops.push_back(step);
  return write;
}

}  // namespace

std::optional<Contribution> over_its_segment(const Contribution& write,
                                             std::span<const Offsets> declared) {
  // An empty segment would no longer make its checks.
  const Values parts = joined(write.indices, {write.value, write.guard, write.check});
  if (write.loops.empty() || std::ranges::any_of(write.loops, is_dynamic) ||
      std::ranges::any_of(parts, &Value::has_checks))
    return {};
  for (const auto& [buffer, indices] : reads_in({write.guard})) {
    const auto offsets = std::ranges::find(declared, buffer, &Offsets::tensor);
    if (offsets == declared.end() || indices.back().depends_on_data()) continue;
    Values next = indices;
    next.back() = next.back() + int_value(1);
    if (auto looped = between(write, offsets->at(indices), offsets->at(next))) return looped;
  }
  return {};
}

}  // namespace og
