// The values of a tiled nest at a thread's own points, and where their operands are kept.
#pragma once

#include <unordered_map>

#include "jit/contraction/staging.h"

namespace og {

/// Folds and other values that are in private arrays already, and the reads of those.
using Known = std::unordered_map<Value, Value>;

class TileValues {
 public:
  TileValues(TileBlock& block, Span rows, Staging& once)
      : block_(block), rows_(std::move(rows)), once_(once) {}

  [[nodiscard]] const Span& rows() const { return rows_; }

  /// Whether a thread's row exists, and its point in these columns, if there are any.
  [[nodiscard]] Value exists(const Span* columns) const;

  /// Whether its point in the columns exists.
  [[nodiscard]] Value has_own_column(const Span& columns) const;

  /// What `make` makes where all of the span exists, and the conditions hold at each own point.
  Code assuming(const Span& full, const Values& conditions, const std::function<Code()>& make);

  /// At the thread's row, and at its point in the columns.
  [[nodiscard]] Value placed(const Value& value, const Span* columns) const;

  /// The same. But in a loop, what only the row decides is computed before it, and what only the
  /// column decides is staged.
  Value at_own_point(const Value& value, const Span* columns);

  /// A private array with `value` at each of the thread's points, and zero past the end of the
  /// columns. Its store joins `stores`, unless it can be made once for the whole kernel.
  BufferRef hold(const Value& value, DType format, const Span& columns, std::vector<Store>& stores);

  /// What the kernel has to start with.
  [[nodiscard]] const std::vector<Store>& first_stores() const { return first_stores_; }

 private:
  std::optional<Value> kept_elsewhere(const Value& value, const Span& columns);

  TileBlock& block_;
  Span rows_;
  Staging& once_;
  std::vector<Store> first_stores_;
  const Span* full_ = nullptr;
  Known assumed_;
};

}  // namespace og
