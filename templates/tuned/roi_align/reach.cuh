// Which patches reach which tiles of the images.
//
// There is a set of patches, one bit for each, for every image, every row of tiles and every column
// of tiles. A tile's patches are in all three of its sets. So they are found 1,024 at a time, in
// their own order, and making the sets takes no atomics and no sort.

struct Tiling {
  og_i64 images;
  int down;
  int across;

  template <class Image>
  static OG_INLINE Tiling of(const Image& image) {
    return {image.size[0], (int)ceil_divide(image.size[2], kTileH),
            (int)ceil_divide(image.size[3], kTileW)};
  }

  OG_INLINE og_i64 set_of_row(int row) const { return images + row; }
  OG_INLINE og_i64 set_of_column(int column) const { return images + down + column; }

  OG_INLINE bool has(og_i64 set, const Patch& patch) const {
    if (set < images) return patch.image == set;
    const int row = set - set_of_row(0);
    const int column = set - set_of_column(0);
    return column < 0 ? patch.rows.may_reach(row * kTileH, (row + 1) * kTileH)
                      : patch.columns.may_reach(column * kTileW, (column + 1) * kTileW);
  }
};

// A block makes one word of every set, and its warps share the sets out.
template <class Boxes, class Batch, class Image, class Sets>
OG_INLINE void find_reach(const Boxes& boxes, const Batch& batch, const Image& image,
                          const Sets& sets, float scale, og_note* noted) {
  const int lane = threadIdx.x % kWarp;
  const og_i64 patches = boxes.size[0] * kPatchesPerBox;
  const og_i64 number = (og_i64)blockIdx.x * kWarp + lane;
  const Patch patch = patch_of(og_min_i64(number, patches - 1), image, boxes, batch, scale);
  const bool counts = check_image(patch, image.size[0], noted) && number < patches;

  const Tiling tiling = Tiling::of(image);
  for (og_i64 set = threadIdx.x / kWarp; set < sets.size[0]; set += blockDim.x / kWarp) {
    const og_u32 word = __ballot_sync(kAllLanes, counts && tiling.has(set, patch));
    if (lane == 0) sets.data[set * sets.stride[0] + blockIdx.x] = word;
  }
}

// Goes through the patches that may reach one tile. A whole warp must call it together.
class PatchFinder {
 public:
  template <class Sets>
  OG_INLINE PatchFinder(const Sets& sets, const Tiling& tiling, og_i64 image, int row, int column)
      : of_image_(sets.data + image * sets.stride[0]),
        of_row_(sets.data + tiling.set_of_row(row) * sets.stride[0]),
        of_column_(sets.data + tiling.set_of_column(column) * sets.stride[0]),
        words_(sets.size[1]) {}

  // Negative once there are no more.
  OG_INLINE int next() {
    const int lane = threadIdx.x % kWarp;
    og_u32 lanes;
    while ((lanes = __ballot_sync(kAllLanes, bits_ != 0)) == 0) {
      if (first_word_ + kWarp >= words_) return -1;
      first_word_ += kWarp;
      const int word = first_word_ + lane;
      if (word < words_) bits_ = of_image_[word] & of_row_[word] & of_column_[word];
    }
    const int holder = lowest_bit(lanes);
    const int bit = __shfl_sync(kAllLanes, lowest_bit(bits_), holder);
    if (lane == holder) bits_ &= bits_ - 1;
    return (first_word_ + holder) * kWarp + bit;
  }

 private:
  const og_u32* of_image_;
  const og_u32* of_row_;
  const og_u32* of_column_;
  int words_;
  int first_word_ = -kWarp;  // Lane 0 has this one.
  og_u32 bits_ = 0;          // What is left of this lane's word.
};
