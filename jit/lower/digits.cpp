#include "jit/lower/digits.h"

#include <algorithm>
#include <bit>

#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A divisor if there is a fair one, since that needs no test for the end.
std::int64_t run_length(const Value& count) {
  for (std::int64_t length = kLongestRun; length >= kLongestRun / 16; --length) {
    if (is_multiple_of(count, length)) return length;
  }
  return kLongestRun / 4;
}

Values serial_loops(std::size_t axis, const Value& count, const std::string& label) {
  if (int_constant(count) == 1) return {};
  if (typical(count) <= kLongestRun) return {loop_variable(serial_number(axis), count, label)};
  const std::int64_t length = run_length(count);
  return {loop_variable(serial_number(axis, true), ceil_divide(count, length), label),
          loop_variable(serial_number(axis), int_value(length), label)};
}

AxisDigits::Copy copy_at(const Value& chunk, const Value& extent, int width, const Value& lane) {
  const Value vector = int_value(width);
  const Value offset = width > 1 ? lane : int_value(0);
  if (is_multiple_of(extent, width)) {
    const Value chunks = floor_divide(extent, vector);
    return {minimum(chunk, chunks - int_value(1)) * vector + offset, less(chunk, chunks)};
  }
  // The last vector steps back to fit, and its lanes that the one before covers are not valid.
  const Value position = minimum(chunk * vector, extent - vector) + offset;
  return {position, !less(position, chunk * vector)};
}

/// Where a whole tile fits, the last one steps back, so that its copies stay at constant distances
/// and share one address. Otherwise each is clamped alone.
std::vector<AxisDigits::Copy> copies_in(const Value& tile, const Value& thread, const Split& split,
                                        const Value& extent, const Value& lane) {
  const bool in_chunks = is_multiple_of(extent, split.vector);
  const Value vector = int_value(split.vector);
  const Value unit = in_chunks ? vector : int_value(1);
  const Value span = floor_divide(int_value(split.tile()), unit);
  const Value start = minimum(tile * span, floor_divide(extent, unit) - span);
  const Value offset = split.vector > 1 ? lane : int_value(0);

  std::vector<AxisDigits::Copy> copies;
  for (int copy = 0; copy < split.unroll; ++copy) {
    const Value chunk = int_value(copy) * int_value(split.threads) + thread;
    if (split.unroll == 1 || extent->bounds.low < split.tile()) {
      const Value chunks = int_value(split.unroll) * int_value(split.threads);
      copies.push_back(copy_at(tile * chunks + chunk, extent, split.vector, lane));
      continue;
    }
    const Value position = start * unit + chunk * vector + offset;
    copies.push_back({position, !less(in_chunks ? start + chunk : position, tile * span)});
  }
  return copies;
}

}  // namespace

void loop_dynamically(AxisDigits& digits, std::size_t axis, const Value& whole,
                      std::string_view label, bool folds) {
  const Value length = int_value(kDynamicRun);
  // Each thread takes just the trips that it has work for, so none of its points needs a test.
  const Value threads = int_value(std::int64_t{1} << std::popcount(digits.thread_bits));
  const Value extent =
      digits.thread_bits == 0
          ? whole
          : floor_divide(maximum(whole, int_value(0)) - digits.thread - int_value(1), threads) +
                int_value(1);
  if (!folds || is_never_negative(int_value(2 * kLongestRun) - unguarded(extent))) {
    digits.serial = {loop_variable(serial_number(axis), extent, label)};
    digits.copies = {{digits.serial[0] * threads + digits.thread, constant(true)}};
    return;
  }
  // The last run may be empty. Rounding up instead could overflow.
  const Value run =
      loop_variable(serial_number(axis, true), floor_divide(extent, length) + int_value(1), label);
  const Value step =
      loop_variable(serial_number(axis), minimum(length, extent - run * length), label);
  digits.serial = {run, step};
  digits.copies = {{(run * length + step) * threads + digits.thread, constant(true)}};
}

ThreadIds thread_ids(const Value& blocks, int threads, int lanes) {
  return {loop_variable(-1, blocks, "block"), loop_variable(-2, int_value(threads), "thread"),
          loop_variable(-3, int_value(lanes), "lane")};
}

Digits lay_out_digits(const Kernel& kernel, const Placement& placement) {
  const Value zero = int_value(0);
  std::vector<AxisDigits> axes(kernel.axes.size(), {zero, int_value(1), {}, zero, 0});
  Value teams = int_value(1);
  int width = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Value& variable = kernel.axes[i].variable;
    const Split& split = placement.splits[i];
    if (is_dynamic(variable)) continue;
    const Value tiles = ceil_divide(extent_of(variable), split.tile());
    axes[i].serial =
        serial_loops(i, split.spread ? int_value(split.serial) : tiles, variable->label);
    if (split.spread) {
      const auto per_team = static_cast<std::int64_t>(typical_count(axes[i].serial));
      axes[i].spread_count = ceil_divide(tiles, per_team);
    }
    teams = teams * axes[i].spread_count;
    width *= split.vector;
  }

  const int teams_per_block = placement.block() / placement.team();
  const ThreadIds ids = thread_ids(ceil_divide(teams, teams_per_block), placement.block(), width);
  const Value team = ids.block * int_value(teams_per_block) +
                     floor_divide(ids.thread, int_value(placement.team()));
  const Value team_exists = less(team, teams);

  Value rest = minimum(team, teams - int_value(1)).labelled("team");
  int threads_below = 1;
  for (auto i = placement.order.rbegin(); i != placement.order.rend(); ++i) {
    const Value& variable = kernel.axes[*i].variable;
    const Split& split = placement.splits[*i];
    AxisDigits& digits = axes[*i];
    digits.thread =
        modulo(floor_divide(ids.thread, int_value(threads_below)), int_value(split.threads));
    digits.thread_bits = static_cast<unsigned>((split.threads - 1) * threads_below);
    threads_below *= split.threads;
    if (is_dynamic(variable)) continue;
    // The slowest digit is all that is left, which ranges do not show if its count is open.
    const bool is_slowest = std::all_of(
        std::next(i), placement.order.rend(),
        [&](std::size_t slower) { return int_constant(axes[slower].spread_count) == 1; });
    const Value& count = digits.spread_count;
    digits.spread = is_slowest && !int_constant(count) ? minimum(rest, count - int_value(1))
                                                       : modulo(rest, count);
    rest = floor_divide(rest, digits.spread_count);

    Value tile = digits.spread;
    for (const Value& loop : digits.serial) tile = tile * extent_of(loop) + loop;
    digits.copies = copies_in(tile, digits.thread, split, extent_of(variable), ids.lane);
  }
  return {ids, team_exists, std::move(axes)};
}

}  // namespace og
