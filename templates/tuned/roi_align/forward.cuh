// RoiAlign's average. A block makes one patch of some channels.
//
// It lists each bin's taps once, merging those that share a pixel. A thread then has one column of
// bins and walks down the image. It pools each row of pixels once, and keeps the last even and odd
// ones for the bins below. The results leave through shared memory, so that their stores are
// contiguous.

// Each of kBands warps takes some rows of bins, for the same channels.
constexpr int kBlockChannels = kThreads / kWarp / kBands * kWarpChannels;
constexpr int kBandH = (kPatchH + kBands - 1) / kBands;
constexpr int kPatchBins = kPatchH * kPatchW;
// A bin with more samples than this along an axis takes several rounds.
constexpr int kRoundSamples = kSamplingRatio > 0 && kSamplingRatio < 8 ? kSamplingRatio : 8;

// By the lane that made each: the bins of the rows, then those of the columns.
struct TapLists {
  alignas(8) Tap taps[2 * kRoundSamples][kWarp];
  int length[kWarp];

  OG_INLINE void list(const Patch& patch, int lane, int first_row_visit, int first_column_visit) {
    int count = 0;
    const auto add = [&](Tap tap) {
      for (int i = og_max_i32(count - 2, 0); i < count; ++i) {
        if (taps[i][lane].pixel != tap.pixel) continue;
        taps[i][lane].weight += tap.weight;
        return;
      }
      taps[count++][lane] = tap;
    };
    patch.for_each_tap_of_lane(lane, first_row_visit, first_column_visit, kRoundSamples, add);
    length[lane] = count;
  }
};

// One row of pixels, pooled over one column of bins.
struct PooledRow {
  int pixel;
  float value[kChannels];

  OG_INLINE void add_to(float* sum, float weight) const {
    OG_UNROLLED(k, kChannels) sum[k] = og_fma(weight, value[k], sum[k]);
  }
};

template <class Image>
OG_INLINE void read_pixel(const Image& x, const typename Image::Stored* pixel, Channels channels,
                          float* value) {
  if constexpr (kWideAccess) {
    OG_UNROLLED(run, kChannels / kRun) {
      const auto pack = og_pack<typename Image::Stored, kRun>::load(
          pixel + channel_offset(run * kRun), channels.has(run * kRun));
      OG_UNROLLED(i, kRun) value[run * kRun + i] = x.widen(pack.get(i));
    }
  } else {
    OG_UNROLLED(k, kChannels) {
      value[k] = channels.has(k) ? x.widen(pixel[channel_offset(k) * x.stride[1]]) : 0;
    }
  }
}

template <class Image>
OG_INLINE PooledRow pool_row(const Image& x, const typename Image::Stored* planes,
                             Channels channels, int row, const TapLists& lists, int list) {
  PooledRow pooled = {row};
  const int length = lists.length[list];
#pragma unroll 1
  for (int first = 0; first < length; first += kTapsAtOnce) {
    // All the loads come before any use, so that their waits overlap.
    float value[kTapsAtOnce][kChannels];
    float weight[kTapsAtOnce];
    OG_UNROLLED(i, kTapsAtOnce) {
      if (i > 0 && first + i >= length) continue;
      const Tap tap = lists.taps[first + i][list];
      weight[i] = tap.weight;
      read_pixel(x, planes + row * x.stride[2] + tap.pixel * x.stride[3], channels, value[i]);
    }
    OG_UNROLLED(i, kTapsAtOnce) {
      if (i > 0 && first + i >= length) continue;
      OG_UNROLLED(k, kChannels) pooled.value[k] = og_fma(weight[i], value[i][k], pooled.value[k]);
    }
  }
  return pooled;
}

