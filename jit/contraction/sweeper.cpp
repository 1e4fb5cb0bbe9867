#include "jit/contraction/sweeper.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "jit/contraction/infinite_masks.h"
#include "jit/contraction/online_softmax.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A fold inside another takes up to this many terms at once, so that its operands arrive with the
/// outer one's.
constexpr std::int64_t kLongestWholeSweep = 128;
/// The terms in one trip of a fold of pairs, whose operands are neighbours in shared memory.
constexpr int kPairsPerTrip = 4;

MatrixProduct::Format format_of(DType left, DType right, const Accuracy& accuracy) {
  using enum MatrixProduct::Format;
  const auto either_is = [&](DType format) { return left == format || right == format; };
  if (left == right && left != DType::kF32) return left == DType::kF16 ? kF16 : kBF16;
  if (!accuracy.has_narrow_results || !either_is(DType::kF32)) return kTF32;
  if (accuracy.precision == Precision::kFast)
    return left == right ? kTF32 : either_is(DType::kF16) ? kF16 : kBF16;
  // An f32 could leave the range of f16, and f16 has more digits than bf16. TF32 holds both.
  return either_is(DType::kF16) ? kTF32 : kBF16;
}

Value with(const Known& known, const Value& value) { return replacing(known)(value); }

}  // namespace

struct Sweeper::Total {
  Value folded;
  Swept how;
  Value term;  // Along the sweep's loop.
  BufferRef array;
  Values at;

  Total* maximum = nullptr;  // That shifts its terms.
  Values shifts;             // Of a running maximum: what it stands for in the terms.
  BufferRef has_terms;       // Of a running maximum.

  [[nodiscard]] Value so_far() const { return element(array, at); }
};

struct Sweeper::Sweep {
  const Span* columns;
  Span depth;
  Staging& inside;  // Its own loop, if it has one, and else that around it.
  std::deque<Total> totals;
};

TileAxes Sweeper::axes_of(const Span* columns) const {
  return {values_.rows().loop, columns != nullptr ? std::optional(columns->loop) : std::nullopt,
          tiling_.axes.shortest_sweep};
}

void Sweeper::run(const Values& folds, const Span* columns, Staging& around, Known& known,
                  Code& code) {
  for (const Value& first : folds) {
    Values together = folds;
    std::erase_if(together, [&](const Value& folded) {
      return known.contains(folded) || extent_of(folded[0]) != extent_of(first[0]);
    });
    if (!together.empty()) sweep(together, columns, around, known, code);
  }
}

void Sweeper::sweep(const Values& folds, const Span* columns, Staging& around, Known& known,
                    Code& code) {
  const Value& extent = extent_of(folds[0][0]);
  const Value loop = block_.new_loop(extent, folds[0][0]->label);
  const std::int64_t longest = extent->bounds.high;
  const bool is_whole = longest <= (around.is_a_loop() ? kLongestWholeSweep : tiling_.shape.chunk);
  const int length =
      is_whole ? static_cast<int>(longest + kSquare - 1) / kSquare * kSquare : tiling_.shape.chunk;
  const Value chunk = block_.new_variable(loop_variable(0, ceil_divide(extent, length), ""),
                                          loop->label + "_chunk");
  Staging own(block_, around, chunk);
  Sweep sweep{columns,
              is_whole ? Span{loop, int_value(0), length, &once_}
                       : Span{loop, chunk * int_value(length), length, &own},
              is_whole ? around : own};
  for (const Value& folded : folds) add_total(sweep, folded);

  std::vector<Store> clearing;
  for (const Total& total : sweep.totals) {
    const Value none = identity(total.folded->combine, Type::kReal).value;
    clearing.push_back(own_store(total.array, total.at, none, block_.ids()));
    if (total.has_terms)
      clearing.push_back(own_store(total.has_terms, total.at, constant(false), block_.ids()));
  }
  block_.run(clearing, code);
  Code body = chunk_of(sweep);
  if (is_whole) {
    std::ranges::move(body, std::back_inserter(code));
  } else {
    loop_over_chunks(sweep, chunk, std::move(body), code);
  }
  finish(sweep, known, code);
}

