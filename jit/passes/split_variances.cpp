#include "jit/passes/split_variances.h"

#include <algorithm>

#include "jit/passes/runs.h"
#include "jit/program/exact.h"
#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A smaller group stays in a team's registers.
constexpr double kLargeGroup = 2048;
constexpr std::int64_t kRun = 128;

/// `sum((term - centre) ** 2)` over `loops`, where the centre is made from the sum of the terms.
struct Variance {
  Values loops;
  Value term;
  Value centre;
  Value total;  // That sum.
};

std::optional<Variance> as_variance(const Value& node) {
  if (!is_sum(node) || node->type != Type::kReal) return {};
  Values loops{node[0]};
  Value last = node;
  for (; continues_fold(last, last[1]); last = Value(last[1])) loops.push_back(last[1][0]);
  const Value& square = last[1];
  if (std::ranges::any_of(loops, is_dynamic) || !square.is(Prim::kMul) || square[0] != square[1] ||
      !square[0].is(Prim::kSub))
    return {};
  const std::size_t side = square[0][0].depends_on_any(loops) ? 0 : 1;
  const Value& term = square[0][side];
  const Variance found{loops, term, square[0][1 - side], fold_over(Combine::kAdd, loops, term)};
  const bool is_centred =
      holds_any(found.centre, [&](const Value& part) { return part == found.total; });
  return is_centred && !found.centre.depends_on_any(loops) ? std::optional(found) : std::nullopt;
}

class Splitter {
 public:
  Splitter(Tables& tables, ValueSet exact, bool is_forced, Alternatives& alternatives)
      : tables_(tables),
        exact_(std::move(exact)),
        is_forced_(is_forced),
        alternatives_(alternatives) {}

  Nest operator()(const Nest& nest) {
    ValueSet inner_loops;
    visit(nest.roots(), [&](const Value& node) {
      if (node.is(Kind::kFold) && continues_fold(node, node[1])) inner_loops.insert(node[1]);
    });
    visit(nest.roots(), [&](const Value& node) {
      if (inner_loops.contains(node) || replaced_.contains(node)) return;
      if (const auto variance = as_variance(node)) split(node, *variance);
    });
    return replaced_.empty() ? nest : map_values(nest, replacing(replaced_));
  }

 private:
  void split(const Value& whole, const Variance& variance) {
    // A sum that feeds a jump must keep one value, in every place that computes it.
    if ((!is_forced_ && typical_count(variance.loops) < kLargeGroup) || exact_.contains(whole) ||
        exact_.contains(variance.total))
      return;
    const Value cut = std::ranges::max(variance.loops, {},
                                       [](const Value& loop) { return typical(extent_of(loop)); });
    Values outer = variance.loops;
    std::erase(outer, cut);
    auto [run, step, exists, length, in_run] =
        cut_into_runs(cut, is_forced_ ? 2 : kRun, joined(whole.variables(), outer));
    if (run.is(Kind::kIndex)) outer.push_back(run);

    const Value term = in_run(variance.term);
    const Value count = simplified(Prim::kToReal, {length});
    const auto mean_of = [&](const Value& sum) { return simplified(Prim::kDiv, {sum, count}); };
    const Value own_sum = fold(Combine::kAdd, step, only_if(exists, term)).labelled("run_sum");
    const Value gap = term - mean_of(own_sum);
    const Value own_squares = fold(Combine::kAdd, step, only_if(exists, gap * gap));
    if (outer.empty() || !own_sum.is(Kind::kFold) || !tables_.can_take(own_squares) ||
        !alternatives_.takes(Alternative::kFoldByRuns))
      return;

    const Value sums = tables_.read(own_sum);
    const Value squares = tables_.read(own_squares.labelled("run_squares"));
    replaced_.emplace(variance.total, fold_over(Combine::kAdd, outer, sums));
    const Value shift = mean_of(sums) - replacing(replaced_)(variance.centre);
    replaced_.emplace(whole, fold_over(Combine::kAdd, outer, squares + count * (shift * shift)));
  }

  Tables& tables_;
  ValueSet exact_;
  bool is_forced_;
  Alternatives& alternatives_;
  std::unordered_map<Value, Value> replaced_;
};

}  // namespace

Program split_variances(Program program, bool is_forced, Alternatives& alternatives) {
  bool has_variance = false;
  visit(program.roots(), [&](const Value& node) { has_variance |= as_variance(node).has_value(); });
  if (!has_variance) return program;
  Tables tables(program.scratch, "the result of each run of a large group, which is then read once",
                [&](const Nest& nest) { program.nests.push_back(nest); });
  Splitter split(tables, find_exactness(program).values, is_forced, alternatives);
  for (const Nest& nest : std::exchange(program.nests, {})) {
    Nest rewritten = nest.has_fixed_loops() ? nest : split(nest);
    program.nests.push_back(std::move(rewritten));
  }
  return program;
}

}  // namespace og
