// The part of Expressions that chooses indices, shapes and loop ranges.
#include <algorithm>
#include <ranges>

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
    whole.conditions.insert(whole.conditions.end(), part.conditions.begin(), part.conditions.end());
  }
  for (std::size_t axis = 0; axis < indices.size() && whole.exists(); ++axis) {
    if (auto trusted = trusted_index(array.shape[axis], scope)) {
      indices[axis] = *std::move(trusted);
      whole.spread = 1;
    }
  }
  whole.text = concat(array.name, '[', join(indices, ", "), ']');
  return whole;
}

std::string Expressions::guard(const Element& element) {
  return dice_.chance(0.6) ? concat("inside(", element.text, ')')
                           : join(element.conditions, " and ");
}

std::optional<std::string> Expressions::slice(const Array& array,
                                              const std::vector<std::size_t>& open,
                                              const Scope& scope) {
  std::vector<std::string> indices;
  for (const Extent& extent : array.shape) {
    const bool kept = std::ranges::count(open, indices.size()) != 0;
    const Element chosen = kept ? Element{":"} : index(extent, scope, 0);
    if (!chosen.exists()) return {};
    indices.push_back(kept ? chosen.text : trusted_index(extent, scope).value_or(chosen.text));
  }
  return concat(array.name, '[', join(indices, ", "), ']');
}

std::optional<std::string> Expressions::trusted_index(const Extent& extent, const Scope& scope) {
  if (scope.trusted.empty()) return {};
  const Array& array = *dice_.pick(scope.trusted);
  if (array.indexes != extent || dice_.chance(0.6)) return {};
  const Element chosen = element(array, scope, 0);
  return chosen.exists() ? std::optional(chosen.text) : std::nullopt;
}

std::vector<Element> Expressions::indices_in_range(const Extent& extent, const Scope& scope) {
  std::vector<Element> found;
  const std::int64_t spread = std::max<std::int64_t>(extent.value(program_.sizes), 1);
  const auto add = [&](const auto&... pieces) { found.push_back({concat(pieces...), {}, spread}); };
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
  const auto anywhere = [&](const std::string& text) {
    return Element{text, {concat("0 <= ", text, " < ", extent.text())}};
  };
  const std::vector<Element> in_range = indices_in_range(extent, scope);
  const bool has_elements = extent.value(program_.sizes) > 0;
  if (!in_range.empty() && dice_.chance(0.8)) return dice_.pick(in_range);
  if (!in_range.empty() && dice_.chance(0.6)) {
    return anywhere(shifted(dice_.pick(in_range).text, scope, depth));
  }
  if (has_elements && dice_.chance(0.25)) {
    return {dice_.chance(0.6) ? "0" : extent.text() + " - 1"};
  }
  const std::string computed = integer(scope, std::min(depth - 1, 1));
  if (!has_elements || dice_.chance(0.4)) return anywhere(computed);
  return {dice_.chance(0.6) ? concat(computed, " % (", extent.text(), ')')
                            : concat("clamp(", computed, ", 0, ", extent.text(), " - 1)")};
}

/// As the taps of a window are, with a stride, a dilation or an upsampling.
std::string Expressions::shifted(const std::string& index, const Scope& scope, int depth) {
  const std::string pattern = concat(dice_.pick({"", "", "", "2 * ", "step * "}), '(', index,
                                     ") `+|-` ", "`1|2|4|radius|$i|$i|$i|$i * up`");
  const std::string text = expand(pattern, scope, std::min(depth - 1, 0));
  return dice_.chance(0.15) ? concat('(', text, ") // ", dice_.pick({"2", "up"})) : text;
}

std::vector<Extent> Expressions::shape(int rank, Scope scope) {
  std::vector<Extent> axes;
  std::vector<std::string> names = scope.size_names;
  dice_.shuffle(names);
  for (int axis = 0; axis < rank; ++axis) {
    Extent extent{names[axis % names.size()]};
    switch (dice_.between(0, 11)) {
      case 0: extent = {dice_.pick({"1", "2", "2", "3", "4", "8", "step"})}; break;
      case 1: extent.minor = dice_.chance(0.8) ? dice_.pick(names) : "step"; break;
      case 2: extent.minor = "2"; break;
      case 3: extent.plus_one = true; break;
      default: break;
    }
    if (!affords(extent, scope)) continue;
    enter({"", extent}, scope);
    axes.push_back(extent);
  }
  return axes;
}

bool Expressions::affords(const Extent& extent, const Scope& scope) const {
  return scope.trips * extent.value(program_.sizes) <= kMostTrips;
}

void Expressions::enter(const Scope::Counter& counter, Scope& scope) const {
  scope.counters.push_back(counter);
  scope.trips *= std::max<std::int64_t>(counter.extent.value(program_.sizes), 1);
}

std::string Expressions::range_over(const Extent& extent, Scope& scope) {
  enter({fresh("i"), extent}, scope);
  return concat(scope.counters.back().name, " < ", extent.text());
}

std::optional<std::string> Expressions::segment(Scope& scope) {
  const auto counters = scope.counters | std::views::reverse;
  const auto counter = std::ranges::find(counters, Extent{"S"}, &Scope::Counter::extent);
  if (scope.cuts == nullptr || counter == counters.end()) return {};
  const std::string number = counter->name;
  const Extent axis = scope.cuts->cuts.value();
  // A batch may leave plain ints out of order, and then any segment is a good part of the axis.
  const std::int64_t length =
      1 +
      value_of(axis) / (scope.cuts->is_declared ? std::max<std::int64_t>(value_of({"S"}), 1) : 4);
  if (scope.trips * length > 4 * kMostTrips) return {};
  scope.trips *= length;
  scope.counters.push_back({fresh("e"), axis});
  const std::string end = concat("cuts[", number, " + 1]");
  return concat("cuts[", number, "] <= ", scope.counters.back().name, " < ",
                dice_.chance(0.85) ? end : concat("min(", end, " + 1, ", axis.text(), ')'));
}

std::string Expressions::window(Scope& scope) {
  const auto [centre, axis] = dice_.pick(scope.counters);
  scope.trips *= 5;
  scope.counters.push_back({fresh("j"), axis});
  return expand(concat("max(", centre, " - `2|radius`, 0) <= ", scope.counters.back().name,
                       " `<= ", centre, "|< min(", centre, " + step, ", axis.text(), ")`"),
                scope, 0);
}

std::string Expressions::range(Scope& scope, std::int64_t limit) {
  const auto fits = [&](const Extent& extent) {
    return affords(extent, scope) && extent.value(program_.sizes) <= limit;
  };
  if (program_.is_ragged && limit == kMostTrips && affords({"5"}, scope)) {
    if (auto range = dice_.chance(0.5) ? segment(scope) : std::nullopt) return *std::move(range);
    if (!scope.counters.empty() && dice_.chance(0.2)) return window(scope);
  }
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
  const std::string name = fresh("k");
  const std::string pattern = dice_.pick(
      {concat("-radius <= ", name, " <= radius"), concat(name, " < `clamp($i, 0, 4)|step|$i % 5`"),
       concat("$i % 3 - 1 `<=|<` ", name, " < min($i, 4)"), concat("1 <= ", name, " < `4|4|1`")});
  std::string filled = expand(pattern, scope, 1);
  scope.ints.push_back(name);
  scope.trips *= 4;
  return filled;
}

}  // namespace og::test
