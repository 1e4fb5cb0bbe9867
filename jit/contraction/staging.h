// The operands that a block shares, as tiles in shared memory. Those of a loop have two copies, so
// that the next chunk arrives while this one is in use:
//
//   fill(first)
//   for chunk { wait; start to copy(chunk + 1); use(chunk); compute what is no copy(chunk + 1) }
#pragma once

#include "jit/contraction/tile_block.h"

namespace og {

class Staging;

/// The part of one loop that a tile covers.
struct Span {
  Value loop;
  Value start;
  int length;
  Staging* staging;  // Whose trips move it.

  /// Whether the loop has that position, counted from the start.
  [[nodiscard]] Value has(const Value& position) const;
};

/// A value at each point of two spans.
struct SharedTile {
  BufferRef array;  // Its copies, their lines, and the elements of each.
  Value copy;       // That is in use.
  Value lines;      // The loop of the span that has a line for each position.

  /// Where the point lies whose positions along the loop `first` and along the other are these.
  /// Not for a swizzled tile.
  [[nodiscard]] Values at(const Value& first, const Value& along_first,
                          const Value& along_other) const;
};

/// The format that holds it exactly: a tensor's own, if it is read from halves, and else f32. An
/// int must fit 32 bits.
DType format_for(const Value& value);

/// How a warp reads a tile, and so what keeps its threads from meeting in a bank: a tile for
/// tensor cores is swizzled, and any other has padded lines.
enum class Reading : std::uint8_t { kSquares, kElements };

/// The tiles of one loop over chunks, or those that a kernel fills once.
class Staging {
 public:
  /// Of a kernel.
  explicit Staging(TileBlock& block) : block_(block) {}
  /// Of a loop inside `outer`. The variable `chunk` counts its chunks.
  Staging(TileBlock& block, const Staging& outer, const Value& chunk);

  [[nodiscard]] bool is_a_loop() const { return depth_ > 0; }
  [[nodiscard]] bool has_tiles() const { return !tiles_.empty(); }

  /// The tile of `value`, which is zero past the end of either loop. It belongs to the inner one of
  /// the spans' two, which fills it.
  static SharedTile tile_of(const Value& value, const Span& across, const Span& depth,
                            Reading reading);
  /// Whether that tile would be copied as it is, without passing through registers.
  static bool is_a_copy(const Value& value, const Span& across, const Span& depth);

  /// These two fill the tiles for a chunk, if it `exists`.
  void start_copies(const Value& chunk, const Value& exists, Code& code);
  void compute_the_rest(const Value& chunk, const Value& exists, Code& code);

 private:
  /// In terms of `line`, `element` and the staging's `any_chunk_`.
  struct Contents {
    Value value;
    Value line;
    Value element;
    Value loop_of_lines;
  };

  struct Tile {
    BufferRef array;
    Contents contents;
    Reading reading;
  };

  static Staging& inner_of(const Span& across, const Span& depth);
  [[nodiscard]] Contents contents_of(const Value& value, const Span& across,
                                     const Span& depth) const;
  [[nodiscard]] bool can_copy(const Contents& contents) const;

  /// What each thread takes in one trip: `width` neighbours, of which `lane` is one.
  struct Share {
    Value exists;
    Values at;
    Substitution there;  // For the contents.
  };
  [[nodiscard]] Share share_of(const Tile& tile, const Value& chunk, const Value& trip,
                               const Value& lane) const;
  [[nodiscard]] Value trips_for(const Contents& contents, std::int64_t width) const;

  TileBlock& block_;
  int depth_ = 0;
  Value chunk_ = int_value(0);
  Value any_chunk_ = int_value(0);
  std::vector<Tile> tiles_;
};

}  // namespace og
