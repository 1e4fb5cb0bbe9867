#include "jit/optimize/define.h"

#include <algorithm>

#include "jit/optimize/algebra.h"
#include "jit/optimize/estimate.h"
#include "jit/optimize/fold.h"
#include "jit/optimize/linear.h"
#include "jit/optimize/simplify.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// How many times the work of scattering a gather may take, for needing no atomics or clearing.
constexpr double kGatherAllowance = 4;

Values variables_for(const Values& shape, const std::vector<Contribution>& contributions) {
  Values at;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::string label = concat("i", axis);
    for (const Contribution& contribution : contributions) {
      for (const Linear::Term& term : Linear(contribution.indices[axis]).terms) {
        if (term.value.is(Kind::kIndex)) label = term.value->label;
      }
    }
    Values taken = at;
    std::erase(taken, int_value(0));
    at.push_back(int_constant(shape[axis]) == 1 ? int_value(0)
                                                : first_free_variable(shape[axis], taken, label));
  }
  return at;
}

/// Whether the elements fill one range of addresses, which a clear can then zero.
bool is_dense(const Buffer& buffer) {
  Value filled = int_value(1);
  std::vector<bool> placed(buffer.shape.size());
  for (std::size_t round = 0; round < placed.size(); ++round) {
    for (std::size_t axis = 0; axis < placed.size(); ++axis) {
      if (placed[axis]) continue;
      placed[axis] = buffer.strides[axis] == filled || int_constant(buffer.shape[axis]) == 1;
      if (placed[axis]) filled = filled * buffer.shape[axis];
    }
  }
  return std::count(placed.begin(), placed.end(), false) == 0;
}

/// Whether every contribution of the group has the same bare loop as its index `axis`.
bool owns(const std::vector<Contribution>& group, std::size_t axis) {
  const Value& index = group[0].indices[axis];
  return contains(group[0].loops, index) && !is_dynamic(index) &&
         std::all_of(group.begin(), group.end(),
                     [&](const Contribution& other) { return other.indices[axis] == index; });
}

/// The contributions that stand in the same loops, such as the taps of one sample.
std::vector<std::vector<Contribution>> group_by_loops(const std::vector<Contribution>& all) {
  std::vector<std::vector<Contribution>> groups;
  for (const Contribution& contribution : all) {
    const auto same = std::find_if(groups.begin(), groups.end(), [&](const auto& group) {
      return group[0].loops == contribution.loops;
    });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(contribution);
  }
  // The largest decides the layout.
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return typical_count(a[0].loops) > typical_count(b[0].loops);
  });
  return groups;
}

Nest scatter(const BufferRef& buffer, const std::vector<Contribution>& group) {
  Store shared{.buffer = buffer, .value = group[0].value, .accumulates = true};
  shared.combine = addition_of(shared.value->type);
  for (std::size_t axis = 0; axis < buffer->shape.size(); ++axis) {
    const Value& index = group[0].indices[axis];
    if (owns(group, axis) && !contains(shared.owned, index)) shared.owned.push_back(index);
  }
  Values placing;  // What decides where and whether a value goes.
  for (const Contribution& contribution : group) {
    placing.insert(placing.end(), contribution.indices.begin(), contribution.indices.end());
    placing.push_back(contribution.guard);
  }
  for (const Value& loop : group[0].loops) {
    if (is_dynamic(loop)) placing.push_back(loop);
  }
  Substitution::Bindings renumbered;
  Values taken;
  for (const Value& loop : group[0].loops) {
    const bool places = std::any_of(placing.begin(), placing.end(),
                                    [&](const Value& value) { return value.depends_on(loop); });
    if (!contains(shared.owned, loop)) (places ? shared.scattered : shared.folded).push_back(loop);
    if (is_dynamic(loop)) continue;
    taken.push_back(first_free_variable(extent_of(loop), taken, loop->label));
    renumbered.emplace_back(loop, taken.back());
  }

  Nest nest;
  for (const Contribution& contribution : group) {
    Store& store = nest.stores.emplace_back(shared);
    store.indices = contribution.indices;
    store.value = after(contribution.value, contribution.check);
    store.guard = contribution.guard;
  }
  return map_values(std::move(nest), Substitution(renumbered));
}

