// An op at given sizes, as the optimiser rewrites it: a list of loop nests that write tensors.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/access.h"
#include "jit/value/substitute.h"
#include "jit/value/value.h"

namespace og {

/// For each point of three kinds of loops, gives `value` to an element of `buffer` if the guard
/// holds.
struct Store {
  BufferRef buffer;
  /// The indices, always in range where the guard holds. After flatten(), one: the address.
  Values indices;
  Value value;
  Value guard = constant(true);
  /// The element determines these variables, so points that differ in one never meet.
  Values owned;
  /// Points that differ only in these may meet, and each adds for itself. The element of this
  /// store need not depend on them, if that of another in its nest does.
  Values scattered;
  /// The element and the guard do not depend on these: the values are combined first.
  Values folded;
  Combine combine = Combine::kAdd;
  /// It adds to what the buffer holds. Otherwise it is the buffer's first store, covers it, and
  /// has nothing scattered.
  bool accumulates = false;

  /// Owned, scattered and folded, in that order.
  [[nodiscard]] Values loops() const;
  /// The value, folded over `folded`.
  [[nodiscard]] Value total() const;
};

/// Stores that run in one kernel. None reads what another writes, and those that share a buffer
/// share their owned variables.
struct Nest {
  std::vector<Store> stores;

  /// The loops of all the stores, once each.
  [[nodiscard]] Values loops() const;
  /// Every index, value, guard and loop.
  [[nodiscard]] Values roots() const;
  [[nodiscard]] std::vector<BufferRef> buffers_read() const;
  /// Typically, of the tensors that it reads and the first that it writes.
  [[nodiscard]] double elements_moved() const;
};

/// Hands out scratch tensors, within a budget.
class Scratch {
 public:
  /// Each tensor starts on a cache line of its own, counted from the start of the workspace.
  static constexpr std::int64_t kAlignment = 128;

  /// What a tensor is for, as a Buffer keeps it.
  struct Use {
    std::string name;
    std::string origin;
    std::string purpose;
  };
  /// For a tensor that helps to write `served`, and is named after it.
  static Use use_for(const Buffer& served, std::string_view suffix, std::string purpose) {
    return {served.name + std::string(suffix), served.users_name(), std::move(purpose)};
  }

  Scratch(DType arithmetic, double budget) : arithmetic_(arithmetic), budget_(budget) {}

  /// The format in which values of this type are computed and added up.
  [[nodiscard]] DType format_of(Type type) const;
  [[nodiscard]] double bytes_left() const { return budget_ - used_ - reserved_; }
  [[nodiscard]] bool has_room(Type type, double elements) const;
  /// Keeps room for tensors that a later pass has no choice but to allocate.
  void reserve(double bytes) { reserved_ += bytes; }
  void release_reserve() { reserved_ = 0; }
  void limit_to(double budget) { budget_ = budget; }

  /// A dense tensor: row-major, but for the axis `innermost` if there is one.
  BufferRef allocate(const Use& use, DType format, const Values& shape,
                     std::optional<std::size_t> innermost = std::nullopt);
  BufferRef allocate(const Use& use, Type type, const Values& shape,
                     std::optional<std::size_t> innermost = std::nullopt) {
    return allocate(use, format_of(type), shape, innermost);
  }

 private:
  static double padded_bytes(DType dtype, double elements);

  DType arithmetic_;
  double budget_;
  double used_ = 0;
  double reserved_ = 0;
  int count_ = 0;
};

struct Program {
  std::vector<Nest> nests;         // In order: a nest reads only what earlier ones have finished.
  std::vector<BufferRef> cleared;  // Dense buffers that are zeroed before the first nest.
  std::vector<AccessSite> sites;
  Scratch scratch;
  std::vector<BufferRef> seeds;  // The inputs that are tangents or cotangents.
  /// The CPU may not use libm's vector functions, which round otherwise than its scalar ones.
  bool scalar_libm = false;
  bool is_flat = false;  // Tensors are read and written by address. See passes/flatten.h.

  /// Those of every nest.
  [[nodiscard]] Values roots() const;
};

/// The store that stores `value` at each element `at`. Folds at the top of the value become its
/// own loops, which the scheduler may then spread over blocks.
Store covering_store(const BufferRef& buffer, const Values& at, Value value);

Values extents_of(const Values& variables);
Value address_of(const Buffer& buffer, const Values& indices);

/// Applies `change` to every Value of the nest, its loops included.
Nest map_values(Nest nest, const std::function<Value(const Value&)>& change);

/// Puts `replacements` in the place of the loops `replaced`, in the stores that have those, and
/// applies `substitution` to the rest.
Nest replace_loops(Nest nest, const Values& replaced, const Values& replacements,
                   Substitution substitution);

}  // namespace og
