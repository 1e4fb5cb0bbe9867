#include "jit/scatter/fixed_point.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// What all the terms together may reach. The spare bits absorb the rounding of the unit.
constexpr double kFullScale = 0x1p61;

Value to_real(const Value& number) { return simplified(Prim::kToReal, {number}); }
Value divide(const Value& a, const Value& b) { return simplified(Prim::kDiv, {a, b}); }
Value whole(const Value& real) {
  return Value({.kind = Kind::kWhole, .type = Type::kInt, .operands = {real}});
}
Value magnitude(const Value& real) { return simplified(Prim::kAbs, {real}); }
Value finite_part(const Value& real) {
  return only_if(less(magnitude(real), constant(kInfinity)), real);
}

struct Scale {
  Value largest;  // Above zero.
  Value units;    // In the largest term.
};

Value stored_scalar(Program& program, const Scratch::Use& use, const Value& value) {
  if (!value.depends_on_data()) return value;
  const BufferRef buffer = program.scratch.allocate(use, value->type, {});
  program.nests.push_back({{covering_store(buffer, {}, value)}});
  return element(buffer, {});
}

Scale measure(Program& program, const Buffer& buffer, const std::vector<Group>& groups) {
  const auto stored = [&](std::string_view suffix, const Value& value) {
    const char* purpose = "a first pass of deterministic mode, which sets the fixed point's unit";
    return stored_scalar(program, Scratch::use_for(buffer, suffix, purpose), value);
  };
  Value largest = constant(static_cast<double>(std::numeric_limits<float>::min()));
  if (program.scratch.format_of(Type::kReal) == DType::kF64)
    largest = constant(std::numeric_limits<double>::min());
  Value count = int_value(1);
  for (const Group& group : groups) {
    const Values& loops = group[0].loops;
    Value size = constant(0.0);
    // The checks end a loop whose bound is garbage.
    Value terms = int_value(std::ssize(group));
    for (const Contribution& part : group) {
      size =
          maximum(size, after(only_if(part.guard, magnitude(finite_part(part.value))), part.check));
      if (std::any_of(loops.begin(), loops.end(), is_dynamic)) terms = after(terms, part.check);
    }
    largest = maximum(largest, stored("_largest", fold_over(Combine::kMax, loops, size)));
    count = count + stored("_count", fold_over(Combine::kAdd, loops, terms));
  }
  return {largest, divide(constant(kFullScale), to_real(count))};
}

}  // namespace

Value scatter_in_fixed_point(Program& program, const Buffer& buffer,
                             const std::vector<Group>& groups, std::optional<std::size_t> innermost,
                             const Values& at,
                             const std::function<bool(const Group&)>& adds_in_blocks) {
  const Scale scale = measure(program, buffer, groups);
  const auto in_units = [&](const Value& term) {
    return divide(finite_part(term), scale.largest) * scale.units;
  };

  std::vector<Nest> nests;
  for (const Group& group : groups) nests.push_back({.adds_in_blocks = adds_in_blocks(group)});
  // Scatters a function of each term into a tensor of its own, and returns that at `at`.
  const auto sum_of = [&](std::string_view suffix, Type type, const auto& function) {
    const char* purpose =
        type == Type::kInt
            ? "deterministic mode's sums in fixed point, which any order makes the same"
            : "deterministic mode's flags for infinities and NaN";
    const BufferRef sums = program.scratch.allocate(Scratch::use_for(buffer, suffix, purpose), type,
                                                    buffer.shape, innermost);
    program.cleared.push_back(sums);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      Group group = groups[i];
      for (Contribution& part : group) part.value = function(part.value);
      const Nest more = scatter(sums, group);
      nests[i].stores.insert(nests[i].stores.end(), more.stores.begin(), more.stores.end());
    }
    return element(sums, at);
  };

  Value units = to_real(
      sum_of("_units", Type::kInt, [&](const Value& term) { return whole(in_units(term)); }));
  if (program.scratch.format_of(Type::kReal) == DType::kF64) {
    const Value fractions = sum_of("_fractions", Type::kInt, [&](const Value& term) {
      return whole((in_units(term) - simplified(Prim::kTrunc, {in_units(term)})) * scale.units);
    });
    units = units + divide(to_real(fractions), scale.units);
  }
  // NaN sets both flags, as do infinities of both signs.
  const Value above = sum_of("_above", Type::kBool,
                             [](const Value& term) { return !less(term, constant(kInfinity)); });
  const Value below = sum_of("_below", Type::kBool,
                             [](const Value& term) { return !less(constant(-kInfinity), term); });
  program.nests.insert(program.nests.end(), nests.begin(), nests.end());
  return divide(units, scale.units) * scale.largest +
         (only_if(above, constant(kInfinity)) - only_if(below, constant(kInfinity)));
}

}  // namespace og