/// An owned axis that is worth making the innermost of a scratch copy: the lanes of a warp then
/// add to consecutive addresses, 16 bytes at a time, which is several times faster.
std::optional<std::size_t> axis_that_widens(const Buffer& buffer,
                                            const std::vector<Contribution>& group) {
  const double additions = typical_count(group[0].loops) * static_cast<double>(group.size());
  if (additions < 2 * typical(product_of(buffer.shape))) return std::nullopt;
  std::optional<std::size_t> best;
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    if (!owns(group, axis) || typical(buffer.shape[axis]) < 8) continue;
    if (int_constant(buffer.strides[axis]) == 1) return std::nullopt;
    best = axis;
  }
  return best;
}

}  // namespace

Formula define(Type type, const Values& shape, const std::vector<Contribution>& contributions,
               Gathering gathering) {
  Formula formula{variables_for(shape, contributions), zero_of(type), {}};
  const double elements = typical(product_of(shape));
  double scattering = elements;
  for (const Contribution& contribution : contributions) {
    scattering += typical_count(contribution.loops);
  }
  for (const Contribution& contribution : contributions) {
    const Gathered gathered = gather(contribution, formula.at);
    const bool cheap =
        is_true(contribution.check) && gathered.terms * elements <= kGatherAllowance * scattering;
    if (cheap || gathering == Gathering::kEverything) {
      formula.gathered = add_terms(formula.gathered, gathered.sum);
    } else {
      formula.scattered.push_back(contribution);
    }
  }
  return formula;
}

void write_out(Program& program, const BufferRef& buffer, const Formula& formula,
               const Target& target) {
  if (int_constant(product_of(buffer->shape)) == 0) return;
  if (formula.scattered.empty()) {
    program.nests.push_back({{covering_store(buffer, formula.at, formula.gathered)}});
    return;
  }
  const Type type = type_of(buffer->dtype);
  const auto groups = group_by_loops(formula.scattered);
  const bool may_widen =
      target.is_cuda() && program.scratch.has_room(type, typical(product_of(buffer->shape)));
  const auto innermost = may_widen ? axis_that_widens(*buffer, groups[0]) : std::nullopt;
  const bool in_place =
      !innermost && buffer->dtype == program.scratch.format_of(type) && is_dense(*buffer);
  const BufferRef sums =
      in_place ? buffer
               : program.scratch.allocate(buffer->name + "_sums", type, buffer->shape, innermost);

  if (is_zero(formula.gathered)) {
    program.cleared.push_back(sums);
  } else {
    program.nests.push_back({{covering_store(sums, formula.at, formula.gathered)}});
  }
  for (const auto& group : groups) program.nests.push_back(scatter(sums, group));
  if (!in_place) {
    program.nests.push_back({{covering_store(buffer, formula.at, element(sums, formula.at))}});
  }
}

Store covering_store(const BufferRef& buffer, const Values& at, Value value) {
  Store store{.buffer = buffer, .indices = at, .value = std::move(value), .owned = at};
  std::erase(store.owned, int_value(0));
  // A fold that ignores an owned variable would be repeated for each of its values.
  const auto is_own_loop = [&](const Value& folded) {
    return folded.is(Kind::kFold) && !is_dynamic(folded[0]) &&
           !partial_of(folded->combine, folded->operands).position &&
           (store.folded.empty() || folded->combine == store.combine) &&
           folded.variables().size() == store.loops().size();
  };
  while (is_own_loop(store.value)) {
    store.combine = store.value->combine;
    store.folded.push_back(store.value[0]);
    store.value = Value(store.value[1]);
  }
  return store;
}

}  // namespace og
