#include "jit/ragged/balance_segments.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "jit/ragged/chunked_fold.h"
#include "jit/ragged/segment_map.h"
#include "jit/ragged/winner.h"
#include "jit/specialise/define.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A fold of no more terms is cheaper to repeat than to store.
constexpr double kShortFold = 8;

Values roots_of(const Contribution& part) {
  return joined(joined(part.loops, part.indices), {part.value, part.guard, part.check});
}

Values roots_of(const Formula& formula) {
  Values roots{formula.gathered};
  for (const Contribution& part : formula.scattered)
    roots = joined(std::move(roots), roots_of(part));
  return roots;
}

template <class Change>
Contribution map_values(Contribution part, Change&& change) {
  for (Values* values : {&part.loops, &part.indices})
    std::ranges::transform(*values, values->begin(), std::ref(change));
  for (Value* value : {&part.value, &part.guard, &part.check}) *value = change(*value);
  return part;
}

class Balancer {
 public:
  Balancer(Formulas& formulas, const SegmentPolicy& policy)
      : formulas_(formulas), policy_(policy), tables_(formulas) {}

  /// Every formula comes here before any is balanced, so that all read the tables that one needs.
  void prepare(const BufferRef& buffer, Formula& formula) {
    for (Contribution& part : formula.scattered) {
      const std::optional<Contribution> looped = over_its_segment(part, formulas_.offsets);
      if (looped && segments_of(buffer, *looped)) part = *looped;
    }
    plan(buffer, formula);
  }

  Formula balanced(const BufferRef& buffer, Formula formula) {
    formula.gathered = rewrite(formula.gathered);
    for (const Contribution& original : std::exchange(formula.scattered, {})) {
      const Contribution part =
          map_values(original, [&](const Value& value) { return rewrite(value); });
      const std::optional<Segments> segments = segments_of(buffer, part);
      if (segments && has_room(Type::kInt, positions_of(*segments))) {
        write_by_position(*buffer, part, *segments, formula);
      } else {
        formula.scattered.push_back(part);
      }
    }
    return formula;
  }

 private:
  [[nodiscard]] std::optional<Segments> segments_of(
      const Value& loop, const std::vector<TensorAccess>& accesses) const {
    std::optional<Segments> segments = find_segments(loop, accesses, formulas_.offsets);
    const bool pays = segments && segments->limit->bounds.low >= 1 &&
                      typical(segments->limit) >= policy_.shortest_axis &&
                      segments->length->bounds.high > policy_.chunk;
    return pays ? segments : std::nullopt;
  }

  [[nodiscard]] std::optional<Segments> segments_of(const Value& folded) const {
    if (!folded.is(Kind::kFold) || !is_dynamic(folded[0]) ||
        std::ranges::any_of(folded.variables(), is_dynamic))
      return {};
    return segments_of(folded[0], reads_in({folded[1]}));
  }

  [[nodiscard]] std::optional<Segments> segments_of(const BufferRef& buffer,
                                                    const Contribution& part) const {
    const auto loop = std::ranges::find_if(part.loops, is_dynamic);
    if (loop == part.loops.end()) return {};
    std::vector<TensorAccess> accesses = reads_in(roots_of(part));
    accesses.insert(accesses.begin(), {buffer, part.indices});
    return segments_of(*loop, accesses);
  }

  static double positions_of(const Segments& segments) {
    return typical_count(segments.rows) * typical(segments.limit);
  }

  /// Once a table has not fitted, the rest stays as it is: a fold that was to be stored would be
  /// repeated at every position.
  bool has_room(Type type, double elements) {
    return has_room_ = has_room_ && tables_.has_room(type, elements);
  }

  void plan(const BufferRef& buffer, const Formula& formula) {
    for (const Contribution& part : formula.scattered) {
      if (const auto segments = segments_of(buffer, part))
        plan_tables(roots_of(part), *segments, false);
    }
    visit(roots_of(formula), [&](const Value& node) {
      if (const auto segments = segments_of(node))
        plan_tables(node->operands, *segments, segments->is_declared);
    });
  }

  /// Picks the folds among `roots` that stay the same along a segment. With `by_position`, also
  /// those that change along it: threads can share such a fold only outside the loop that data
  /// bounds.
  void plan_tables(const Values& roots, const Segments& segments, bool by_position) {
    std::unordered_set<Value> seen;
    const auto walk = [&](const auto& self, const Value& value, bool takes_positions) -> void {
      if (!value.depends_on_data() || !seen.insert(value).second) return;
      if (value.is(Kind::kFold)) {
        Values outer = value.variables();
        const bool moves = std::erase(outer, segments.loop) > 0;
        const bool is_long = typical(extent_of(value[0])) > kShortFold;
        if (std::ranges::none_of(outer, is_dynamic)) {
          if (!moves && (is_dynamic(value[0]) || (is_long && value.depends_on(segments.number))))
            per_segment_.insert(key_of_table(value));
          if (is_per_segment(value)) return;
          if (moves && is_long && std::exchange(takes_positions, false))
            per_position_.insert(value);
        }
      }
      for (const Value& operand : value->operands) self(self, operand, takes_positions);
    };
    for (const Value& root : roots) walk(walk, root, by_position);
  }

  [[nodiscard]] bool is_per_segment(const Value& value) const {
    return value.is(Kind::kFold) && std::ranges::none_of(value.variables(), is_dynamic) &&
           per_segment_.contains(key_of_table(value));
  }

