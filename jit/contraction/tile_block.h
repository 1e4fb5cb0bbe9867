// What the code of a tiled kernel is made of: its threads, their arrays and its variables.
//
// A thread holds a few rows of a tile, 8 apart, and of each row two neighbouring columns in
// every 8. That is where tensor cores leave their sums. The two neighbours are the lanes of a
// vector.
#pragma once

#include "jit/kernel/target.h"
#include "jit/lower/code.h"
#include "jit/lower/lanes.h"
#include "jit/lower/size_products.h"
#include "jit/program/program.h"

namespace og {

class TileBlock {
 public:
  static constexpr int kLanes = 2;
  /// The threads that share a row.
  static constexpr int kQuad = 4;

  /// `aligned` says that inputs and outputs start on 16 bytes.
  TileBlock(const TileShape& shape, const Value& blocks, const Target& target, bool aligned,
            Scratch& scratch);

  [[nodiscard]] const ThreadIds& ids() const { return ids_; }
  [[nodiscard]] std::int64_t threads() const { return ids_.thread->bounds.high + 1; }

  /// The loop over a thread's rows, and that over its pairs in a tile of this width.
  [[nodiscard]] const Value& own_row() const { return own_row_; }
  [[nodiscard]] static Value own_pair(int width);
  /// The loops and the lane, as the indices of a private tile.
  [[nodiscard]] Values own_point(int width) const;
  /// Where those lie in the block's tile.
  [[nodiscard]] Value first_row_of_warp() const;
  [[nodiscard]] Value row_in_tile() const;
  [[nodiscard]] Value column_in_tile(int width) const;

  /// Whether it is the first of the threads that share its rows.
  [[nodiscard]] Value leads_its_rows() const;
  /// The fold of what the lanes of those threads have. Each of them gets it.
  [[nodiscard]] Value across_row(Combine how, const Value& own) const;

  /// A loop that no other value has.
  Value new_loop(const Value& extent, std::string_view label);
  /// A variable of the code, for a loop or for the value that it is declared with.
  Value new_variable(const Value& like, std::string_view label);
  Value declare(const Value& value, std::string_view label, Code& code);

  BufferRef new_array(Buffer::Role role, std::string_view name, DType dtype, const Values& shape);

  /// Appends stores that do not depend on each other. Each runs its `owned` loops, of which those
  /// up to `most_unrolled` trips long are unrolled.
  void run(const std::vector<Store>& stores, Code& code, int most_unrolled = kUnrollAll);

  /// An expression for the code itself, outside any store. It must have no folds and no checks.
  Value spelt(const Value& value);

  /// Whether one access can move the `lane`s of a load.
  [[nodiscard]] bool is_one_vector(const Buffer& buffer, const Value& address, const Value& mask,
                                   const Value& lane) const;

  KernelCode finish(Code body) &&;

 private:
  static constexpr int kUnrollAll = 1 << 10;

  TileShape shape_;
  const Target& target_;
  bool aligned_;
  Scratch& scratch_;
  ThreadIds ids_;
  Value own_row_;
  SizeProducts size_products_;
  std::vector<LocalArray> arrays_;
  std::int64_t variables_ = 0;
  bool checks_ = false;
};

/// The store of `value` to `at`, inside the loops among `at` that are not lanes.
Store own_store(const BufferRef& array, const Values& at, const Value& value, const ThreadIds& ids);

/// By address, with the guard around a read in its mask.
Value flattened(const Value& value);

}  // namespace og