Sweeper::Total& Sweeper::add_total(Sweep& sweep, const Value& folded) {
  const auto earlier = std::ranges::find(sweep.totals, folded, &Total::folded);
  if (earlier != sweep.totals.end()) return *earlier;
  const TileAxes axes = axes_of(sweep.columns);
  const Swept how = how_swept(folded, axes);
  // Each lane has a total of its own for the row.
  const Values at = how == Swept::kRow ? Values{block_.own_row(), block_.ids().lane}
                                       : block_.own_point(sweep.columns->length);
  const std::string name = folded->label.empty() ? "total" : folded->label;
  Total& total = sweep.totals.emplace_back(
      Total{folded, how, Substitution({{folded[0], sweep.depth.loop}})(folded[1]),
            block_.new_array(Buffer::Role::kPrivate, name, DType::kF32, extents_of(at)), at});

  Extraction([&](const Value& node) -> std::optional<Value> {
    const std::optional<Value> top = maximum_behind(node);
    if (!top || node.depends_on(sweep.depth.loop) || how_swept(*top, axes) != Swept::kRow)
      return node.is(Kind::kFold) ? std::optional(node) : std::nullopt;
    Total& maximum = *(total.maximum = &add_total(sweep, *top));
    maximum.shifts.push_back(node);
    if (!maximum.has_terms) {
      maximum.has_terms = block_.new_array(Buffer::Role::kPrivate, "has_terms", DType::kBool,
                                           extents_of(maximum.at));
    }
    return node;
  })(total.term);
  return total;
}

Code Sweeper::chunk_of(Sweep& sweep) {
  Values terms;
  for (const Total& total : sweep.totals) terms.push_back(total.term);
  const Values inner = swept_tiles(terms, axes_of(&sweep.depth));
  Code code;
  Known inside;
  run(inner, &sweep.depth, sweep.inside, inside, code);

  // A NaN shows in the results, unless a comparison or an int hides it.
  std::vector<Store> stores;
  for (const Value& folded : inner) {
    bool is_hidden = false;
    visit(terms, [&](const Value& node) {
      is_hidden |= node->type != Type::kReal && node.depends_on(sweep.depth.loop) &&
                   contains(swept_tiles({node}, axes_of(&sweep.depth)), folded);
    });
    if (is_hidden) stores.push_back(fail_on_nan(inside.at(folded), &sweep.depth));
  }

  for (Total& total : sweep.totals) {
    if (total.has_terms) raise_maximum(sweep, total, inside, code);
  }
  Code last;
  for (const Total& total : sweep.totals) {
    if (total.how == Swept::kProduct) last.push_back({product_of(sweep, total, inside, stores)});
    if (total.how == Swept::kPairs) last.push_back({pairs_of(sweep, total, inside, stores)});
    if (total.how != Swept::kRow || total.has_terms) continue;
    const Combine how = total.folded->combine;
    const Value part = folded_in_thread(sweep, how, with(inside, total.term));
    stores.push_back(own_store(total.array, total.at, combine(how, {total.so_far()}, {part}).value,
                               block_.ids()));
  }
  block_.run(stores, code);
  const auto is_shared = [](const Store& store) {
    return store.buffer->role == Buffer::Role::kShared;
  };
  if (std::ranges::any_of(stores, is_shared)) code.push_back({Barrier{}});
  std::ranges::move(last, std::back_inserter(code));
  return code;
}

RowRange Sweeper::rows_from(const Value& first) const {
  const Span& rows = values_.rows();
  return {first, minimum(first + int_value(rows.length), extent_of(rows.loop)) - int_value(1),
          rows.length};
}

double Sweeper::count_of(const ChunkRange& chunks, const Span& depth) const {
  const Value count = chunks.end - chunks.first;
  if (!count.depends_on_data()) return typical(count);
  const double all = typical(extent_of(depth.loop));
  return std::ceil(std::min(all, tiling_.live_share * all + values_.rows().length) / depth.length);
}

RowRange Sweeper::typical_rows() const {
  return rows_from(floor_divide(extent_of(values_.rows().loop), int_value(2)));
}

