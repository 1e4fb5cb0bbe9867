// The gradient of RoiAlign's average in the image. A block owns one tile of some channels.
//
// It gathers from each patch that reaches the tile, in order, and stores each pixel once: there are
// no atomics and no clear, and every run gives the same bits. A thread has one column of the tile.
// For each row of bins it first sums along the row, and then adds that to the pixels below it.

constexpr int kWarps = kThreads / kWarp;

struct Tile {
  og_i64 image;
  int top;
  int left;
};

// The bins [first, end) of a patch along one axis.
struct alignas(8) Bins {
  int first;
  int end;

  static OG_INLINE Bins spanning(og_u32 bits) {
    return bits == 0 ? Bins{0, 0} : Bins{lowest_bit(bits), highest_bit(bits) + 1};
  }
};

// What one patch gives to one tile. Only a pixel that has a tap may take from a bin, since a weight
// of zero would still spread an infinity.
struct Weights {
  // The padding puts each lane's row in other banks.
  static constexpr int kPitch = kTileW + 4;
  static_assert(kTileH <= kTileW);

  alignas(16) float of[kWarp][kPitch];  // By the lane that has the bin, then by the tile's pixel.
  og_u32 rows_of_bin[kMostBins];        // A bit for each row of the tile that has a tap.
  Bins bins_of_column[kTileW];
  Bins row_bins;

  og_i64 corner;  // Where the patch starts among the cotangents.

  // A whole warp must call it together.
  template <class Pooled>
  OG_INLINE void weigh(const Patch& patch, const Tile& tile, const Pooled& d_y) {
    const int lane = threadIdx.x % kWarp;
    const bool is_row = lane < kMostBins;
    OG_UNROLLED(i, kTileW) of[lane][i] = 0;
    og_u32 pixels = 0;
    const int visits = og_max_i32(patch.rows.visits(), patch.columns.visits());
    patch.for_each_tap_of_lane(lane, 0, 0, visits, [&](Tap tap) {
      const og_u32 pixel = tap.pixel - (is_row ? tile.top : tile.left);
      if (pixel >= (is_row ? kTileH : kTileW)) return;
      of[lane][pixel] += tap.weight;
      pixels |= 1u << pixel;
    });

    og_u32 reaching_lane = 0;
    OG_UNROLLED(column, kTileW) {
      const og_u32 reaching = __ballot_sync(kAllLanes, pixels >> column & 1) >> kMostBins;
      if (lane == column) reaching_lane = reaching;
    }
    const og_u32 reaching_tile = __ballot_sync(kAllLanes, pixels != 0);
    if (is_row) rows_of_bin[lane] = pixels;
    if (lane < kTileW) bins_of_column[lane] = Bins::spanning(reaching_lane);
    if (lane != 0) return;
    const bool has_columns = reaching_tile >> kMostBins != 0;
    row_bins = Bins::spanning(has_columns ? reaching_tile % (1u << kMostBins) : 0);
    corner = patch.box * d_y.stride[0] + patch.rows.first_bin * d_y.stride[2] +
             patch.columns.first_bin * d_y.stride[3];
  }
};

// One column of a tile, in some channels.
typedef float Column[kTileH][kChannels];

