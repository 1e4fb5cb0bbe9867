// A warp's product of matrices, on tensor cores.
//
// Thread 4 * i + k of the warp holds rows i, i + 8, i + 16, ... of a private matrix. Of each it has
// columns 2 * k and 2 * k + 1, then 2 * k + 8 and 2 * k + 9, and so on, and its array lists them in
// that order. Sums come out in this layout and left factors go in in it, so one product can feed
// the next from registers.

#define OG_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// A thread's share of 16 lines of a factor, each 16 deep: four pairs of neighbours along the depth.
// A left factor's lines are its rows, and a right factor's its columns.
template <class Format>
struct og_square {
  typename Format::pair pairs[4];
};

// Where a pair lies, from the thread's first. The two factors want them in different orders.
OG_INLINE int og_line_of(int pair, bool is_left) { return 8 * (is_left ? pair % 2 : pair / 2); }
OG_INLINE int og_depth_of(int pair, bool is_left) { return 8 * (is_left ? pair / 2 : pair % 2); }

// The formats in which a factor is kept.

struct og_f32_format {
  typedef float element;
  typedef og_pack<float, 2> pair;
  static constexpr int kParts = 2;
  static OG_INLINE pair join(float first, float second) { return {{first, second}}; }
  static OG_INLINE float get(pair both, int i) { return both.get(i); }
};

struct og_half_format {
  typedef og_u16 element;
  typedef og_u32 pair;
  static constexpr int kParts = 1;
  static OG_INLINE pair join(og_u32 first, og_u32 second) { return first | second << 16; }
};

// Those in which it is multiplied. `words` has a square's high part and, if it is split,
// its low part.

struct og_f16_format : og_half_format {
  static constexpr int kWords = 4;
  static OG_INLINE float get(pair both, int i) { return og_f16_to_f32((og_u16)(both >> 16 * i)); }

  template <bool kSplits, class Kept>
  static OG_INLINE void split(const og_square<Kept>& square, bool, og_u32 (*words)[4]) {
    OG_EACH(i, 4) {
      if constexpr (Kept::kParts == 1) {
        words[0][i] = square.pairs[i];
      } else {
        words[0][i] = og_pack_f16(Kept::get(square.pairs[i], 0), Kept::get(square.pairs[i], 1));
      }
    }
  }

  static OG_INLINE void multiply(float* upper, float* lower, const og_u32* a, const og_u32* b) {
    og_mma_f16(upper, lower, a, b);
  }
};

struct og_bf16_format : og_half_format {
  static constexpr int kWords = 4;
  static OG_INLINE float get(pair both, int i) {
    return og_bits_to_f32(i == 0 ? both << 16 : both & 0xffff0000u);
  }

  template <bool kSplits, class Kept>
  static OG_INLINE void split(const og_square<Kept>& square, bool, og_u32 (*words)[4]) {
    OG_EACH(i, 4) {
      if constexpr (Kept::kParts == 1) {
        words[0][i] = square.pairs[i];
      } else {
        const float first = Kept::get(square.pairs[i], 0), second = Kept::get(square.pairs[i], 1);
        const og_u32 high = words[0][i] = og_pack_bf16(first, second);
        if (kSplits) words[1][i] = og_pack_bf16(first - get(high, 0), second - get(high, 1));
      }
    }
  }

  static OG_INLINE void multiply(float* upper, float* lower, const og_u32* a, const og_u32* b) {
    og_mma_bf16(upper, lower, a, b);
  }
};

// The instruction takes a depth of 8, of which a thread has k and k + 4. Both factors give it 2 * k
// and 2 * k + 1 instead, which only reorders the terms.
struct og_tf32_format {
  static constexpr int kWords = 8;

  template <bool kSplits, class Kept>
  static OG_INLINE void split(const og_square<Kept>& square, bool is_left, og_u32 (*words)[8]) {
    OG_EACH(pair, 4) OG_EACH(i, 2) {
      const int word = is_left ? pair / 2 * 4 + 2 * i + pair % 2 : 2 * pair + i;
      const float whole = Kept::get(square.pairs[pair], i);
      const og_u32 bits = og_f32_to_bits(whole);
      // The instruction ignores the last 13 bits, so the high part is rounded here.
      words[0][word] = Kept::kParts == 1 ? bits : (bits + 0x1000u) & 0xffffe000u;
      if (kSplits) words[1][word] = og_f32_to_bits(whole - og_bits_to_f32(words[0][word]));
      // That can carry a NaN round to zero, and only a low part would still show it.
      if (!kSplits && whole != whole) words[0][word] = 0x7fc00000u;
    }
  }

