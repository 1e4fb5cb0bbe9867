#include "jit/specialise/gather.h"

#include <algorithm>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/loop_digits.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

void substitute(Contribution& contribution, Substitution substitution) {
  contribution.loops = substitution(contribution.loops);
  contribution.indices = substitution(contribution.indices);
  contribution.value = substitution(contribution.value);
  contribution.guard = substitution(contribution.guard);
}

Values variables_taken(const Contribution& contribution, const Values& at) {
  Values taken = contribution.loops;
  std::ranges::copy_if(at, std::back_inserter(taken),
                       [](const Value& index) { return index.is(Kind::kIndex); });
  return taken;
}

/// Where the guard says that an index's division is exact, `e // 2 == k` is `e == 2 * k`.
Values multiply_out_divisions(Contribution& contribution, Values wanted) {
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    Value& index = contribution.indices[axis];
    for (const auto& [term, coefficient] : Linear(index).terms) {
      if (coefficient != 1 || !term.is(Prim::kFloorDiv) || int_constant(term[1]) <= 0 ||
          !implies(contribution.guard, equal(modulo(term[0], term[1]), int_value(0)))) {
        continue;
      }
      const Value scaled = (index - term) * term[1] + term[0];
      if ((scaled - wanted[axis] * term[1])->bounds.is_unbounded()) continue;
      index = scaled;
      wanted[axis] = wanted[axis] * term[1];
      break;
    }
  }
  return wanted;
}

/// Splits loops until no index divides one, so that `c // 16` can be solved.
void split_divided_loops(Contribution& contribution, const Values& at) {
  for (std::size_t i = 0; i < contribution.loops.size(); ++i) {
    const Value loop = contribution.loops[i];
    const auto digits =
        split_by_divisor(loop, contribution.indices, variables_taken(contribution, at));
    if (!digits) continue;
    contribution.loops[i] = digits->low;
    contribution.loops.insert(contribution.loops.begin() + static_cast<std::ptrdiff_t>(i),
                              digits->high);
    substitute(contribution, Substitution({{loop, digits->whole}}));
    --i;
  }
}

using Digits = std::vector<Linear::Term>;

/// Times the length of a loop, a weight below this cannot overflow.
constexpr std::int64_t kHeaviestDigit = std::int64_t{1} << 30;

std::int64_t weight_of(const Linear::Term& digit) { return std::abs(digit.coefficient); }

/// Whether each digit, from the heaviest down, weighs more than all those after it can add up to.
bool is_mixed_radix(const Digits& digits) {
  Value below = int_value(0);
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    if (below->bounds.high >= weight_of(*digit)) return false;
    below = below + digit->value * int_value(weight_of(*digit));
  }
  return true;
}

/// The loops that are terms of `index` and stand nowhere else in it, the longest first.
Digits plain_terms(const Linear& index, const Values& loops) {
  Digits candidates;
  for (const Linear::Term& term : index.terms) {
    const auto hides_it = [&](const Linear::Term& other) {
      return other.value != term.value && other.value.depends_on(term.value);
    };
    if (contains(loops, term.value) && term.coefficient > -kHeaviestDigit &&
        term.coefficient < kHeaviestDigit &&
        std::none_of(index.terms.begin(), index.terms.end(), hides_it)) {
      candidates.push_back(term);
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) {
    return typical(extent_of(a.value)) > typical(extent_of(b.value));
  });
  return candidates;
}

/// The loops that `index` determines once the others are known, the longest preferred.
Digits solvable_digits(const Linear& index, const Values& loops) {
  Digits digits;
  for (const Linear::Term& candidate : plain_terms(index, loops)) {
    Digits more = digits;
    more.push_back(candidate);
    std::stable_sort(more.begin(), more.end(),
                     [](const auto& a, const auto& b) { return weight_of(a) > weight_of(b); });
    if (is_mixed_radix(more)) digits = std::move(more);
  }
  return digits;
}

/// A solution that mentions a loop must not end up in the extent of a loop outside that one.
bool keeps_loops_nested(const Digits& digits, const Values& involved, const Values& loops) {
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    const bool changes = std::any_of(digits.begin(), digits.end(), [&](const Linear::Term& digit) {
      return extent_of(*loop).depends_on(digit.value);
    });
    if (changes &&
        std::find_first_of(loop, loops.end(), involved.begin(), involved.end()) != loops.end())
      return false;
  }
  return true;
}

