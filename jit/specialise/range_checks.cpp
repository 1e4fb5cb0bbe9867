#include "jit/specialise/range_checks.h"

#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/support/error.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Whether `index` is a constant or takes both ends of its bounds, as its loops run.
bool reaches_its_bounds(const Value& index) {
  const Linear linear(index);
  return !index->bounds.is_unbounded() &&
         std::all_of(linear.terms.begin(), linear.terms.end(), [](const Linear::Term& term) {
           return term.value.is(Kind::kIndex) && extent_of(term.value).is(Kind::kConstant);
         });
}

}  // namespace

int RangeChecks::number_of(const AccessSite& site) {
  auto known = std::ranges::find(sites_, site);
  if (known == sites_.end()) known = sites_.insert(known, site);
  return static_cast<int>(known - sites_.begin());
}

Value RangeChecks::of_index(const AccessSite& site, const Value& index, const Value& size,
                            const Value& path) {
  if (const auto fixed = int_constant(size); fixed && is_true(path) && reaches_its_bounds(index)) {
    const Interval bounds = index->bounds;
    throw RangeError(out_of_range_message(site, bounds.low < 0 ? bounds.low : bounds.high, *fixed));
  }
  const Value inside = within(index, size);
  const Values here = conjuncts(path);
  std::vector<Checked>& earlier = checked_[Digest(index.digest()).add(size.digest())];
  // One that was made outside some of the guards around it does not vary with those.
  for (const auto& [where, made] : earlier) {
    if (where.size() < here.size() && std::ranges::includes(here, where, std::less<>()))
      return made;
  }
  return earlier.emplace_back(Checked{here, check(number_of(site), (!path) | inside, index, size)})
      .check;
}

Value RangeChecks::position_in_search(const AccessSite& site, const Value& variable) {
  if (variable->bounds.high < kMaxSearchTerms) return variable;
  const Value most = int_value(kMaxSearchTerms);
  const Value& length = extent_of(variable);
  return after(minimum(variable, most - int_value(1)),
               check(number_of(site), !less(most, length), length, most));
}

}  // namespace og
