#include "jit/program/program.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {

Values Store::loops() const {
  Values all = owned;
  all.insert(all.end(), scattered.begin(), scattered.end());
  all.insert(all.end(), folded.begin(), folded.end());
  return all;
}

Value Store::total() const { return fold_over(combine, folded, value); }

std::vector<Store> Nest::all_stores() const {
  return recurrence ? stores_in(recurrence->body) : stores;
}

Values Nest::loops() const {
  Values all;
  for (const Store& store : stores) {
    for (const Value& loop : store.loops()) {
      if (!contains(all, loop)) all.push_back(loop);
    }
  }
  return all;
}

Values Nest::roots() const {
  if (recurrence) return roots_of(recurrence->body);
  Values all = loops();
  for (const Store& store : stores) {
    all.insert(all.end(), store.indices.begin(), store.indices.end());
    all.push_back(store.value);
    all.push_back(store.guard);
  }
  return all;
}

std::vector<BufferRef> Nest::buffers_read() const {
  std::vector<BufferRef> buffers;
  visit(roots(), [&](const Value& node) {
    if (node->buffer && std::count(buffers.begin(), buffers.end(), node->buffer) == 0) {
      buffers.push_back(node->buffer);
    }
  });
  return buffers;
}

double Nest::elements_moved() const {
  std::vector<BufferRef> buffers = buffers_read();
  buffers.push_back(stores[0].buffer);
  double elements = 0;
  for (const BufferRef& buffer : buffers) elements += typical(product_of(buffer->shape));
  return elements;
}

Values Program::roots() const {
  Values all;
  for (const Nest& nest : nests) {
    for (const Value& root : nest.roots()) all.push_back(root);
  }
  return all;
}

DType Scratch::format_of(Type type) const {
  if (type == Type::kReal) return arithmetic_;
  if (is_key(type)) return type == Type::kKey32 ? DType::kKey32 : DType::kKey64;
  return type == Type::kInt ? DType::kI64 : DType::kBool;
}

bool Scratch::has_room(Type type, double elements) const {
  return padded_bytes(format_of(type), elements) <= bytes_left();
}

BufferRef Scratch::allocate(const Use& use, DType format, const Values& shape,
                            std::optional<std::size_t> innermost) {
  std::vector<std::size_t> inside_out(shape.size());
  std::iota(inside_out.rbegin(), inside_out.rend(), 0);
  std::stable_partition(inside_out.begin(), inside_out.end(),
                        [&](std::size_t axis) { return axis == innermost; });
  Values strides = shape;
  Value count = int_value(1);
  for (const std::size_t axis : inside_out) {
    strides[axis] = count;
    count = count * shape[axis];
  }
  used_ += padded_bytes(format, typical(count));
  return std::make_shared<const Buffer>(Buffer{Buffer::Role::kScratch, count_++, use.name, format,
                                               shape, std::move(strides), use.origin, use.purpose,
                                               use.holds});
}

BufferRef Scratch::declare(const Use& use, DType format, const Values& shape, Buffer::Role role) {
  const double before = used_;
  Buffer buffer = *allocate(use, format, shape);
  used_ = before;
  buffer.role = role;
  return std::make_shared<const Buffer>(std::move(buffer));
}

void Scratch::charge(const Buffer& buffer) {
  used_ += padded_bytes(buffer.dtype, typical(product_of(buffer.shape)));
}

double Scratch::padded_bytes(DType dtype, double elements) {
  return std::ceil(elements * size_in_bytes(dtype) / kAlignment) * kAlignment;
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

Values extents_of(const Values& variables) {
  Values extents;
  for (const Value& variable : variables) extents.push_back(extent_of(variable));
  return extents;
}

Value address_of(const Buffer& buffer, const Values& indices) {
  Value address = int_value(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    address = address + indices[axis] * buffer.strides[axis];
  }
  return address;
}

Nest map_values(Nest nest, const std::function<Value(const Value&)>& change) {
  for (Store& store : nest.stores) store = map_values(std::move(store), change);
  if (nest.recurrence) nest.recurrence->body = map_values(std::move(nest.recurrence->body), change);
  return nest;
}

Nest replace_loops(Nest nest, const Values& replaced, const Values& replacements,
                   Substitution substitution) {
  for (Store& store : nest.stores) {
    for (Values* loops : {&store.owned, &store.scattered, &store.folded}) {
      Values kept;
      for (const Value& loop : *loops) {
        if (loop == replaced.front()) {
          kept.insert(kept.end(), replacements.begin(), replacements.end());
        } else if (!contains(replaced, loop)) {
          kept.push_back(substitution(loop));
        }
      }
      *loops = std::move(kept);
    }
    store.indices = substitution(store.indices);
    store.value = substitution(store.value);
    store.guard = substitution(store.guard);
  }
  return nest;
}

}  // namespace og
