#include "jit/passes/split_softmax.h"

#include <limits>
#include <unordered_map>

#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A shorter row stays in a team's registers, or in a cache.
constexpr double kLongRow = 32768;
constexpr std::int64_t kRun = 4096;
/// Of a run, in elements, so that each starts on a whole vector.
constexpr std::int64_t kAlignment = 8;

/// One that divides the row if there is a fair one, since that needs no test for the end.
std::int64_t run_length(const Value& extent) {
  for (std::int64_t length = 2 * kRun; length >= kRun / 2; length -= kAlignment) {
    if (is_multiple_of(extent, length)) return length;
  }
  return kRun;
}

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
  Splitter(Tables& tables, bool is_forced) : tables_(tables), is_forced_(is_forced) {}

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
    std::unordered_map<Value, Value> done;
    return map_values(nest, [&](const Value& root) { return replace(root, done); });
  }

 private:
  void split(const Value& whole, const ShiftedSum& sum) {
    const Value& variable = whole[0];
    const Value& extent = extent_of(variable);
    if (typical(extent) < (is_forced_ ? 3 : kLongRow)) return;
    const std::int64_t length = is_forced_ ? 2 : run_length(extent);
    Values taken = whole.variables();
    const Value run =
        first_free_variable(ceil_divide(extent, length), taken, variable->label + "_run");
    taken.push_back(run);
    const Value step = first_free_variable(int_value(length), taken, variable->label);
    const Value position = run * int_value(length) + step;
    const Value exists = is_multiple_of(extent, length) ? constant(true) : less(position, extent);

    const Value lowest = constant(-std::numeric_limits<double>::infinity());
    const Value exponent =
        select(exists, Substitution({{variable, position}}, exists)(sum.exponent), lowest);
    const Value own_top = fold(Combine::kMax, step, exponent).labelled("run_top");
    // A run whose terms are all masked must add up to 0.
    const Value shift = only_if(!equal(own_top, lowest), own_top);
    const Value own_sum = fold(Combine::kAdd, step, exponential(exponent - shift));
    if (!own_top.depends_on(run) || !own_top.is(Kind::kFold) || !tables_.can_take(own_sum)) return;

    const Value tops = tables_.read(own_top);
    const Value sums = tables_.read(own_sum.labelled("run_sum"));
    const Value top = fold(Combine::kMax, run, tops).labelled(sum.top->label);
    replaced_.emplace(sum.top, top);
    std::unordered_map<Value, Value> done;
    const Value total = fold(Combine::kAdd, run, sums * exponential(tops - top));
    replaced_.emplace(whole, only_if(replace(sum.counts, done), total).labelled(whole->label));
  }

  /// From the root down, since what is replaced holds what is replaced.
  Value replace(const Value& value, std::unordered_map<Value, Value>& done) const {
    if (value->operands.empty()) return value;
    if (const auto found = replaced_.find(value); found != replaced_.end()) return found->second;
    if (const auto found = done.find(value); found != done.end()) return found->second;
    Values operands;
    for (const Value& operand : value->operands) operands.push_back(replace(operand, done));
    const Value result = operands == value->operands
                             ? value
                             : rebuild(value, std::move(operands)).labelled(value->label);
    return done.emplace(value, result).first->second;
  }

  Tables& tables_;
  bool is_forced_;
  std::unordered_map<Value, Value> replaced_;
};

}  // namespace

Program split_softmaxes(Program program, bool is_forced) {
  if (!program.seeds.empty()) return program;
  Tables tables(program.scratch, "the result of each run of a long row, which is then read once",
                [&](const Nest& nest) { program.nests.push_back(nest); });
  Splitter split(tables, is_forced);
  for (Nest& nest : std::exchange(program.nests, {})) {
    Nest rewritten = nest.recurrence ? std::move(nest) : split(std::move(nest));
    program.nests.push_back(std::move(rewritten));
  }
  return program;
}

}  // namespace og
