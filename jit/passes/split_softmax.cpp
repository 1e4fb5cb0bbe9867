#include "jit/passes/split_softmax.h"

#include <limits>
#include <unordered_map>

#include "jit/passes/runs.h"
#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A row this long fits neither a team's registers nor its share of a cache, and a short one both.
constexpr double kLongRow = 32768;
constexpr double kShortRow = 8192;
constexpr std::int64_t kRun = 4096;

Value exponential(const Value& value) { return simplified(Prim::kExp, {value}); }

/// `sum(exp(exponent - top) if counts else 0)`, where `top` is the largest exponent.
struct ShiftedSum {
  Value exponent;
  Value top;
  Value counts;  // The same for every term.
};

std::optional<ShiftedSum> as_shifted_sum(const Value& node) {
  if (!is_sum(node) || is_dynamic(node[0])) return {};
  Value term = node[1];
  Value counts = constant(true);
  if (term.is(Prim::kSelect) && !term[0].depends_on(node[0]) &&
      (is_zero(term[1]) || is_zero(term[2]))) {
    counts = is_zero(term[2]) ? term[0] : !term[0];
    term = Value(is_zero(term[2]) ? term[1] : term[2]);
  }
  if (!term.is(Prim::kExp) || !term[0].is(Prim::kSub)) return {};
  const ShiftedSum found{term[0][0], term[0][1], counts};
  const bool is_largest =
      found.top.is(Kind::kFold) && found.top == fold(Combine::kMax, node[0], found.exponent);
  return is_largest ? std::optional(found) : std::nullopt;
}

/// A fold at the top of a store's value has become one of its loops.
Value innermost_fold(const Store& store) {
  return store.folded.empty() ? store.value : fold(store.combine, store.folded.back(), store.value);
}

class Splitter {
 public:
  Splitter(Tables& tables, bool is_forced, Alternatives& alternatives)
      : tables_(tables), is_forced_(is_forced), alternatives_(alternatives) {}

  /// Makes the tables for the sums in `nest`, and then has it read them.
  Nest operator()(Nest nest) {
    Values roots = nest.roots();
    for (const Store& store : nest.stores) roots.push_back(innermost_fold(store));
    visit(roots, [&](const Value& node) {
      if (const auto sum = as_shifted_sum(node); sum && !replaced_.contains(node))
        split(node, *sum);
    });
    for (Store& store : nest.stores) {
      if (store.folded.empty() || !replaced_.contains(innermost_fold(store))) continue;
      store.value = innermost_fold(store);
      store.folded.pop_back();
    }
    if (replaced_.empty()) return nest;
    return map_values(nest, replacing(replaced_));
  }

 private:
  void split(const Value& whole, const ShiftedSum& sum) {
    const Value& variable = whole[0];
    if (typical(extent_of(variable)) < (is_forced_ ? 3 : kShortRow)) return;
    auto [run, step, exists, length, in_run] =
        cut_into_runs(variable, is_forced_ ? 2 : kRun, whole.variables());
    if (!run.is(Kind::kIndex)) return;

    const Value lowest = constant(-std::numeric_limits<double>::infinity());
    const Value exponent = select(exists, in_run(sum.exponent), lowest);
    const Value own_top = fold(Combine::kMax, step, exponent).labelled("run_top");
    // A run whose terms are all masked must add up to 0.
    const Value shift = only_if(!equal(own_top, lowest), own_top);
    const Value own_sum = fold(Combine::kAdd, step, exponential(exponent - shift));
    if (!own_top.depends_on(run) || !own_top.is(Kind::kFold) || !tables_.can_take(own_sum)) return;
    if (typical(extent_of(variable)) < kLongRow && !alternatives_.takes(Alternative::kFoldByRuns))
      return;

    const Value tops = tables_.read(own_top);
    const Value sums = tables_.read(own_sum.labelled("run_sum"));
    const Value top = fold(Combine::kMax, run, tops).labelled(sum.top->label);
    replaced_.emplace(sum.top, top);
    const Value total = fold(Combine::kAdd, run, sums * exponential(tops - top));
    replaced_.emplace(whole,
                      only_if(replacing(replaced_)(sum.counts), total).labelled(whole->label));
  }

  Tables& tables_;
  bool is_forced_;
  Alternatives& alternatives_;
  std::unordered_map<Value, Value> replaced_;
};

}  // namespace

Program split_softmaxes(Program program, bool is_forced, Alternatives& alternatives) {
  if (!program.seeds.empty()) return program;
  Tables tables(program.scratch, "the result of each run of a long row, which is then read once",
                [&](const Nest& nest) { program.nests.push_back(nest); });
  Splitter split(tables, is_forced, alternatives);
  for (Nest& nest : std::exchange(program.nests, {})) {
    Nest rewritten = nest.has_fixed_loops() ? std::move(nest) : split(std::move(nest));
    program.nests.push_back(std::move(rewritten));
  }
  return program;
}

}  // namespace og
