#include "jit/contraction/staging.h"

#include <algorithm>

#include "jit/contraction/sweeps.h"
#include "jit/contraction/swizzle.h"
#include "jit/program/table_list.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr int kVectorBytes = 16;
/// Of the trips that compute a tile, whose loads then overlap.
constexpr int kUnrolledTrips = 8;

// Clear of those in tile_block.cpp.
constexpr std::int64_t kLine = -8;
constexpr std::int64_t kElement = -10;
constexpr std::int64_t kCopiedLane = -12;
constexpr std::int64_t kTrip = -14;

/// Of the reads that both loops move. One such as a mask's is a small part of the traffic.
bool is_contiguous_along(const Value& value, const Value& loop, const Value& other) {
  return std::ranges::any_of(reads_in({value}), [&](const TensorAccess& read) {
    const Value address = address_of(*read.buffer, read.indices);
    const auto at = [&](int position) {
      return Substitution({{loop, int_value(position)}})(address);
    };
    return address.depends_on(other) && int_constant(at(1) - at(0)) == 1;
  });
}

Value lane_of_a_copy(DType format) {
  return loop_variable(kCopiedLane, int_value(kVectorBytes / size_in_bytes(format)), "lane");
}

}  // namespace

Value Span::has(const Value& position) const { return less(start + position, extent_of(loop)); }

Values SharedTile::at(const Value& first, const Value& along_first,
                      const Value& along_other) const {
  return first == lines ? Values{copy, along_first, along_other}
                        : Values{copy, along_other, along_first};
}

DType format_for(const Value& value) {
  if (value->type == Type::kInt) return DType::kI32;
  const std::optional<Value> read = read_behind(value);
  return read && size_in_bytes((*read)->buffer->dtype) == 2 ? (*read)->buffer->dtype : DType::kF32;
}

Staging::Staging(TileBlock& block, const Staging& outer, const Value& chunk)
    : block_(block),
      depth_(outer.depth_ + 1),
      chunk_(chunk),
      any_chunk_(block.new_loop(int_value(chunk->bounds.high + 1), chunk->label)) {}

Staging& Staging::inner_of(const Span& across, const Span& depth) {
  return *(across.staging->depth_ > depth.staging->depth_ ? across : depth).staging;
}

Staging::Contents Staging::contents_of(const Value& value, const Span& across,
                                       const Span& depth) const {
  const bool runs_across = across.length > 1 &&
                           is_contiguous_along(value, across.loop, depth.loop) &&
                           !is_contiguous_along(value, depth.loop, across.loop);
  const Span& lines = runs_across ? depth : across;
  const Span& elements = runs_across ? across : depth;
  const Value line = loop_variable(kLine, int_value(lines.length), "line");
  const Value element = loop_variable(kElement, int_value(elements.length), "element");
  Substitution::Bindings point;
  Value exists = constant(true);
  for (auto [span, position] : {std::pair(lines, line), std::pair(elements, element)}) {
    if (span.staging == this && is_a_loop()) span.start = any_chunk_ * int_value(span.length);
    point.emplace_back(span.loop, span.start + position);
    exists = exists & span.has(position);
  }
  return {only_if(exists, Substitution(point, exists)(value)).labelled(value->label), line, element,
          lines.loop};
}

bool Staging::can_copy(const Contents& contents) const {
  const Value read = flattened(contents.value);
  if (!read.is(Kind::kLoad) || read->buffer->dtype != format_for(contents.value) ||
      holds_any(read, is_fold) || read.has_checks()) {
    return false;
  }
  const Value lane = lane_of_a_copy(read->buffer->dtype);
  const Value vector =
      loop_variable(kTrip, floor_divide(extent_of(contents.element), extent_of(lane)), "vector");
  Substitution in_vectors({{contents.element, vector * extent_of(lane) + lane}});
  return block_.is_one_vector(*read->buffer, in_vectors(read[1]), in_vectors(read[0]), lane);
}

bool Staging::is_a_copy(const Value& value, const Span& across, const Span& depth) {
  const Staging& staging = inner_of(across, depth);
  return staging.can_copy(staging.contents_of(value, across, depth));
}

