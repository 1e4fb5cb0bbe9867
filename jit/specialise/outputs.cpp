#include "jit/specialise/outputs.h"

#include <algorithm>

#include "jit/ir/signature.h"
#include "jit/specialise/define.h"
#include "jit/specialise/gather.h"
#include "jit/specialise/updating.h"
#include "jit/value/interval.h"
#include "jit/value/simplify.h"

namespace og {

void OutputDefiner::add(const BufferRef& buffer, OutputWrites all) {
  if (contains(buffer->shape, int_value(0))) return check_writes_to_empty(*buffer, all.writes);
  const Output& declared = op_.outputs[buffer->number];
  Formula formula = declared.updates ? as_an_update(*buffer, std::move(all))
                                     : as_a_sum(declared.type, buffer->shape, all);
  if (declared.is_index && !declared.updates)
    formula.gathered = formula.gathered + int_value(op_.index_base);
  if (checks_its_values(declared)) formula = with_checked_values(*buffer, std::move(formula));
  formulas_.tensors.emplace_back(Formulas::Tensor{buffer, std::move(formula)});
}

Formula OutputDefiner::as_a_sum(Type type, const Values& shape, const OutputWrites& all) {
  const auto is_over_segments = [](const Contribution& write) {
    return std::ranges::any_of(write.loops, is_dynamic);
  };
  if (all.wait_for_positions && std::ranges::all_of(all.writes, is_over_segments))
    return define(type, shape, all.writes, Gathering::kNothing);
  Formula cheap = define(type, shape, all.writes, Gathering::kWhereCheap);
  if (cheap.scattered.empty()) return cheap;
  Formula bearable = define(type, shape, all.writes, Gathering::kWhereBearable);
  const bool gathers_more = bearable.scattered.size() < cheap.scattered.size() &&
                            alternatives_.takes(Alternative::kGatherMore);
  return gathers_more ? bearable : cheap;
}

Formula OutputDefiner::as_an_update(const Buffer& buffer, OutputWrites all) const {
  const auto output = static_cast<std::size_t>(buffer.number);
  const std::size_t input = model_of(op_, op_.outputs[output]);
  for (Contribution& write : all.writes) {
    if (op_.outputs[output].is_index) write.value = write.value + int_value(op_.index_base);
  }
  return define_update(sizes_.inputs[input], std::move(all.writes), all.replace,
                       std::ranges::count(sizes_.overwrites, Overwrite{output, input}) > 0);
}

Formula OutputDefiner::with_checked_values(const Buffer& buffer, Formula formula) {
  const Interval room = bounds_of(buffer.dtype);
  if (room.is_unbounded()) return formula;
  const auto checked = [&](const Value& value, const Value& counts) {
    const Value fits = (!less(value, int_value(room.low))) & (!less(int_value(room.high), value));
    const int site = checks_.number_of({op_.name, buffer.name, 0, AccessSite::kValue});
    return after(value, check(site, (!counts) | fits, value, int_value(room.high)));
  };
  if (!formula.scattered.empty()) {
    const BufferRef sums = formulas_.scratch.allocate(
        Scratch::use_for(buffer, "_sums", "sums that are checked against a narrow format"),
        Type::kInt, buffer.shape);
    formula.starts_in_place = false;
    formulas_.tensors.emplace_back(Formulas::Tensor{sums, formula});
    formula = {formula.at, element(sums, formula.at), {}};
  }
  formula.gathered = checked(formula.gathered, constant(true));
  for (Contribution& write : formula.replacing) write.value = checked(write.value, write.guard);
  return formula;
}

void OutputDefiner::check_writes_to_empty(const Buffer& output,
                                          const std::vector<Contribution>& contributions) {
  Value checked = constant(false);
  for (const Contribution& contribution : contributions)
    checked = after(checked, any_failure(contribution));
  if (!checked.has_checks()) return;
  const auto use =
      Scratch::use_for(output, "_checked", "the range checks of writes to an empty tensor");
  formulas_.tensors.emplace_back(
      Formulas::Tensor{formulas_.scratch.allocate(use, Type::kBool, {}), {{}, checked, {}}});
}

}  // namespace og