/// `(i + shift) % N` reaches each element at most once, at `i = (element - shift) % N`, if the loop
/// is no longer than N. False if the index is no such rotation.
bool solve_rotation(Contribution& contribution, std::size_t axis, const Value& wanted) {
  const Value index = contribution.indices[axis];
  if (!index.is(Prim::kMod) || !index[1].is_static() || index[1]->bounds.low < 1) return false;
  const Value& period = index[1];
  for (const Linear::Term& digit : plain_terms(Linear(index[0]), contribution.loops)) {
    const auto& [loop, sign] = digit;
    const Value unwrapped = (wanted - index[0]) * int_value(sign) + loop;
    if (weight_of(digit) != 1 || is_dynamic(loop) || !is_never_negative(period - extent_of(loop)) ||
        index[0]->bounds.is_unbounded() || unwrapped->bounds.is_unbounded() ||
        unwrapped.depends_on_data() ||
        !keeps_loops_nested({digit}, unwrapped.variables(), contribution.loops)) {
      continue;
    }
    const Value solution = modulo(unwrapped, period);
    const Value valid = within(wanted, period) & less(solution, extent_of(loop));
    std::erase(contribution.loops, loop);
    substitute(contribution, Substitution({{loop, solution}}, valid));
    contribution.guard = contribution.guard & valid;
    return true;
  }
  return false;
}

/// The part of an index's constant that lies below its lightest digit, as the 1 in `6 * i + 2 * j +
/// 1` does. Taking it away would borrow from every digit.
std::int64_t phase_of(const Linear& index, const Digits& digits) {
  if (digits.size() < 2) return 0;
  const std::int64_t unit = weight_of(digits.back());
  const auto is_whole = [&](const Linear::Term& digit) { return weight_of(digit) % unit == 0; };
  return std::ranges::all_of(digits, is_whole) ? (index.offset % unit + unit) % unit : 0;
}

/// Makes index `axis` equal to `wanted`, by fixing the loops that it can and guarding the rest.
void solve(Contribution& contribution, std::size_t axis, const Value& wanted) {
  const Value index = contribution.indices[axis];
  const Digits digits = solvable_digits(Linear(index), contribution.loops);

  // A digit of negative weight counts down from its last value.
  const Value phase = int_value(phase_of(Linear(index), digits));
  Value rest = wanted - index + phase;
  for (const auto& [loop, coefficient] : digits) {
    rest = rest + loop * int_value(coefficient);
    if (coefficient < 0) rest = rest - (extent_of(loop) - int_value(1)) * int_value(coefficient);
  }
  Values involved = rest.variables();
  Substitution::Bindings solution;
  Value valid = constant(true);
  for (const Linear::Term& digit : digits) {
    const Value& extent = extent_of(digit.value);
    const Value count = floor_divide(rest, int_value(weight_of(digit)));
    rest = modulo(rest, int_value(weight_of(digit)));
    valid = valid & within(count, extent);
    solution.emplace_back(digit.value,
                          digit.coefficient > 0 ? count : extent - int_value(1) - count);
  }
  valid = valid & equal(rest, phase);

  for (const Value& variable : valid.variables()) involved.push_back(variable);
  if (digits.empty() || !keeps_loops_nested(digits, involved, contribution.loops)) {
    contribution.guard = contribution.guard & equal(index, wanted);
    return;
  }
  for (const Linear::Term& digit : digits) std::erase(contribution.loops, digit.value);
  substitute(contribution, Substitution(solution, valid));
  contribution.guard = contribution.guard & valid;
}

