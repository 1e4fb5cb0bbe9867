#include "jit/contraction/tile_values.h"

#include <algorithm>

#include "jit/program/table_list.h"
#include "jit/value/extraction.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

bool reads_an_array(const Value& value) {
  return std::ranges::any_of(buffers_in({value}),
                             [](const BufferRef& buffer) { return buffer->is_local(); });
}

}  // namespace

Value TileValues::exists(const Span* columns) const {
  const Value has_row = rows_.has(block_.row_in_tile());
  return columns == nullptr ? has_row : has_row & has_own_column(*columns);
}

Value TileValues::has_own_column(const Span& columns) const {
  return &columns == full_ ? constant(true) : columns.has(block_.column_in_tile(columns.length));
}

Code TileValues::assuming(const Span& full, const Values& conditions,
                          const std::function<Code()>& make) {
  full_ = &full;
  for (const Value& condition : conditions) {
    assumed_.emplace(condition, constant(true));
    assumed_.emplace(!condition, constant(false));
  }
  Code code = make();
  full_ = nullptr;
  assumed_.clear();
  return code;
}

Value TileValues::placed(const Value& value, const Span* columns) const {
  Substitution::Bindings point{{rows_.loop, rows_.start + block_.row_in_tile()}};
  if (columns != nullptr)
    point.emplace_back(columns->loop, columns->start + block_.column_in_tile(columns->length));
  return Substitution(point,
                      exists(columns))(assumed_.empty() ? value : replacing(assumed_)(value));
}

std::optional<Value> TileValues::kept_elsewhere(const Value& value, const Span& columns) {
  const bool has_column = value.depends_on(columns.loop);
  if (!value.depends_on_data() || is_uniform(value)) return value;
  const bool can_be_kept = value->type == Type::kReal || (has_column && value->type == Type::kInt &&
                                                          value->bounds.fits_32_bits());
  if (!can_be_kept || (has_column && value.depends_on(rows_.loop)) || reads_an_array(value)) {
    return value.is(Kind::kFold) || value->buffer ? std::optional(value) : std::nullopt;
  }
  if (has_column) {
    const Span one_line{block_.new_loop(int_value(1), "line"), int_value(0), 1, &once_};
    const SharedTile tile = Staging::tile_of(value, one_line, columns, Reading::kElements);
    const Values at = tile.at(columns.loop, block_.column_in_tile(columns.length), int_value(0));
    return with_bounds(element(tile.array, at), value->bounds);
  }
  const Value own = placed(value, nullptr);
  auto store = std::ranges::find_if(first_stores_, [&](const Store& earlier) {
    return earlier.value == own && earlier.indices.size() == 1;
  });
  if (store == first_stores_.end()) {
    const BufferRef array = block_.new_array(Buffer::Role::kPrivate, value->label, DType::kF32,
                                             {extent_of(block_.own_row())});
    store = first_stores_.insert(store, own_store(array, {block_.own_row()}, own, block_.ids()));
  }
  return element(store->buffer, store->indices);
}

Value TileValues::at_own_point(const Value& value, const Span* columns) {
  if (columns == nullptr || !columns->staging->is_a_loop()) return placed(value, columns);
  return placed(
      Extraction([&](const Value& node) { return kept_elsewhere(node, *columns); })(value),
      columns);
}

BufferRef TileValues::hold(const Value& value, DType format, const Span& columns,
                           std::vector<Store>& stores) {
  const Values at = block_.own_point(columns.length);
  const Value own = only_if(has_own_column(columns), at_own_point(value, &columns));
  std::vector<Store>& home =
      columns.staging->is_a_loop() || reads_an_array(value) ? stores : first_stores_;
  const auto earlier = std::ranges::find_if(home, [&](const Store& store) {
    return store.value == own && store.indices == at && store.buffer->dtype == format;
  });
  if (earlier != home.end()) return earlier->buffer;
  BufferRef array = block_.new_array(Buffer::Role::kPrivate, value->label, format, extents_of(at));
  home.push_back(own_store(array, at, own, block_.ids()));
  return array;
}

}  // namespace og
