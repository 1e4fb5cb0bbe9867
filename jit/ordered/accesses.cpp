#include "jit/ordered/accesses.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

std::optional<Value> upper_bound_of(const Value& value) {
  constexpr std::int64_t kLongest = 1 << 20;
  if (value.is_static()) return value;
  if (value.is(Kind::kLinear) && !value->bounds.is_unbounded() &&
      std::ranges::all_of(value->coefficients, [](std::int64_t each) { return each > 0; })) {
    Values bounds;
    for (const Value& term : value->operands) {
      if (const auto bound = upper_bound_of(term)) bounds.push_back(*bound);
    }
    if (bounds.size() == value->operands.size()) return rebuild(value, bounds);
  }
  if (value.is(Prim::kMin) || value.is(Prim::kMax) || value.is(Prim::kSelect)) {
    const auto a = upper_bound_of(value[value->operands.size() - 2]);
    const auto b = upper_bound_of(value->operands.back());
    if (a && b) return value.is(Prim::kMin) ? minimum(*a, *b) : maximum(*a, *b);
    if (value.is(Prim::kMin) && (a || b)) return a ? a : b;
  }
  return value->bounds.high <= kLongest ? std::optional(int_value(value->bounds.high))
                                        : std::nullopt;
}

}  // namespace

std::optional<Value> static_bound(const Value& count) {
  const std::optional<Value> bound = upper_bound_of(count);
  return bound ? std::optional(maximum(*bound, int_value(1))) : std::nullopt;
}

std::vector<Values> reads_of(const BufferRef& buffer, const Values& roots) {
  std::vector<Values> reads;
  visit(roots, [&](const Value& node) {
    if (node->buffer == buffer) reads.push_back(node->operands);
  });
  return reads;
}

std::vector<Values> writes_of(const BufferRef& buffer, const Body& body) {
  std::vector<Values> writes;
  for (const Store& store : stores_in(body)) {
    if (store.buffer == buffer) writes.push_back(store.indices);
  }
  return writes;
}

Body replace_reads(Body body, const BufferRef& buffer,
                   const std::function<Value(const Values&)>& value_at) {
  return map_values(std::move(body), rewriter([&](const Value& node) {
                      return node->buffer == buffer ? value_at(node->operands) : node;
                    }));
}

Body redirect(Body body, const BufferRef& from, const BufferRef& to, const Reindexing& reindex) {
  body = replace_reads(std::move(body), from,
                       [&](const Values& indices) { return element(to, reindex(indices)); });
  const auto move = [&](Store& store) {
    if (store.buffer != from) return;
    store.buffer = to;
    store.indices = reindex(store.indices);
  };
  visit_work<Store>(body, move);
  visit_work<Sweep>(body, [&](Sweep& sweep) {
    std::ranges::for_each(sweep.first_values, move);
    std::ranges::replace(sweep.sums, from, to);
  });
  return body;
}

bool may_overlap(const Values& a, const Values& b) {
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis]->bounds.high < b[axis]->bounds.low || b[axis]->bounds.high < a[axis]->bounds.low)
      return false;
  }
  return true;
}

Value inside(const Values& indices, const Values& shape) {
  Values conditions;
  for (std::size_t axis = 0; axis < indices.size(); ++axis)
    conditions.push_back(within(indices[axis], shape[axis]));
  return all_of(conditions);
}

Body only_where(Body body, const Value& valid) {
  if (is_true(valid)) return body;
  const BufferSet written = buffers_written(body);
  body = map_values(std::move(body), rewriter([&](const Value& node) {
                      if (node.is(Kind::kCheck) && reads_any(node, written))
                        return check(node->site, (!valid) | node[0], node[1], node[2]);
                      const bool may_be_stale =
                          node.is(Kind::kIndex) && reads_any(extent_of(node), written);
                      return may_be_stale ? rebuild(node, {only_if(valid, extent_of(node))}) : node;
                    }));
  visit_work<Store>(body, [&](Store& store) { store.guard = store.guard & valid; });
  return body;
}

Body at_step(Body body, const Value& step, const Value& value, const Value& valid) {
  return only_where(map_values(std::move(body), Substitution({{step, value}}, valid)), valid);
}

Unchecked without_checks(const Value& value) {
  if (!value.has_checks()) return {value, {}};
  Values checks;
  bool folds = false;
  visit({value}, [&](const Value& part) {
    if (part.is(Kind::kCheck)) checks.push_back(part);
    folds |= part.is(Kind::kFold);
  });
  if (folds) return {value, {}};
  return {rewriter([](const Value& part) { return part.is(Kind::kAfter) ? part[0] : part; })(value),
          std::move(checks)};
}

Owners owners_in(const Recurrence& recurrence) {
  Owners owners;
  for (const BufferRef& buffer : buffers_written(recurrence.body)) {
    if (buffer->is_local()) continue;
    const std::vector<Values> writes = writes_of(buffer, recurrence.body);
    Values& owning = owners[buffer];
    for (std::size_t axis = 0; axis < buffer->shape.size(); ++axis) {
      const Value& index = writes[0][axis];
      const Values variables = index.variables();
      const auto agrees = [&](const Values& write) { return write[axis] == index; };
      if (variables.size() == 1 && contains(recurrence.instances, variables[0]) &&
          !index.depends_on_data() && determines({index}, variables[0], {}) &&
          !contains(owning, variables[0]) && std::ranges::all_of(writes, agrees)) {
        owning.push_back(variables[0]);
      }
    }
  }
  return owners;
}

Store with_low_loops(const Store& store) {
  Substitution::Bindings renumbered;
  Values taken;
  for (const Value& loop : store.loops()) {
    if (!is_dynamic(loop) && loop->loop >= 0) {
      taken.push_back(first_free_variable(extent_of(loop), taken, loop->label));
      renumbered.emplace_back(loop, taken.back());
    } else {
      taken.push_back(loop);
    }
  }
  return map_values(store, Substitution(renumbered));
}

Value new_loop(Scratch& scratch, const Value& extent, std::string_view label) {
  constexpr std::int64_t kFirstAddedLoop = 1 << 24;
  return loop_variable(kFirstAddedLoop + scratch.take_number(), extent, label);
}

BufferRef new_local(Scratch& scratch, const std::string& name, std::string purpose, DType format,
                    const Values& shape) {
  return scratch.declare({.name = name, .purpose = std::move(purpose)}, format, shape,
                         Buffer::Role::kLocal);
}

BufferRef new_local_like(Scratch& scratch, const Buffer& model, const Values& shape) {
  return scratch.declare({.name = model.name, .purpose = model.purpose, .holds = model.holds},
                         model.dtype, shape, Buffer::Role::kLocal);
}

BufferRef new_counter(Scratch& scratch, const std::string& name, std::string purpose,
                      const Value& most) {
  if (most->bounds.high > kNarrowIntLimit)
    return new_local(scratch, name, std::move(purpose), DType::kI64, {});
  return scratch.declare(
      {.name = name, .purpose = std::move(purpose), .holds = Buffer::Holds::kCounts}, DType::kI32,
      {}, Buffer::Role::kLocal);
}

}  // namespace og
