#include "jit/ordered/first_slices.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

struct Slice {
  Value time;
  BufferRef elements;
};

Values without_time(const Values& all) { return {all.begin() + 1, all.end()}; }

/// Sends each of the first values to a local of its own.
std::vector<Slice> move_first_values(const BufferRef& state, Sweep& sweep, Scratch& scratch) {
  std::vector<Slice> slices;
  std::erase(sweep.sums, state);
  for (Store& store : sweep.first_values) {
    if (store.buffer != state) continue;
    store.buffer = new_local_like(scratch, *state, without_time(state->shape));
    slices.push_back({store.indices[0], store.buffer});
    store.indices = without_time(store.indices);
    sweep.sums.push_back(store.buffer);
  }
  return slices;
}

Value element_of(const std::vector<Slice>& slices, Type type, const Values& indices) {
  Value sum = zero_of(type);
  for (const auto& [time, elements] : slices) {
    const Value term = only_if(equal(indices[0], time), element(elements, without_time(indices)));
    sum = type == Type::kBool ? sum | term : sum + term;
  }
  return sum;
}

}  // namespace

void keep_only_first_slices(Body& body, Scratch& scratch) {
  std::vector<std::pair<BufferRef, std::vector<Slice>>> states;
  visit_work<Sweep>(body, [&](Sweep& sweep) {
    for (const BufferRef& sum : std::vector(sweep.sums)) {
      if (sum->is_local() && !product_of(sum->shape).is_static() &&
          writes_of(sum, sweep.body).empty())
        states.emplace_back(sum, move_first_values(sum, sweep, scratch));
    }
  });
  for (const auto& [state, slices] : states) {
    body = replace_reads(std::move(body), state,
                         std::bind_front(element_of, slices, type_of(state->dtype)));
  }
}

}  // namespace og
