#include "jit/ragged/segments.h"

#include <algorithm>

#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// `segments` has only its loop and its guard.
std::optional<Segments> between_offsets(Segments segments, const Value& span,
                                        const Offsets& offsets) {
  for (const auto& [buffer, indices] : reads_in({span})) {
    if (buffer != offsets.tensor) continue;
    Values next = indices;
    next.back() = next.back() + int_value(1);
    if (offsets.at(next) - offsets.at(indices) != span) continue;
    segments.rows = span.variables();
    const Linear last(indices.back());
    if (!indices.back().is_static()) {
      segments.number = last.terms[0].value;
      const auto moves = [&](const Value& index) { return index.depends_on(segments.number); };
      if (last.terms.size() > 1 || last.terms[0].coefficient != 1 ||
          std::ranges::count_if(indices, moves) > 1 ||
          std::erase(segments.rows, segments.number) == 0) {
        continue;
      }
    }
    // Past the last offset, a read gives 0.
    if (!is_true(within(indices.back(), buffer->shape.back() - int_value(1)))) continue;
    segments.begin = offsets.at(indices);
    segments.limit = offsets.limit;
    segments.is_declared = true;
    return segments;
  }
  return {};
}

std::optional<Segments> along_axis(Segments segments, const TensorAccess& access,
                                   std::size_t axis) {
  const Value& index = access.indices[axis];
  segments.begin = index - segments.loop;
  segments.limit = access.buffer->shape[axis];
  if (!index.depends_on(segments.loop) || segments.begin.depends_on(segments.loop) ||
      !segments.limit.is_static())
    return {};
  const Values outer = segments.length.variables();
  if (!std::ranges::all_of(segments.begin.variables(),
                           [&](const Value& loop) { return contains(outer, loop); }))
    return {};
  Values others;
  for (const Value& loop : outer)
    (contains(access.indices, loop) ? segments.rows : others).push_back(loop);
  if (others.empty()) return segments;
  segments.number = others[0];
  const bool is_looked_up =
      segments.begin.depends_on(others[0]) && segments.begin.depends_on_data();
  return others.size() == 1 && is_looked_up ? std::optional(segments) : std::nullopt;
}

}  // namespace

std::optional<Segments> find_segments(const Value& loop, std::span<const TensorAccess> accesses,
                                      std::span<const Offsets> declared) {
  const Value& extent = extent_of(loop);
  const Value span = unguarded(extent);
  if (!span.depends_on_data() || std::ranges::any_of(extent.variables(), is_dynamic)) return {};

  const Value zero = int_value(0);
  Values conditions = is_guarded(extent) ? conjuncts(extent[0]) : Values{};
  std::erase_if(conditions,
                [&](const Value& condition) { return implies(less(zero, span), condition); });
  const Segments unplaced{loop, zero, {}, zero, maximum(span, zero), all_of(conditions), zero};
  for (const Offsets& offsets : declared) {
    if (auto segments = between_offsets(unplaced, span, offsets)) return segments;
  }

  // Of `x[e]` and `x[e + 1]`, the first keeps within the axis.
  const auto skew = [](const Segments& segments) { return Linear(segments.begin).offset != 0; };
  std::optional<Segments> best;
  for (const TensorAccess& access : accesses) {
    for (std::size_t axis = 0; axis < access.indices.size(); ++axis) {
      const std::optional<Segments> found = along_axis(unplaced, access, axis);
      if (found && (!best || (skew(*best) && !skew(*found)))) best = found;
    }
  }
  return best;
}

}  // namespace og
