#include "jit/specialise/accumulator.h"

#include <algorithm>
#include <unordered_map>

#include "jit/specialise/recomputing.h"
#include "jit/specialise/recorder.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// An accumulator this small is cheaper to keep in registers, whatever its indices.
constexpr double kRegisterArray = 8;
/// Even a small array is stored if its costly elements are each looked up more often than this.
constexpr double kManyReads = 8;

/// Each read at a computed index copies the formula, so along a chain of arrays those that are this
/// long would multiply, however few their elements.
constexpr int kLongFormula = 500;

constexpr const char* kCostlyArray =
    "an array whose elements cost too much to compute at each read";

double operations_in(const Formula& formula) {
  return operations_along(formula.gathered, formula.at);
}

/// The loops around the accumulator for which it differs.
Values instance_loops(const Accumulator& accumulator) {
  Values loops;
  for (const Value& loop : accumulator.loops_outside) {
    const auto uses = [&](const Value& value) { return value.depends_on(loop); };
    const auto differs = [&](const Contribution& part) {
      return uses(part.value) || uses(part.guard) || uses(part.check) ||
             std::any_of(part.indices.begin(), part.indices.end(), uses) ||
             std::any_of(part.loops.begin(), part.loops.end(), uses);
    };
    if (std::any_of(accumulator.contributions.begin(), accumulator.contributions.end(), differs)) {
      loops.push_back(loop);
    }
  }
  return loops;
}

/// Writes it to scratch and gives the formula that reads it there, unless scratch cannot hold it.
std::optional<Formula> stored(const Accumulator& accumulator, const Values& at, Gathering gathering,
                              std::string purpose, Spills& spills) {
  const Value size = product_of(accumulator.shape);
  Values instances = instance_loops(accumulator);
  const bool is_in_recurrence = spills.recorder.must_hold(accumulator);
  if (is_in_recurrence) {
    const Values around = spills.recorder.loops_around(accumulator);
    std::erase_if(instances, [&](const Value& loop) { return contains(around, loop); });
  }
  if (!size.is_static() || size->bounds.low < 1 || std::ranges::any_of(instances, is_dynamic) ||
      !spills.formulas.scratch.has_room(accumulator.type,
                                        typical_count(instances) * typical(size))) {
    return {};
  }
  const Values shape = joined(extents_of(instances), accumulator.shape);
  std::vector<Contribution> contributions = accumulator.contributions;
  for (Contribution& contribution : contributions) {
    contribution.loops = joined(instances, contribution.loops);
    contribution.indices = joined(instances, contribution.indices);
  }
  if (is_in_recurrence) {
    return Formula{
        at, spills.recorder.hold(accumulator, shape, contributions, joined(instances, at)), {}};
  }
  const BufferRef buffer = spills.formulas.scratch.allocate(
      {.name = accumulator.name, .purpose = std::move(purpose)}, accumulator.type, shape);
  Formula formula = define(accumulator.type, shape, contributions, gathering);
  if (accumulator.type == Type::kReal && !formula.scattered.empty()) {
    spills.formulas.scratch.reserve(spills.bytes_for_scattering * typical(product_of(shape)));
  }
  spills.formulas.tensors.emplace_back(Formulas::Tensor{buffer, std::move(formula)});
  return Formula{at, element(buffer, joined(instances, at)), {}};
}

/// Whether all that is not in its parts is a first or a last value, which is not worth a tensor
/// as long as the scan.
bool is_trajectory(const Accumulator& accumulator) {
  return !accumulator.parts.empty() &&
         std::ranges::none_of(accumulator.contributions, [](const Contribution& each) {
           return !each.indices.empty() && each.indices[0].depends_on_any(each.loops);
         });
}

bool is_left_to_tiles(const Accumulator& accumulator, Spills& spills) {
  Alternatives& alternatives = spills.terms.alternatives;
  return alternatives.has_taken(Alternative::kTileContractions) &&
         typical(product_of(accumulator.shape)) * typical_count(instance_loops(accumulator)) >
             spills.largest_tensor &&
         alternatives.takes(Alternative::kRecomputeArrays);
}

Formula define_accumulator(const Accumulator& accumulator, Spills& spills) {
  const auto in_place = [&](Gathering gathering) {
    return define(accumulator.type, accumulator.shape, accumulator.contributions, gathering);
  };
  const Value size = product_of(accumulator.shape);
  if (!size.is_static() || size->bounds.low < 1 || typical(size) <= kRegisterArray ||
      is_trajectory(accumulator)) {
    return in_place(Gathering::kEverything);
  }
  Formula formula = in_place(Gathering::kWhereCheap);
  const bool costly = typical(size) > kUnrolledArray && operations_in(formula) > kCostlyElement;
  if (formula.scattered.empty() && (!costly || is_left_to_tiles(accumulator, spills)))
    return formula;

  const char* purpose = formula.scattered.empty() ? kCostlyArray
                        : is_key(accumulator.type)
                            ? "extremes at computed indices, as ints that keep their order"
                            : "an accumulator that is added to at computed indices";
  auto kept = stored(accumulator, formula.at, Gathering::kWhereCheap, purpose, spills);
  return kept ? *std::move(kept) : in_place(Gathering::kEverything);
}

