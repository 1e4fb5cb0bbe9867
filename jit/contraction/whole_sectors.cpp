#include "jit/contraction/whole_sectors.h"

#include "jit/lower/exchange.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {

bool fills_half_sectors(const Store& store, const Span& columns) {
  const Buffer& tensor = *store.buffer;
  return type_of(tensor.dtype) == Type::kReal && size_in_bytes(tensor.dtype) == 2 &&
         Linear(address_of(tensor, store.indices)).coefficient_of(columns.loop) == 1;
}

void store_whole_sectors(const Store& store, const Span& columns, const TileValues& values,
                         TileBlock& block, Code& code) {
  constexpr int kColumnsOfAPair = TileBlock::kQuad * TileBlock::kLanes;
  const ThreadIds& ids = block.ids();
  const Values own = block.own_point(columns.length);
  const BufferRef held =
      block.new_array(Buffer::Role::kPrivate, store.buffer->name, DType::kF32, extents_of(own));
  block.run({own_store(held, own, values.placed(store.value, &columns), ids)}, code);

  const Value two = int_value(2);
  const Value square = TileBlock::own_pair(columns.length / 2);
  const Value side = modulo(floor_divide(ids.thread, int_value(TileBlock::kQuad)), two);
  const Value is_upper = equal(side, int_value(0));
  const Value left = element(held, {own[0], square * two, ids.lane});
  const Value right = element(held, {own[0], square * two + int_value(1), ids.lane});
  const Value received = shuffled(select(is_upper, right, left), TileBlock::kQuad);
  const Values at{own[0], square, ids.lane};
  std::vector<Store> trades;
  std::vector<Store> stores;
  for (const int row : {0, 1}) {
    const BufferRef traded =
        block.new_array(Buffer::Role::kPrivate, "traded", DType::kF32, extents_of(at));
    trades.push_back(own_store(
        traded, at, row == 0 ? select(is_upper, left, received) : select(is_upper, received, right),
        ids));
    const Value in_rows = block.row_in_tile() - side + int_value(row);
    const Value in_columns =
        block.column_in_tile(columns.length / 2) + (square + side) * int_value(kColumnsOfAPair);
    const Value exists = values.rows().has(in_rows) & columns.has(in_columns);
    Substitution there({{values.rows().loop, values.rows().start + in_rows},
                        {columns.loop, columns.start + in_columns}},
                       exists);
    stores.push_back(
        {store.buffer, there(store.indices), element(traded, at), exists, {own[0], square}});
  }
  block.run(trades, code);
  block.run(stores, code);
}

}  // namespace og