/// Under `(p + i) % 2 == 0`, as in an upsampler or the gradient of a stride, `i` need take only
/// every second value.
void step_by_modulus(Contribution& contribution, const Value& condition, const Values& at) {
  if (!condition.is(Prim::kEqual) || condition[0]->type != Type::kInt) return;
  const std::size_t side = condition[0].is(Prim::kMod) ? 0 : 1;
  const Value& remainder = condition[side];
  const Value& wanted = condition[1 - side];
  if (!remainder.is(Prim::kMod) || !int_constant(wanted) || int_constant(remainder[1]) <= 0) return;
  const Value& modulus = remainder[1];

  Digits digits = plain_terms(Linear(remainder[0]), contribution.loops);
  std::erase_if(digits, [&](const Linear::Term& digit) {
    const auto is_bounded_by_it = [&](const Value& loop) {
      return extent_of(loop).depends_on(digit.value);
    };
    return weight_of(digit) != 1 || is_dynamic(digit.value) ||
           std::ranges::any_of(contribution.loops, is_bounded_by_it);
  });
  if (digits.empty()) return;
  const auto& [loop, sign] = digits.back();
  const Value rest = remainder[0] - loop * int_value(sign) - wanted;
  // The same remainder as -rest has, from a number that is cheaper to divide: one not below zero.
  const Value lead = sign < 0 ? rest : rest * (modulus - int_value(1));
  if (!lead->bounds.fits_32_bits() || !modulus->bounds.fits_32_bits()) return;

  const Value count = ceil_divide(extent_of(loop), *int_constant(modulus));
  const Value step =
      int_constant(count) == 1
          ? int_value(0)
          : first_free_variable(count, variables_taken(contribution, at), loop->label);
  const Value position = modulo(lead, modulus) + step * modulus;
  const Value valid = less(position, extent_of(loop));
  std::ranges::replace(contribution.loops, loop, step);
  std::erase(contribution.loops, int_value(0));
  substitute(contribution, Substitution({{loop, position}}, valid));
  contribution.guard = contribution.guard & valid;
}

/// The sum never visits a point whose index is out of range, so the check needs loops of its own.
/// Along an axis that one loop runs within, each element checks only its own points.
Gathered gather_check(Contribution contribution, const Values& at) {
  if (is_true(contribution.check)) return {contribution.check, 0};
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const Value index = contribution.indices[axis];
    if (contains(contribution.loops, index) && at[axis].is(Kind::kIndex) && !is_dynamic(index) &&
        is_false(less(extent_of(at[axis]), extent_of(index)))) {
      std::erase(contribution.loops, index);
      Substitution own({{index, at[axis]}}, less(at[axis], extent_of(index)));
      contribution.check = own(contribution.check);
      substitute(contribution, own);
    }
  }
  Values checked = contribution.loops;
  std::erase_if(checked, [&](const Value& loop) {
    return !is_dynamic(loop) && !contribution.check.depends_on(loop);
  });
  return {any_failure(contribution), typical_count(checked)};
}

/// How many elements share one value of `sum`, as a row does its total.
double elements_sharing(const Value& sum, const Values& at) {
  if (!sum.is(Kind::kFold) || std::ranges::any_of(sum.variables(), is_dynamic)) return 1;
  Values sharing = at;
  std::erase_if(sharing,
                [&](const Value& axis) { return !axis.is(Kind::kIndex) || sum.depends_on(axis); });
  return typical_count(sharing);
}

}  // namespace

Value any_failure(const Contribution& contribution) {
  // An `any` of the checks themselves would be decided by one that is known to hold.
  return fold_over(Combine::kOr, contribution.loops, !contribution.check);
}

Gathered gather(Contribution contribution, const Values& at) {
  const auto [checked, checks] = gather_check(contribution, at);
  const Values wanted = multiply_out_divisions(contribution, at);
  split_divided_loops(contribution, at);
  // An index that is a bare loop goes first: it fixes that loop at no cost to the others.
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < at.size(); ++axis) axes.push_back(axis);
  std::stable_partition(axes.begin(), axes.end(), [&](std::size_t axis) {
    return contribution.indices[axis].is(Kind::kIndex);
  });
  for (const std::size_t axis : axes) {
    if (!solve_rotation(contribution, axis, wanted[axis])) solve(contribution, axis, wanted[axis]);
  }
  for (const Value& condition : conjuncts(contribution.guard)) {
    if (implies(contribution.guard, condition)) step_by_modulus(contribution, condition, at);
  }

  // Each condition stands outside the loops that it does not depend on, but loops stay directly
  // nested, so that the scheduler can treat them as one fold.
  Values inner;
  Values outer;
  for (const Value& condition : conjuncts(contribution.guard)) {
    (condition.depends_on_any(contribution.loops) ? inner : outer).push_back(condition);
  }
  const Value total = fold_over(addition_of(contribution.value->type), contribution.loops,
                                only_if(all_of(inner), contribution.value));
  const Value sum = only_if(all_of(outer), total);
  return {checked.has_checks() ? after(sum, checked) : sum,
          std::max({checks, 1.0, typical_count(contribution.loops) / elements_sharing(total, at)})};
}

}  // namespace og
