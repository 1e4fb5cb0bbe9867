#include "jit/passes/runs.h"

#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of a run, in elements, so that each starts on a whole vector.
constexpr std::int64_t kAlignment = 8;

std::int64_t run_length(const Value& extent, std::int64_t wanted) {
  if (wanted % kAlignment != 0) return wanted;
  for (std::int64_t length = 2 * wanted; length >= wanted / 2; length -= kAlignment) {
    if (is_multiple_of(extent, length)) return length;
  }
  return wanted;
}

}  // namespace

Runs cut_into_runs(const Value& loop, std::int64_t wanted, Values taken) {
  const Value& extent = extent_of(loop);
  const bool is_one_run = int_constant(extent).value_or(2 * wanted) < 2 * wanted;
  const std::int64_t length = is_one_run ? extent->bounds.high : run_length(extent, wanted);
  const Value run =
      is_one_run ? int_value(0)
                 : first_free_variable(ceil_divide(extent, length), taken, loop->label + "_run");
  if (!is_one_run) taken.push_back(run);
  const Value step = first_free_variable(int_value(length), taken, loop->label);
  const Value start = run * int_value(length);
  const bool is_even = is_multiple_of(extent, length);
  const Value exists = is_even ? constant(true) : less(start + step, extent);
  return {run, step, exists,
          is_even ? int_value(length) : minimum(int_value(length), extent - start),
          Substitution({{loop, start + step}}, exists)};
}

}  // namespace og