  Value rewrite(const Value& value) {
    if (!value.depends_on_data()) return value;
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    Values operands;
    for (const Value& operand : value->operands) operands.push_back(rewrite(operand));
    const Value plain = rebuild(value, std::move(operands));
    Value result = plain;
    if (const auto segments = segments_of(plain);
        segments && has_room(plain->type, elements_of_chunks(plain, *segments, policy_.chunk))) {
      result = fold_in_chunks(plain, *segments, policy_.chunk, tables_);
    }
    if (per_position_.contains(value)) result = stored_by_position(result);
    if (is_per_segment(value) && has_room(plain->type, typical_count(result.variables()))) {
      const Values axes = axes_for(result);
      result = tables_
                   .add({.name = name_for(value),
                         .purpose = "a reduction that each position of a segment needs"},
                        axes, result)
                   .at(axes);
    }
    return done_.emplace(value, result.labelled(value->label)).first->second;
  }

  Value stored_by_position(const Value& value) {
    Values channels = axes_for(value);
    const auto loop = std::ranges::find_if(channels, is_dynamic);
    const std::optional<Segments> segments =
        loop != channels.end() ? segments_of(*loop, {}) : std::nullopt;
    if (!segments) return value;
    std::erase_if(channels, [&](const Value& axis) {
      return axis == segments->loop || axis == segments->number || contains(segments->rows, axis);
    });
    if (!has_room_ ||
        !tables_.has_room(Type::kInt, positions_of(*segments) * (1 + typical_count(channels))))
      return value;
    const Value position =
        first_free_variable(segments->limit, value.variables(), segments->loop->label);
    auto [is_held, in_place] = SegmentMap(*segments, policy_.chunk, tables_).place_of(position);
    const auto axes_with = [&](const Value& index) {
      return joined(joined(segments->rows, {index}), channels);
    };
    const Scratch::Use use{.name = name_for(value),
                           .purpose = "a reduction at each position of a segment"};
    return tables_.add(use, axes_with(position), in_place(value))
        .at(axes_with(segments->begin + segments->loop));
  }

  void write_by_position(const Buffer& buffer, const Contribution& part, const Segments& segments,
                         Formula& formula) {
    SegmentMap map(segments, policy_.chunk, tables_);
    // A contribution's loops must differ from those that `define` chooses for the tensor.
    const Value position = loop_variable(segments.loop->loop, segments.limit, segments.loop->label);
    auto [is_held, in_place] = map.place_of(position);
    Contribution moved = part;
    std::erase(moved.loops, segments.number);
    const auto at = std::ranges::find(moved.loops, segments.loop) - moved.loops.begin();
    moved = map_values(std::move(moved), in_place);
    moved.loops[at] = position;
    moved.guard = moved.guard & is_held;
    const Formula more =
        define(type_of(buffer.dtype), buffer.shape, {moved}, Gathering::kWhereCheap);
    formula.gathered = add_terms(formula.gathered, more.gathered);
    formula.scattered.insert(formula.scattered.end(), more.scattered.begin(), more.scattered.end());

    if (is_true(map.is_ordered())) return;
    const Value otherwise =
        rebuild(segments.loop, {only_if(!map.is_ordered(), extent_of(segments.loop))});
    formula.scattered.push_back(map_values(part, Substitution({{segments.loop, otherwise}})));
  }

  Formulas& formulas_;
  const SegmentPolicy& policy_;
  TableList tables_;
  bool has_room_ = true;
  std::unordered_set<Digest> per_segment_;
  std::unordered_set<Value> per_position_;
  std::unordered_map<Value, Value> done_;
};

bool has_loop_that_data_bounds(const Formula& formula) {
  bool found = false;
  visit(roots_of(formula),
        [&](const Value& node) { found |= node.is(Kind::kIndex) && node.depends_on_data(); });
  return found;
}

}  // namespace

SegmentPolicy segment_policy(bool has_many_threads, std::optional<std::uint64_t> seed) {
  if (seed && *seed % 4 != 3) return {static_cast<std::int64_t>(2 + *seed % 4), 2};
  return has_many_threads ? SegmentPolicy{128, 256} : SegmentPolicy{512, 4096};
}

Formulas balance_segments(Formulas formulas, const SegmentPolicy& policy) {
  Balancer balancer(formulas, policy);
  for (auto& definition : formulas.tensors) {
    if (auto* tensor = std::get_if<Formulas::Tensor>(&definition))
      balancer.prepare(tensor->buffer, tensor->formula);
  }
  // Outputs wait for the tables of all, and so can share a kernel.
  decltype(formulas.tensors) outputs;
  for (auto& definition : std::exchange(formulas.tensors, {})) {
    auto* tensor = std::get_if<Formulas::Tensor>(&definition);
    const bool is_ragged = tensor != nullptr && has_loop_that_data_bounds(tensor->formula);
    if (is_ragged) tensor->formula = balancer.balanced(tensor->buffer, std::move(tensor->formula));
    const bool waits = is_ragged && tensor->buffer->role == Buffer::Role::kOutput;
    (waits ? outputs : formulas.tensors).push_back(std::move(definition));
  }
  std::ranges::move(outputs, std::back_inserter(formulas.tensors));
  return formulas;
}

}  // namespace og