Code Sweeper::unmasked_where_full(Sweep& sweep, const Values& guards, double live,
                                  const Value& chunk, Code masked, Code& before) {
  Values masks = guards;
  for (const Total& total : sweep.totals) {
    if (!total.term.has_checks()) masks = joined(std::move(masks), masks_by_infinity(total.term));
  }
  const auto full_at = [&](const RowRange& rows) {
    return full_chunks(masks, sweep.depth.loop, sweep.depth.length, axes_of(sweep.columns), rows);
  };
  const auto [range, conditions] = full_at(rows_from(values_.rows().start));
  const ChunkRange usual = full_at(typical_rows()).range;
  // A body with barriers has shared memory of its own, which a second one would double.
  if (conditions.empty() || is_false(less(usual.first, usual.end)) ||
      contents_of(masked).has_barriers)
    return masked;
  const Value first = block_.declare(range.first, "first_full", before);
  const Value end = block_.declare(range.end, "end_full", before);
  const Value is_full = less(chunk, end) & !less(chunk, first);
  if (is_false(is_full)) return masked;
  Code unmasked = values_.assuming(sweep.depth, conditions, [&] { return chunk_of(sweep); });
  if (is_true(is_full)) return unmasked;
  const double share = std::clamp(count_of(usual, sweep.depth) / std::max(live, 1.0), 0.0, 1.0);
  Code both;
  both.push_back({Branch{block_.spelt(is_full), std::move(unmasked), std::move(masked), share}});
  return both;
}

void Sweeper::loop_over_chunks(Sweep& sweep, const Value& chunk, Code body, Code& code) {
  Values guards;
  for (const Total& total : sweep.totals) {
    // A term that is skipped would not report its range error.
    guards.push_back(total.term.has_checks()
                         ? constant(true)
                         : peel_guards(total.folded->combine, total.term).guard);
  }
  const auto live_at = [&](const RowRange& rows) {
    return live_chunks(guards, sweep.depth.loop, sweep.depth.length, axes_of(sweep.columns), rows);
  };
  const double expected = count_of(live_at(typical_rows()), sweep.depth);
  body = unmasked_where_full(sweep, guards, expected, chunk, std::move(body), code);
  const ChunkRange live = live_at(rows_from(values_.rows().start));
  const Value first = block_.declare(live.first, "first", code);
  const Value end = block_.declare(live.end, "end", code);
  const Value chunks = ceil_divide(extent_of(sweep.depth.loop), sweep.depth.length);
  const Value trip = block_.new_variable(chunk, "trip");

  Staging& staging = sweep.inside;
  staging.start_copies(first, less(first, end), code);
  staging.compute_the_rest(first, less(first, end), code);
  const Value following = chunk + int_value(1);
  const Value next = minimum(following, chunks - int_value(1));
  Code whole{{Declare{chunk, block_.spelt(first + trip)}}, {Barrier{.awaits_copies = true}}};
  staging.start_copies(next, less(following, end), whole);
  std::ranges::move(body, std::back_inserter(whole));
  staging.compute_the_rest(next, less(following, end), whole);
  code.push_back({Loop{.variable = trip,
                       .extent = block_.spelt(end - first),
                       .original = loop_variable(0, int_value(static_cast<std::int64_t>(expected)),
                                                 sweep.depth.loop->label),
                       .body = std::move(whole),
                       .unroll = 1}});
  // The next time round, the first chunk may take the place of the last.
  code.push_back({Barrier{}});
}

Value Sweeper::folded_in_thread(const Sweep& sweep, Combine how, const Value& term) const {
  const Span& depth = sweep.depth;
  const Value exists = values_.has_own_column(depth);
  return fold(how, TileBlock::own_pair(depth.length),
              filtered(how, exists, {values_.at_own_point(term, &depth)}).value);
}

