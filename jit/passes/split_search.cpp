#include "jit/passes/split_search.h"

#include "jit/program/tables.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::int64_t kRun = 32;
/// With fewer runs, the second search costs what the first one saves.
constexpr double kFewestRuns = 4;
/// Below this many terms for each element that the nest moves, memory is the limit anyway.
constexpr double kTermsPerElement = 16;

bool is_worth_splitting(const Value& node, double elements) {
  // A filtered term has another position: a run of those must lose to a run of infinities.
  if (!node.is(Kind::kFold) || partial_of(node->combine, node->operands).position != node[0]) {
    return false;
  }
  const Value& extent = extent_of(node[0]);
  return extent.is_static() && extent->bounds.low >= kRun &&
         typical(extent) >= kFewestRuns * kRun &&
         typical_count(node[1].variables()) >= kTermsPerElement * elements;
}

Value in_two_steps(const Value& search, Tables& tables) {
  const Value& variable = search[0];
  const Value& extent = extent_of(variable);
  const Value length = int_value(kRun);
  Values taken = search.variables();
  const Value run = first_free_variable(ceil_divide(extent, kRun), taken, variable->label + "_run");
  taken.push_back(run);
  const Value step = first_free_variable(length, taken, variable->label);

  // The last run steps back to fit. Where it overlaps the one before, that one wins the tie.
  const auto start_of = [&](const Value& number) {
    return minimum(number * length, extent - length);
  };
  const auto term_from = [&](const Value& start) {
    return Substitution({{variable, start + step}})(search[1]);
  };
  const Combine how = search->combine;
  const Value best_in_run = fold(how, step, {term_from(start_of(run)), step}).value;
  const Value best_run = fold(how, run, {best_in_run, run}).result().labelled("best_run");
  if (!tables.holds(best_run) && !tables.can_take(best_run)) return search;
  // In one kernel the two searches would share a placement, which can suit only one.
  const Value start = start_of(tables.read(best_run));
  return start + minimum(fold(how, step, {term_from(start), step}).result(), length - int_value(1));
}

}  // namespace

Program split_searches(Program program) {
  Tables tables(program.scratch, "the run of terms in which each long search ends",
                [&](const Nest& nest) { program.nests.push_back(nest); });
  for (const Nest& nest : std::exchange(program.nests, {})) {
    if (nest.has_fixed_loops()) {
      program.nests.push_back(nest);
      continue;
    }
    const double elements = nest.elements_moved();
    const auto split = rewriter([&](const Value& node) {
      return is_worth_splitting(node, elements) ? in_two_steps(node, tables) : node;
    });
    Nest rewritten = map_values(nest, split);
    program.nests.push_back(std::move(rewritten));
  }
  return program;
}

}  // namespace og
