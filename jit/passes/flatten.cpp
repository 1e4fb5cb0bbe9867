#include "jit/passes/flatten.h"

#include "jit/value/simplify.h"

namespace og {

Value flatten_element(const Value& node) {
  if (!node.is(Kind::kElement)) return node;
  Values inside;
  for (std::size_t axis = 0; axis < node->operands.size(); ++axis) {
    inside.push_back(within(node[axis], node->buffer->shape[axis]));
  }
  const Value address = address_of(*node->buffer, node->operands);
  // The bounds may have been cleared by a loop's end, which says nothing unless the loop runs. An
  // address without its variable is free to move out of it.
  for (const Value& variable : node.variables()) {
    if (!address.depends_on(variable)) inside.push_back(less(int_value(0), extent_of(variable)));
  }
  return load(node->buffer, all_of(inside), address);
}

Nest flatten_nest(Nest nest) {
  nest = map_values(std::move(nest), rewriter(flatten_element));
  for (Store& store : nest.stores) store.indices = {address_of(*store.buffer, store.indices)};
  return nest;
}

Program flatten(Program program) {
  for (Nest& nest : program.nests) {
    if (!nest.has_fixed_loops()) nest = flatten_nest(std::move(nest));
  }
  program.is_flat = true;
  return program;
}

}  // namespace og