void Sweeper::raise_maximum(Sweep& sweep, Total& maximum, Known& inside, Code& code) {
  may_fail_ = true;
  const ThreadIds& ids = block_.ids();
  const Value score = peel_guards(Combine::kMax, maximum.term).term;
  // A score of -inf is nothing to the maximum, but it is still a term of the sums.
  Value has_term = constant(false);
  for (const Total& total : sweep.totals) {
    if (total.maximum == &maximum)
      has_term = has_term | with(inside, peel_guards(Combine::kAdd, total.term).guard);
  }
  std::vector<Store> scoring;
  const BufferRef scores = values_.hold(with(inside, score), DType::kF32, sweep.depth, scoring);
  block_.run(scoring, code);
  inside.insert_or_assign(score, element(scores, block_.own_point(sweep.depth.length)));

  const Values row{block_.own_row()};
  const BufferRef raised =
      block_.new_array(Buffer::Role::kPrivate, "raised", DType::kF32, extents_of(row));
  const Value own = og::maximum(maximum.so_far(),
                                folded_in_thread(sweep, Combine::kMax, with(inside, maximum.term)));
  const Value has_terms =
      element(maximum.has_terms, maximum.at) | folded_in_thread(sweep, Combine::kOr, has_term);
  block_.run({own_store(raised, row, block_.across_row(Combine::kMax, own), ids),
              own_store(maximum.has_terms, maximum.at, has_terms, ids)},
             code);

  // Until a row has a term above -inf, its sums are zero and must stay so.
  const Value lowest = identity(Combine::kMax, Type::kReal).value;
  const Value shift = only_if(!equal(element(raised, row), lowest), element(raised, row));
  const Value before = element(maximum.array, {row[0], int_value(0)});
  const Value scale = simplified(Prim::kExp2, {(before - shift) * constant(std::numbers::log2e)});
  std::vector<Store> scaling;
  for (const Total& total : sweep.totals) {
    if (total.maximum == &maximum)
      scaling.push_back(own_store(total.array, total.at, total.so_far() * scale, ids));
  }
  block_.run(scaling, code);
  block_.run({own_store(maximum.array, maximum.at, element(raised, row), ids)}, code);
  for (const Value& stands_for : maximum.shifts) inside.insert_or_assign(stands_for, shift);
}

MatrixProduct Sweeper::product_of(const Sweep& sweep, const Total& total, const Known& inside,
                                  std::vector<Store>& stores) {
  may_fail_ = true;
  const Span& depth = sweep.depth;
  const ProductFactors written = factors_of(total.folded, axes_of(sweep.columns)).value();
  Substitution along_depth({{total.folded[0], depth.loop}});
  const ProductFactors factors{along_depth(written.left), along_depth(written.right)};
  const auto staged = [&](const Value& value, const Span& across, const Value& first_line) {
    const SharedTile tile = Staging::tile_of(value, across, depth, Reading::kSquares);
    return MatrixProduct::Factor{tile.array, tile.copy * tile.array->strides[0], first_line,
                                 tile.lines == across.loop};
  };
  const Value left = with(inside, factors.left);
  const bool is_staged = left == factors.left && depth.staging->is_a_loop() &&
                         Staging::is_a_copy(left, values_.rows(), depth);
  const MatrixProduct::Factor first =
      is_staged ? staged(left, values_.rows(), block_.first_row_of_warp())
                : MatrixProduct::Factor{values_.hold(left, format_for(left), depth, stores)};
  const MatrixProduct::Factor second = staged(factors.right, *sweep.columns, int_value(0));
  const Accuracy& accuracy = tiling_.accuracy;
  const bool is_full = accuracy.precision == Precision::kFull;
  return {total.array,
          first,
          second,
          tiling_.shape.rows_per_warp,
          sweep.columns->length,
          depth.length,
          format_of(first.array->dtype, second.array->dtype, accuracy),
          is_full,
          is_full && !accuracy.has_narrow_results};
}

