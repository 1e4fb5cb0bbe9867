#include "jit/contraction/lower_tiles.h"

#include <ranges>

#include "jit/contraction/sweeper.h"
#include "jit/contraction/whole_sectors.h"
#include "jit/value/extraction.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

int rows_of(const TileShape& shape) { return shape.warps * shape.rows_per_warp; }

/// The digits of a block's number, from the slowest: the instances, then its rows and its columns.
Values counts_of(const Tiling& tiling) {
  Values counts = extents_of(tiling.instances);
  counts.push_back(ceil_divide(extent_of(tiling.axes.row), rows_of(tiling.shape)));
  const auto& column = tiling.axes.column;
  counts.push_back(column ? ceil_divide(extent_of(*column), tiling.shape.columns) : int_value(1));
  return counts;
}

class TileLowerer {
 public:
  TileLowerer(const Nest& nest, const Target& target, bool aligned, Scratch& scratch)
      : nest_(nest),
        tiling_(nest.tiling.value()),
        block_(tiling_.shape, product_of(counts_of(tiling_)), target, aligned, scratch),
        once_(block_),
        digits_(declare_digits()),
        values_(block_, span_of(tiling_.axes.row, digits_.end()[-2], rows_of(tiling_.shape)),
                once_),
        failed_(block_.new_array(Buffer::Role::kPrivate, "failed", DType::kBool, {int_value(1)})) {
    if (const auto& column = tiling_.axes.column)
      columns_ = span_of(*column, digits_.back(), tiling_.shape.columns);
  }

  KernelCode run(bool tries_again) && {
    const std::vector<Store> stores = stores_of_the_block();
    const Span* columns = columns_ ? &*columns_ : nullptr;
    Values roots;
    for (const Store& store : stores) roots.push_back(store.value);
    const Values folds = swept_folds(
        roots, {values_.rows().loop, columns_ ? std::optional(columns_->loop) : std::nullopt,
                tiling_.axes.shortest_sweep});

    Sweeper sweeper(tiling_, block_, values_, once_, failed_);
    Known known;
    Code body;
    sweeper.run(folds, columns, once_, known, body);

    std::vector<Store> last;
    std::vector<Store> halves;
    for (Store store : stores) {
      store.value = replacing(known)(store.value);
      if (columns_ && fills_half_sectors(store, *columns_)) {
        halves.push_back(store);
      } else {
        last.push_back(placed(store, store.value));
      }
    }
    for (const Value& folded : sweeper.may_fail() ? folds : Values{}) {
      const bool has_columns = columns_ && folded.depends_on(columns_->loop);
      last.push_back(sweeper.fail_on_nan(known.at(folded), has_columns ? columns : nullptr));
    }
    block_.run(last, body);
    for (const Store& store : halves) store_whole_sectors(store, *columns, values_, block_, body);
    if (tries_again && sweeper.may_fail()) {
      // A thread's neighbour has stored some of the elements that it may now replace.
      if (!halves.empty()) body.push_back({Barrier{}});
      try_again(stores, body);
    }

    const Value zero = int_value(0);
    once_.start_copies(zero, constant(true), code_);
    std::vector<Store> first = values_.first_stores();
    first.push_back({failed_, {zero}, constant(false)});
    block_.run(first, code_);
    once_.compute_the_rest(zero, constant(true), code_);
    if (once_.has_tiles()) code_.push_back({Barrier{.awaits_copies = true}});
    std::ranges::move(body, std::back_inserter(code_));
    return std::move(block_).finish(std::move(code_));
  }

 private:
  Values declare_digits() {
    const Values counts = counts_of(tiling_);
    const Values loops = joined(tiling_.instances,
                                {tiling_.axes.row, tiling_.axes.column.value_or(tiling_.axes.row)});
    Values digits = counts;
    Value rest = block_.ids().block;
    for (std::size_t i = counts.size(); i-- > 0;) {
      const bool is_instance = i < tiling_.instances.size();
      digits[i] = block_.declare(modulo(rest, counts[i]),
                                 is_instance ? loops[i]->label : loops[i]->label + "_tile", code_);
      rest = floor_divide(rest, counts[i]);
    }
    return digits;
  }

  Span span_of(const Value& loop, const Value& tile, int length) {
    return {block_.new_loop(extent_of(loop), loop->label), tile * int_value(length), length,
            &once_};
  }

  /// In terms of the spans' loops.
  [[nodiscard]] std::vector<Store> stores_of_the_block() const {
    Substitution::Bindings bindings{{tiling_.axes.row, values_.rows().loop}};
    if (columns_) bindings.emplace_back(*tiling_.axes.column, columns_->loop);
    for (std::size_t i = 0; i < tiling_.instances.size(); ++i)
      bindings.emplace_back(tiling_.instances[i], digits_[i]);
    Substitution named(bindings);
    std::vector<Store> stores;
    for (const Store& store : nest_.stores) stores.push_back(map_values(store, std::ref(named)));
    return stores;
  }

  /// The thread's part of a store. Of those that have one row, the first stores what has no column.
  [[nodiscard]] Store placed(const Store& store, const Value& value) const {
    const Span* columns = columns_ && contains(store.owned, columns_->loop) ? &*columns_ : nullptr;
    Store own{.buffer = store.buffer,
              .value = values_.placed(value, columns),
              .guard = values_.exists(columns),
              .owned = {block_.own_row()}};
    for (const Value& index : store.indices) own.indices.push_back(values_.placed(index, columns));
    if (columns != nullptr) {
      own.owned.push_back(TileBlock::own_pair(columns->length));
    } else {
      own.guard = own.guard & block_.leads_its_rows() & equal(digits_.back(), int_value(0));
    }
    return own;
  }

  void try_again(const std::vector<Store>& stores, Code& code) {
    std::vector<Store> plain;
    for (const Store& store : stores) plain.push_back(placed(store, store.value));
    Code again;
    block_.run(plain, again, 1);
    code.push_back({Branch{.condition = block_.spelt(element(failed_, {int_value(0)})),
                           .body = std::move(again),
                           .likelihood = 0}});
  }

  const Nest& nest_;
  const Tiling& tiling_;
  TileBlock block_;
  Staging once_;
  Code code_;
  Values digits_;
  TileValues values_;
  BufferRef failed_;
  std::optional<Span> columns_;
};

}  // namespace

KernelCode lower_tiles(const Nest& nest, const Target& target, bool aligned, Scratch& scratch) {
  return TileLowerer(nest, target, aligned, scratch).run(true);
}

KernelCode lower_sweeps(const Nest& nest, const Target& target, bool aligned, Scratch& scratch) {
  return TileLowerer(nest, target, aligned, scratch).run(false);
}

}  // namespace og