// Gives `take` the sums of each bin in a band of one column.
template <class Image, class Take>
OG_INLINE void pool_band(const Image& x, const typename Image::Stored* planes, Channels channels,
                         const TapLists& lists, int band, int column, Take take) {
  PooledRow even = {-1};
  PooledRow odd = {-1};
#pragma unroll 1
  for (int bin = band * kBandH; bin < og_min_i32((band + 1) * kBandH, kPatchH); ++bin) {
    float sum[kChannels] = {};
#pragma unroll 1
    for (int i = 0; i < lists.length[bin]; ++i) {
      const Tap tap = lists.taps[i][bin];
      const auto add_through = [&](PooledRow& kept) {
        if (kept.pixel != tap.pixel) {
          kept = pool_row(x, planes, channels, tap.pixel, lists, kMostBins + column);
        }
        kept.add_to(sum, tap.weight);
      };
      if (tap.pixel % 2 == 0) {
        add_through(even);
      } else {
        add_through(odd);
      }
    }
    take(bin, sum);
  }
}

template <class Pooled>
OG_INLINE void store_patch(const Pooled& y, const Patch& patch, og_i64 first_channel,
                           const float* staged) {
  auto* const corner = y.data + patch.box * y.stride[0] + first_channel * y.stride[1] +
                       patch.rows.first_bin * y.stride[2] + patch.columns.first_bin * y.stride[3];
  const int channels =
      kWholeBlocks ? kBlockChannels : og_min_i64(kBlockChannels, y.size[1] - first_channel);
  const bool contiguous = kPatchesPerBox == 1 && y.stride[1] == kPatchBins &&
                          y.stride[2] == kPatchW && y.stride[3] == 1;
#pragma unroll 8
  for (int i = threadIdx.x; i < channels * kPatchBins; i += kThreads) {
    const int row = i % kPatchBins / kPatchW;
    const int column = i % kPatchW;
    if (contiguous) {
      corner[i] = y.narrow(staged[i]);
    } else if (row < patch.rows.bins && column < patch.columns.bins) {
      corner[i / kPatchBins * y.stride[1] + row * y.stride[2] + column * y.stride[3]] =
          y.narrow(staged[i]);
    }
  }
}

template <class Image, class Boxes, class Batch, class Pooled>
OG_INLINE void pool(const Image& x, const Boxes& boxes, const Batch& batch, const Pooled& y,
                    float scale, og_note* noted) {
  __shared__ TapLists lists;
  __shared__ float staged[kBlockChannels * kPatchBins];

  // Blocks that run together have the same channels, whose planes then stay in the L2 cache.
  const og_u32 patches = boxes.size[0] * kPatchesPerBox;
  Patch patch = patch_of(blockIdx.x % patches, x, boxes, batch, scale);
  const og_i64 first_channel = (og_i64)(blockIdx.x / patches) * kBlockChannels;
  if (!check_image(patch, x.size[0], noted)) patch.rows.edge = OG_NAN;  // So it reads nothing.

  const int warp = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  const int column = lane % kPatchW;
  const int channel = warp / kBands * kWarpChannels + lane / kPatchW * kRun;
  const Channels channels = {first_channel + channel, x.size[1]};
  const auto* const planes = x.data + patch.image * x.stride[0] + channels.first * x.stride[1];

  // There is always a first round, which gives a bin with no samples its zero.
  const int row_visits = og_max_i32(patch.rows.visits(), 1);
  const int column_visits = og_max_i32(patch.columns.visits(), 1);
  for (int down = 0; down < row_visits; down += kRoundSamples) {
    for (int across = 0; across < column_visits; across += kRoundSamples) {
      if (warp == 0) lists.list(patch, lane, down, across);
      __syncthreads();
      const auto stage = [&](int row, const float* sum) {
        OG_UNROLLED(k, kChannels) {
          float& bin = staged[(channel + channel_offset(k)) * kPatchBins + row * kPatchW + column];
          bin = down == 0 && across == 0 ? sum[k] : bin + sum[k];
        }
      };
      if (lane < kGroups * kPatchW) {
        pool_band(x, planes, channels, lists, warp % kBands, column, stage);
      }
      __syncthreads();
    }
  }
  store_patch(y, patch, first_channel, staged);
}
