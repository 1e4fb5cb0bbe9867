// The part of Expressions that chooses indices and loop ranges.
#include <algorithm>

#include "jit/support/text.h"
#include "tests/cpp/random/expressions.h"

namespace og::test {

Element Expressions::element(const Array& array, const Scope& scope, int depth) {
  if (array.shape.empty()) return {array.name};
  Element whole;
  std::vector<std::string> indices;
  for (const Extent& extent : array.shape) {
    const Element part = index(extent, scope, depth);
    // A counter that stands twice moves along a diagonal.
    if (std::ranges::count(indices, part.text) == 0) whole.spread *= part.spread;
    indices.push_back(part.text);
    whole.exists = whole.exists && part.exists;
  }
  whole.text = concat(array.name, '[', join(indices, ", "), ']');
  return whole;
}

std::vector<Element> Expressions::indices_in_range(const Extent& extent, const Scope& scope) {
  std::vector<Element> found;
  const std::int64_t spread = std::max<std::int64_t>(extent.value(sizes_), 1);
  const auto add = [&](const auto&... pieces) {
    found.push_back({concat(pieces...), true, spread});
  };
  const Extent major{extent.major};
  const Extent minor{extent.minor};
  for (const auto& [name, over] : scope.counters) {
    if (over == extent) {
      dice_.chance(0.9) ? add(name) : add(extent.text(), " - 1 - ", name);
    } else if (!over.minor.empty() && extent == Extent{over.major}) {
      add(name, " // ", over.minor);
    } else if (!over.minor.empty() && extent == Extent{over.minor}) {
      add(name, " % ", over.minor);
    } else if (over == major && extent.plus_one) {
      add(name, dice_.pick({"", " + 1"}));
    } else if (over == major) {
      if (extent.minor == "2") add("2 * ", name, dice_.pick({"", " + 1"}));
      for (const Scope::Counter& inner : scope.counters) {
        if (inner.extent == minor) add(name, " * ", extent.minor, " + ", inner.name);
      }
    }
  }
  return found;
}

Element Expressions::index(const Extent& extent, const Scope& scope, int depth) {
  const std::vector<Element> in_range = indices_in_range(extent, scope);
  const bool has_elements = extent.value(sizes_) > 0;
  if (!in_range.empty() && dice_.chance(0.8)) return dice_.pick(in_range);
  if (!in_range.empty() && dice_.chance(0.6)) {
    const std::string base = dice_.pick(in_range).text;
    const std::string shift = dice_.chance(0.5) ? dice_.pick({"1", "2", "4", "radius"})
                                                : integer(scope, std::min(depth - 1, 0));
    const char* sign = dice_.pick({" + ", " - "});
    return {concat(dice_.pick({"", "", "", "2 * "}), '(', base, ')', sign, shift), false};
  }
  if (has_elements && dice_.chance(0.25)) {
    return {dice_.chance(0.6) ? "0" : extent.text() + " - 1"};
  }
  const std::string computed = integer(scope, std::min(depth - 1, 1));
  if (!has_elements || dice_.chance(0.4)) return {computed, false};
  return {dice_.chance(0.6) ? concat(computed, " % (", extent.text(), ')')
                            : concat("clamp(", computed, ", 0, ", extent.text(), " - 1)")};
}

bool Expressions::affords(const Extent& extent, const Scope& scope) const {
  return scope.trips * extent.value(sizes_) <= kMostTrips;
}

std::string Expressions::range_over(const Extent& extent, Scope& scope) {
  scope.counters.push_back({fresh('i'), extent});
  scope.trips *= std::max<std::int64_t>(extent.value(sizes_), 1);
  return concat(scope.counters.back().name, " < ", extent.text());
}

std::string Expressions::range(Scope& scope, std::int64_t limit) {
  const auto fits = [&](const Extent& extent) {
    return affords(extent, scope) && extent.value(sizes_) <= limit;
  };
  if (!scope.counters.empty() && dice_.chance(0.08)) {
    const auto [outer, extent] = dice_.pick(scope.counters);
    if (fits(extent)) {
      range_over(extent, scope);
      const std::string& name = scope.counters.back().name;
      return dice_.chance(0.5) ? concat(name, " <= ", outer)
                               : concat(outer, " < ", name, " < ", extent.text());
    }
  }
  std::vector<Extent> axes;
  for (const Array* array : scope.readable) {
    for (const Extent& extent : array->shape) {
      if (!fits(extent)) continue;
      axes.insert(axes.end(), indices_in_range(extent, scope).empty() ? 4 : 1, extent);
    }
  }
  if (!axes.empty() && dice_.chance(0.8)) return range_over(dice_.pick(axes), scope);
  if (!fits({"5"})) return range_over({fits({"2"}) ? "2" : "1"}, scope);
  const std::string name = fresh('k');
  const std::string text = dice_.pick({"-radius <= @ <= radius", "@ < clamp($i, 0, 4)",
                                       "$i % 3 - 1 <= @ < min($i, 4)", "1 <= @ < 4"});
  const std::size_t at = text.find('@');
  std::string filled = expand(concat(text.substr(0, at), name, text.substr(at + 1)), scope, 1);
  scope.ints.push_back(name);
  scope.trips *= 4;
  return filled;
}

}  // namespace og::test