SharedTile Staging::tile_of(const Value& value, const Span& across, const Span& depth,
                            Reading reading) {
  Staging& staging = inner_of(across, depth);
  const Contents contents = staging.contents_of(value, across, depth);
  auto known = std::ranges::find_if(staging.tiles_, [&](const Tile& tile) {
    return tile.reading == reading && flattened(tile.contents.value) == flattened(contents.value) &&
           tile.contents.line == contents.line && tile.contents.element == contents.element;
  });
  if (known == staging.tiles_.end()) {
    const DType format = format_for(value);
    const int padding = reading == Reading::kElements ? kVectorBytes / size_in_bytes(format) : 0;
    const Value pitch = extent_of(contents.element) + int_value(padding);
    const Values shape{int_value(staging.is_a_loop() ? 2 : 1), extent_of(contents.line), pitch};
    const std::string& name = read_behind(value).value_or(value)->label;
    known = staging.tiles_.insert(
        known,
        {staging.block_.new_array(Buffer::Role::kShared, name, format, shape), contents, reading});
  }
  return {known->array, modulo(staging.chunk_, int_value(2)), contents.loop_of_lines};
}

Value Staging::trips_for(const Contents& contents, std::int64_t width) const {
  return ceil_divide(extent_of(contents.line) * extent_of(contents.element),
                     width * block_.threads());
}

Staging::Share Staging::share_of(const Tile& tile, const Value& chunk, const Value& trip,
                                 const Value& lane) const {
  const auto& [array, contents, reading] = tile;
  const Value per_line = floor_divide(extent_of(contents.element), extent_of(lane));
  const Value vector = trip * int_value(block_.threads()) + block_.ids().thread;
  const Value line = floor_divide(vector, per_line);
  const Value in_line = modulo(vector, per_line);
  const Value element = in_line * extent_of(lane) + lane;
  const Value place = reading == Reading::kSquares
                          ? swizzled(*array, line, in_line, lane->bounds.high + 1)
                          : in_line;
  const Value exists = less(line, extent_of(contents.line));
  Substitution::Bindings point{{contents.line, line}, {contents.element, element}};
  if (is_a_loop()) point.emplace_back(any_chunk_, chunk);
  return {exists,
          {modulo(chunk, array->shape[0]), line, place * extent_of(lane) + lane},
          Substitution(point, exists)};
}

void Staging::start_copies(const Value& chunk, const Value& exists, Code& code) {
  for (const Tile& tile : tiles_) {
    const auto& [array, contents, reading] = tile;
    if (!can_copy(contents)) continue;
    const Value lane = lane_of_a_copy(array->dtype);
    const Value loop = loop_variable(kTrip, trips_for(contents, lane->bounds.high + 1), "trip");
    const Value trip = block_.new_variable(loop, "trip");
    Share share = share_of(tile, chunk, trip, lane);
    Substitution first({{lane, int_value(0)}});
    // Piece by piece, since a load whose mask fails would be simplified away.
    Value::Node read = flattened(contents.value).node();
    for (Value& operand : read.operands) operand = block_.spelt(first(share.there(operand)));
    Code body{{AsyncCopy{Value(std::move(read)), array, first(address_of(*array, share.at)),
                         block_.spelt(exists & share.exists)}}};
    code.push_back({Loop{.variable = trip,
                         .extent = extent_of(loop),
                         .original = loop,
                         .body = std::move(body),
                         .unroll = static_cast<int>(loop->bounds.high + 1)}});
  }
}

void Staging::compute_the_rest(const Value& chunk, const Value& exists, Code& code) {
  std::vector<Store> stores;
  for (const Tile& tile : tiles_) {
    const auto& [array, contents, reading] = tile;
    if (can_copy(contents)) continue;
    const Value& lane = block_.ids().lane;
    const Value trip = loop_variable(kTrip, trips_for(contents, lane->bounds.high + 1), "trip");
    Share share = share_of(tile, chunk, trip, lane);
    stores.push_back({array, share.at, share.there(contents.value), exists & share.exists, {trip}});
  }
  block_.run(stores, code, kUnrolledTrips);
}

}  // namespace og