  static OG_INLINE void multiply(float* upper, float* lower, const og_u32* a, const og_u32* b) {
    og_mma_tf32(upper, lower, a, b);
    og_mma_tf32(upper, lower, a + 4, b + 2);
  }
};

// A left factor in a private array.
template <class Format, int kDepth>
struct og_held {
  typedef Format format;
  const typename Format::element* array;

  OG_INLINE og_square<Format> square(int line, int depth, bool is_left) const {
    og_square<Format> found;
    OG_EACH(pair, 4) {
      const int at = (line + og_line_of(pair, is_left)) / 8 * (kDepth / 4) +
                     (depth + og_depth_of(pair, is_left)) / 4;
      found.pairs[pair] = Format::join(array[at], array[at + 1]);
    }
    return found;
  }
};

// A factor in shared memory, whose neighbours in memory lie along its depth or across it. Each row
// of the tile is swizzled, as jit/contraction/swizzle.h says.
template <class Format, int kPitch, bool kAlongDepth>
struct og_staged {
  typedef Format format;
  typedef typename Format::element element;
  const element* tile;
  int first_line;

  static constexpr int kBankRow = 128 / sizeof(element);
  static constexpr int kGroup = (kPitch & -kPitch) < kBankRow ? kPitch & -kPitch : kBankRow;

  // Of the square that starts at `line` and `depth`. Those are constants once loops are unrolled,
  // and are kept apart from the thread's own numbers so that they become offsets.
  OG_INLINE const element* at(int line, int depth, og_u32 own_line, og_u32 own_depth) const {
    const og_u32 row = kAlongDepth ? first_line + line : depth;
    const og_u32 column = kAlongDepth ? depth : first_line + line;
    const og_u32 own_row = kAlongDepth ? own_line : own_depth;
    const og_u32 own_column = kAlongDepth ? own_depth : own_line;
    const og_u32 gray = own_row % 8 ^ own_row % 8 / 2;
    const og_u32 twist = (gray % 4 * 2 + gray / 4) / (64 / kGroup) * 8;
    return tile + (int)(row * kPitch + column / kGroup * kGroup) +
           (int)(own_row * kPitch + (column % kGroup ^ (own_column ^ twist)));
  }

  OG_INLINE og_square<Format> square(int line, int depth, bool is_left) const {
    const og_u32 thread = threadIdx.x % 32;
    og_square<Format> found;
    if constexpr (Format::kParts == 1) {
      const og_u32 own_line = og_line_of(thread / 8, is_left) + (kAlongDepth ? thread % 8 : 0);
      const og_u32 own_depth = og_depth_of(thread / 8, is_left) + (kAlongDepth ? 0 : thread % 8);
      og_load_matrices(found.pairs, at(line, depth, own_line, own_depth), !kAlongDepth);
    } else {
      OG_EACH(pair, 4) {
        const og_u32 own_line = og_line_of(pair, is_left) + thread / 4;
        const og_u32 own_depth = og_depth_of(pair, is_left) + thread % 4 * 2;
        const float* first = at(line, depth, own_line, own_depth);
        found.pairs[pair] = kAlongDepth
                                ? Format::pair::load(first, true)
                                : Format::join(*first, *at(line, depth, own_line, own_depth + 1));
      }
    }
    return found;
  }
};

template <class Format, int kRows, int kColumns, int kDepth, bool kSplits, bool kAddsApart,
          class Left, class Right>
OG_INLINE void og_multiply(float* sums, Left left, Right right) {
  constexpr int kPerRow = kColumns / 4;
  OG_EACH(step, kDepth / 16) {
    og_u32 a[kRows / 16][2][Format::kWords];
    OG_EACH(slab, kRows / 16)
    Format::template split<kSplits>(left.square(16 * slab, 16 * step, true), true, a[slab]);
    OG_EACH(strip, kColumns / 16) {
      og_u32 b[2][Format::kWords];
      Format::template split<kSplits>(right.square(16 * strip, 16 * step, false), false, b);
      OG_EACH(slab, kRows / 16) OG_EACH(side, 2) {
        float* const total = sums + 2 * slab * kPerRow + 4 * strip + 2 * side;
        float apart[4] = {};
        float* const upper = kAddsApart ? apart : total;
        float* const lower = kAddsApart ? apart + 2 : total + kPerRow;
        const int word = side * Format::kWords / 2;
        if (kSplits && Left::format::kParts == 2)
          Format::multiply(upper, lower, a[slab][1], b[0] + word);
        if (kSplits && Right::format::kParts == 2)
          Format::multiply(upper, lower, a[slab][0], b[1] + word);
        Format::multiply(upper, lower, a[slab][0], b[0] + word);
        if (kAddsApart) OG_EACH(i, 4) total[i / 2 * kPerRow + i % 2] += apart[i];
      }
    }
  }
}