/// How many times one instance of the accumulator is read at `indices`.
double count_reads(const Accumulator& accumulator, const Values& indices) {
  Values readers;
  for (const Value& index : indices) {
    for (const Value& loop : index.variables()) {
      if (!contains(readers, loop) && !contains(accumulator.loops_outside, loop))
        readers.push_back(loop);
    }
  }
  return typical_count(readers);
}

/// Whether a read would compute costly elements many times each. At an index such as `label[i]` or
/// `i + k` the formula is another value for each point, so no later pass can share it.
bool is_costly_lookup(const Accumulator& accumulator, const Values& indices) {
  const double elements = typical(product_of(accumulator.shape));
  const double times = count_reads(accumulator, indices) / elements;
  if (times <= 1) return false;
  const double operations = operations_in(*accumulator.formula);
  return elements > kUnrolledArray ? is_worth_storing(operations, times)
                                   : times > kManyReads && operations > kCostlyElement;
}

bool copies_a_long_formula(const Formula& formula, const Values& indices) {
  if (std::ranges::all_of(indices, &Value::is_static)) return false;
  int copied = 0;
  descend({formula.gathered}, [&](const Value& node) {
    if (copied > kLongFormula || !node.depends_on_any(formula.at)) return false;
    ++copied;
    return true;
  });
  return copied > kLongFormula;
}

/// A formula that goes through all the writes, if this read would take less time with it than
/// clearing a table does: a few tokens that look for each other in a long cache.
std::optional<Formula> for_a_few_reads(const Accumulator& accumulator, const Values& indices) {
  const double elements = typical(product_of(accumulator.shape));
  const double reads = count_reads(accumulator, indices);
  const auto has_unknown_length = [](const Contribution& write) {
    return std::ranges::any_of(write.loops, is_dynamic);
  };
  if (!is_key(accumulator.type) || elements < kManyReads * reads * reads ||
      std::ranges::any_of(accumulator.contributions, has_unknown_length)) {
    return std::nullopt;
  }
  Formula formula = define(accumulator.type, accumulator.shape, accumulator.contributions,
                           Gathering::kEverything);
  return operations_in(formula) * reads < elements ? std::optional(formula) : std::nullopt;
}

Value element_of(const Accumulator& accumulator, const Formula& formula, const Values& indices) {
  Substitution::Bindings at;
  Value inside = constant(true);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (formula.at[axis].is(Kind::kIndex)) at.emplace_back(formula.at[axis], indices[axis]);
    inside = inside & within(indices[axis], accumulator.shape[axis]);
  }
  return only_if(inside, Substitution(at, inside)(formula.gathered)).labelled(accumulator.name);
}

Value read_formula(Accumulator& accumulator, const Values& indices, Spills& spills) {
  if (!accumulator.formula) {
    if (const auto search = for_a_few_reads(accumulator, indices))
      return element_of(accumulator, *search, indices);
    accumulator.contributions = writes_to_gather(accumulator, spills);
    accumulator.formula = define_accumulator(accumulator, spills);
  }
  if (!is_trajectory(accumulator) && (is_costly_lookup(accumulator, indices) ||
                                      copies_a_long_formula(*accumulator.formula, indices))) {
    const Values& at = accumulator.formula->at;
    if (auto kept = stored(accumulator, at, Gathering::kEverything, kCostlyArray, spills)) {
      accumulator.formula = std::move(kept);
    }
  }
  return element_of(accumulator, *accumulator.formula, indices);
}

}  // namespace

std::vector<Contribution> writes_to_gather(const Accumulator& accumulator, Spills& spills) {
  if (spills.recorder.in_sweep() || spills.recorder.pins > 0 || !accumulator.parts.empty())
    return accumulator.contributions;
  return with_repeated_terms_stored(accumulator.contributions, accumulator.name, spills.terms);
}

Value read_accumulator(Accumulator& accumulator, const Values& indices, Spills& spills) {
  if (accumulator.parts.empty()) return read_formula(accumulator, indices, spills);
  const Value parts = spills.recorder.read(accumulator, indices);
  const Value rest = read_formula(accumulator, indices, spills);
  return accumulator.type == Type::kBool ? parts | rest : parts + rest;
}

}  // namespace og