Loop Sweeper::pairs_of(const Sweep& sweep, const Total& total, const Known& inside,
                       std::vector<Store>& stores) {
  const Span& depth = sweep.depth;
  const Span& rows = values_.rows();
  const Span& columns = *sweep.columns;
  const Combine how = total.folded->combine;
  const Value position = block_.new_loop(int_value(depth.length), depth.loop->label);

  const auto staged = [&](const Value& operand) {
    const bool is_left = operand.depends_on(rows.loop);
    const Span& across = is_left ? rows : columns;
    const Value own = is_left ? block_.row_in_tile() : block_.column_in_tile(columns.length);
    const Value computed = with(inside, operand);
    if (computed == operand) {
      const SharedTile tile = Staging::tile_of(operand, across, depth, Reading::kElements);
      return element(tile.array, tile.at(across.loop, own, position));
    }
    // It is in registers, but each thread of a row needs all of it.
    const BufferRef array =
        block_.new_array(Buffer::Role::kShared, operand->label, DType::kF32,
                         {int_value(rows.length), int_value(depth.length + kPairsPerTrip)});
    stores.push_back({array,
                      {own, block_.column_in_tile(depth.length)},
                      values_.at_own_point(computed, &depth),
                      constant(true),
                      {block_.own_row(), TileBlock::own_pair(depth.length)}});
    return element(array, {own, position});
  };
  const Value& written = total.folded[0];
  const Values operands = operands_of_pairs(total.folded, axes_of(&columns)).value();
  Substitution along_depth({{written, depth.loop}});
  const Value term = Extraction([&](const Value& node) -> std::optional<Value> {
    if (contains(operands, node)) return staged(along_depth(node));
    if (node.depends_on(written) || node->type != Type::kReal)
      return node.is(Kind::kFold) ? std::optional(node) : std::nullopt;
    if (inside.contains(node)) return inside.at(node);
    if (!node.depends_on_data() || is_uniform(node)) return node;
    return element(values_.hold(with(inside, node), DType::kF32, columns, stores),
                   block_.own_point(columns.length));
  })(total.folded[1]);

  const Value trips = loop_variable(0, int_value(depth.length / kPairsPerTrip), "");
  const Value trip = block_.new_variable(trips, depth.loop->label);
  const Value own_term = values_.placed(along_depth(term), &columns);
  Partial next{total.so_far()};
  for (int step = 0; step < kPairsPerTrip; ++step) {
    const Value at = trip * int_value(kPairsPerTrip) + int_value(step);
    Substitution there({{position, at}, {depth.loop, depth.start + at}}, depth.has(at));
    next = accumulate(how, next, filtered(how, depth.has(at), {there(own_term)}), true);
  }
  Loop loop{.variable = trip, .extent = extent_of(trips), .original = trips, .unroll = 2};
  block_.run({own_store(total.array, total.at, next.value, block_.ids())}, loop.body);
  return loop;
}

void Sweeper::finish(const Sweep& sweep, Known& known, Code& code) {
  const ThreadIds& ids = block_.ids();
  const Values row{block_.own_row()};
  std::vector<Store> stores;
  for (const Total& total : sweep.totals) {
    if (total.how != Swept::kRow) {
      known.emplace(total.folded, total.so_far());
      continue;
    }
    const Combine how = total.folded->combine;
    const BufferRef whole =
        block_.new_array(Buffer::Role::kPrivate, total.array->name, DType::kF32, extents_of(row));
    const Value all = block_.across_row(how, total.so_far());
    stores.push_back(own_store(whole, row, all, ids));
    known.emplace(total.folded, element(whole, row));
    if (!total.has_terms) continue;
    // Terms that are all -inf were shifted by 0 instead.
    const Value has_terms = block_.across_row(Combine::kOr, element(total.has_terms, total.at));
    stores.push_back(failing(values_.exists(nullptr) & has_terms &
                             equal(all, identity(how, Type::kReal).value)));
  }
  block_.run(stores, code);
}

Store Sweeper::failing(const Value& condition) const {
  Values loops = condition.variables();
  std::erase_if(loops, [&](const Value& loop) {
    return loop == block_.ids().thread || loop == block_.ids().lane;
  });
  std::ranges::stable_partition(loops, [&](const Value& loop) { return loop == block_.own_row(); });
  return {failed_, {int_value(0)}, constant(true), condition, loops};
}

Store Sweeper::fail_on_nan(const Value& result, const Span* columns) const {
  return failing(values_.exists(columns) & !equal(result, result));
}

}  // namespace og
