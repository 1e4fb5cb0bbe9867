#include "jit/passes/pin_rounding.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "jit/program/exact.h"
#include "jit/program/tables.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A derivative is another program, so a short fold is pinned even if this one computes it once.
/// Folds over one variable of one nest share a placement, and so an order.
bool needs_pinning(const Occurrences& occurrences) {
  const Occurrence& first = occurrences.front();
  return is_short(first.fold) || std::ranges::any_of(occurrences, [&](const Occurrence& other) {
           return other.nest != first.nest || other.fold[0] != first.fold[0];
         });
}

/// Applies `pin` to each of the chosen folds, over its rewritten operands.
class Pinning {
 public:
  Pinning(ValueSet chosen, std::function<Value(const Value& fold, Values operands)> pin)
      : chosen_(std::move(chosen)), pin_(std::move(pin)) {}

  Nest operator()(Nest nest) {
    for (Store& store : nest.stores) {
      if (store.accumulates || !holds_a_chosen_loop(store)) continue;
      store.value = store.total();
      store.folded.clear();
      store.combine = Combine::kAdd;
    }
    return map_values(std::move(nest), [&](const Value& value) { return rewrite(value); });
  }

 private:
  [[nodiscard]] bool holds_a_chosen_loop(const Store& store) const {
    Value part = store.value;
    return std::any_of(store.folded.rbegin(), store.folded.rend(), [&](const Value& loop) {
      part = fold(store.combine, loop, part);
      return chosen_.contains(part);
    });
  }

  Value rewrite(const Value& value) {
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    Values operands;
    for (const Value& operand : value->operands) operands.push_back(rewrite(operand));
    const Value result = chosen_.contains(value) ? pin_(value, std::move(operands))
                                                 : rebuild(value, std::move(operands));
    return done_.emplace(value, result.labelled(value->label)).first->second;
  }

  ValueSet chosen_;
  std::function<Value(const Value&, Values)> pin_;
  std::unordered_map<Value, Value> done_;
};

ValueSet folds_of(const Exactness& exactness,
                  const std::function<bool(const Occurrences&)>& wanted) {
  ValueSet folds;
  for (const Occurrences& occurrences : exactness.folds) {
    if (!wanted(occurrences)) continue;
    for (const Occurrence& occurrence : occurrences) folds.insert(occurrence.fold);
  }
  return folds;
}

void store_long_folds(Program& program) {
  Tables tables(program.scratch, "a sum that is compared or rounded, and so must have one value",
                [&](const Nest& nest) { program.nests.push_back(nest); });
  const auto fits_one_table = [&](const Occurrences& occurrences) {
    const Value& first = occurrences.front().fold;
    return needs_pinning(occurrences) && !is_short(first) &&
           std::ranges::all_of(occurrences, [&](const Occurrence& other) {
             return !program.nests[other.nest].recurrence && tables.can_take(other.fold) &&
                    share_a_table(first, other.fold);
           });
  };
  Pinning store(folds_of(find_exactness(program), fits_one_table),
                [&](const Value& original, Values operands) {
                  const Value sum = rebuild(original, std::move(operands));
                  return tables.holds(sum) || tables.can_take(sum) ? tables.read(sum) : sum;
                });
  for (Nest& nest : std::exchange(program.nests, {})) {
    Nest rewritten = nest.recurrence ? std::move(nest) : store(std::move(nest));
    program.nests.push_back(std::move(rewritten));
  }
}

}  // namespace

Program pin_rounding(Program program) {
  store_long_folds(program);
  const Exactness exactness = find_exactness(program);
  program.scalar_libm = exactness.calls_libm;
  Pinning put_in_order(
      folds_of(exactness, needs_pinning), [](const Value& original, Values operands) {
        return fold(is_sum(original) ? Combine::kAddInOrder : Combine::kMultiplyInOrder,
                    operands[0], operands[1]);
      });
  for (Nest& nest : program.nests) nest = put_in_order(std::move(nest));
  return program;
}

}  // namespace og