template <class Pooled>
OG_INLINE void gather(const Weights& weights, const Pooled& d_y, Channels channels, int column,
                      Column& sums) {
  const auto* const patch = d_y.data + weights.corner + channels.first * d_y.stride[1];
  const Bins rows = weights.row_bins;
  const Bins columns = weights.bins_of_column[column];
  const auto cotangent = [&](int k, int p, int q) {
    return d_y.widen(
        patch[channel_offset(k) * d_y.stride[1] + p * d_y.stride[2] + q * d_y.stride[3]]);
  };
  // Rows of bins go several at once, so that the waits for their loads overlap.
#pragma unroll 1
  for (int first = rows.first; first < rows.end; first += kRowsAtOnce) {
    float along[kRowsAtOnce][kChannels] = {};
#pragma unroll 1
    for (int q = columns.first; q < columns.end; ++q) {
      const float weight = weights.of[kMostBins + q][column];
      OG_UNROLLED(i, kRowsAtOnce) OG_UNROLLED(k, kChannels) {
        if ((i > 0 && first + i >= rows.end) || !channels.has(k)) continue;
        along[i][k] = og_fma(weight, cotangent(k, first + i, q), along[i][k]);
      }
    }
    OG_UNROLLED(i, kRowsAtOnce) {
      if (i > 0 && first + i >= rows.end) break;
      const og_u32 tapped = weights.rows_of_bin[first + i];
      float weight[kTileH];
      OG_UNROLLED(row, kTileH) weight[row] = weights.of[first + i][row];
      OG_UNROLLED(row, kTileH) {
        if ((tapped >> row & 1) == 0) continue;
        OG_UNROLLED(k, kChannels) sums[row][k] = og_fma(weight[row], along[i][k], sums[row][k]);
      }
    }
  }
}

template <class Image>
OG_INLINE void store_column(const Image& d_x, const Tile& tile, Channels channels, int column,
                            const Column& sums) {
  if (tile.left + column >= d_x.size[3]) return;
  auto* const top = d_x.data + tile.image * d_x.stride[0] + channels.first * d_x.stride[1] +
                    tile.top * d_x.stride[2] + (tile.left + column) * d_x.stride[3];
  OG_UNROLLED(row, kTileH) {
    if (tile.top + row >= d_x.size[2]) return;
    auto* const pixel = top + row * d_x.stride[2];
    if constexpr (kWideAccess) {
      OG_UNROLLED(run, kChannels / kRun) {
        og_pack<typename Image::Stored, kRun> pack = {};
        OG_UNROLLED(i, kRun) pack.set(i, d_x.narrow(sums[row][run * kRun + i]));
        if (channels.has(run * kRun)) pack.store(pixel + channel_offset(run * kRun));
      }
    } else {
      OG_UNROLLED(k, kChannels) {
        if (channels.has(k)) pixel[channel_offset(k) * d_x.stride[1]] = d_x.narrow(sums[row][k]);
      }
    }
  }
}

template <class Boxes, class Batch, class Pooled, class Sets, class Image>
OG_INLINE void spread(const Boxes& boxes, const Batch& batch, const Pooled& d_y, const Sets& sets,
                      const Image& d_x, float scale) {
  __shared__ Weights weights[kWarps];

  // Neighbouring tiles run together, so that the L2 cache has the cotangents that they share.
  const Tiling tiling = Tiling::of(d_x);
  og_u32 rest = blockIdx.x;
  const auto take_digit = [&](og_u32 count) {
    const og_u32 digit = rest % count;
    rest /= count;
    return (int)digit;
  };
  const int across = take_digit(tiling.across);
  const int down = take_digit(tiling.down);
  const Tile tile = {take_digit(tiling.images), down * kTileH, across * kTileW};

  const int warp = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  const Channels channels = {((og_i64)rest * kWarps + warp) * kWarpChannels + lane / kTileW * kRun,
                             d_x.size[1]};

  Column sums = {};
  PatchFinder finder(sets, tiling, tile.image, down, across);
  for (;;) {
    // Each warp weighs one of the next patches, and then all gather from all of them.
    int found = 0;
    int mine = -1;
    for (int number; found < kWarps && (number = finder.next()) >= 0; ++found) {
      if (found == warp) mine = number;
    }
    if (mine >= 0) weights[warp].weigh(patch_of(mine, d_x, boxes, batch, scale), tile, d_y);
    __syncthreads();
#pragma unroll 1
    for (int i = 0; i < found; ++i) gather(weights[i], d_y, channels, lane % kTileW, sums);
    if (found < kWarps) break;
    __syncthreads();
  }
  store_column(d_x, tile, channels, lane % kTileW, sums);
}
