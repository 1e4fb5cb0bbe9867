// An op at given sizes, as the optimiser rewrites it: a list of loop nests that write tensors.
#pragma once

#include <string>
#include <vector>

#include "jit/ir/access.h"
#include "jit/program/recurrence.h"
#include "jit/program/store.h"
#include "jit/program/tiling.h"
#include "jit/value/substitute.h"
#include "jit/value/value.h"

namespace og {

/// A loop of the host, around the neighbouring nests that name it.
struct Repeat {
  Value step;  // A parameter, which the host counts up from 0.
  Value count;

  friend bool operator==(const Repeat&, const Repeat&) = default;
};

/// Stores that run in one kernel. None reads what another writes, and those that share a buffer
/// share their owned variables.
struct Nest {
  std::vector<Store> stores;
  /// Ordered loops, in place of the stores.
  std::optional<Recurrence> recurrence;
  std::vector<Repeat> repeats;  // Outermost first.
  /// Then it keeps the rules of a recurrence: it may read other elements of what it writes, and
  /// what an earlier trip of its repeats has left.
  bool is_from_a_sweep = false;
  bool stands_alone = false;  // No other nest may join it or pass it.
  /// It scatters many terms to a few elements, which each block should first add up for itself.
  bool adds_in_blocks = false;
  std::optional<Tiling> tiling;

  /// Whether it is lowered in a way of its own and not by a placement, so that passes may rewrite
  /// its values but not its loops.
  [[nodiscard]] bool has_fixed_loops() const { return recurrence || tiling; }

  /// Its own, or those of its recurrence.
  [[nodiscard]] std::vector<Store> all_stores() const;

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
    Buffer::Holds holds = Buffer::Holds::kAnything;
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

  /// A row-major tensor that is not counted yet, since it may never be stored as it is.
  BufferRef declare(const Use& use, DType format, const Values& shape,
                    Buffer::Role role = Buffer::Role::kScratch);
  /// A number that no tensor has, nor will.
  int take_number() { return count_++; }
  /// Counts a tensor that was declared.
  void charge(const Buffer& buffer);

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
  std::vector<BufferRef>
      filled;            // Outputs that start with the values of the input that they overwrite.
  bool is_flat = false;  // Tensors are read and written by address. See passes/flatten.h.

  /// Those of every nest.
  [[nodiscard]] Values roots() const;
};

template <class See>
void for_each_recurrence(Program& program, const See& see) {
  for (Nest& nest : program.nests) {
    if (nest.recurrence) see(*nest.recurrence);
  }
}

/// The store that stores `value` at each element `at`. Folds at the top of the value become its
/// own loops, which the scheduler may then spread over blocks.
Store covering_store(const BufferRef& buffer, const Values& at, Value value);

/// Whether the elements fill one range of addresses, which a clear can then zero.
bool is_dense(const Buffer& buffer);

Values extents_of(const Values& variables);
Value address_of(const Buffer& buffer, const Values& indices);

/// Applies `change` to every Value of the nest, its loops included.
Nest map_values(Nest nest, const std::function<Value(const Value&)>& change);

/// Puts `replacements` in the place of the loops `replaced`, in the stores that have those, and
/// applies `substitution` to the rest.
Nest replace_loops(Nest nest, const Values& replaced, const Values& replacements,
                   Substitution substitution);

}  // namespace og
