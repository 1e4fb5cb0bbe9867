// Where RoiAlign samples. Positions feed jumps, so each is computed by the same operations as in
// templates/ops/roi_align.og.
//
// A sample's weight on a pixel is a weight along the rows times one along the columns, so each axis
// is worked out alone. The unit of work is a patch: up to kMostBins by kMostBins bins of one box.
//
// The constants that are not defined here come from jit/tuned/roi_align.cpp.

constexpr int kMostBins = kWarp / 2;  // One warp works out a patch, a lane to a row or a column.
constexpr int kPatchesDown = (kOutH + kPatchH - 1) / kPatchH;
constexpr int kPatchesAcross = (kOutW + kPatchW - 1) / kPatchW;
constexpr int kPatchesPerBox = kPatchesDown * kPatchesAcross;

// A pixel along one axis, and its share of a bin.
struct Tap {
  int pixel;
  float weight;
};

// The rows of a patch, or its columns.
struct Axis {
  float edge;  // Of the box.
  float bin_size;
  int samples;  // In each bin. There are none unless it is positive.
  int pixels;   // In the image.
  int first_bin;
  int bins;

  static OG_INLINE Axis of(float from, float to, float scale, int box_bins, int pixels,
                           int first_bin, int patch_bins) {
    const float edge = from * scale - (kAligned ? 0.5f : 0.0f);
    const float length = (to * scale - (kAligned ? 0.5f : 0.0f)) - edge;
    const float bin_size = (kAligned ? length : og_max(length, 1.0f)) / box_bins;
    const int samples = kSamplingRatio > 0 ? kSamplingRatio : og_to_narrow_int(og_ceil(bin_size));
    return {edge,   bin_size,  samples,
            pixels, first_bin, og_min_i32(patch_bins, box_bins - first_bin)};
  }

  OG_INLINE float start_of(int bin) const { return edge + (first_bin + bin) * bin_size; }

  // How many samples of a bin need a look. The others of a huge box are outside the image.
  OG_INLINE int visits() const {
    return kSamplingRatio > 0 ? samples : og_min_i32(samples, 2 * pixels + 6);
  }

  // Calls `take` with both taps of each sample on the image, among the visits [from, to) of a bin.
  template <class Take>
  OG_INLINE void for_each_tap(int bin, int from, int to, Take take) const {
    if (bin >= bins || samples < 1) return;
    const float start = start_of(bin);
    int skipped = 0;
    if (kSamplingRatio == 0 && start < -1) {
      const int before = og_to_narrow_int((-1 - start) / bin_size * samples);
      skipped = og_max_i32(og_min_i32(before, samples) - 1, 0);
    }
    const float share = 1.0f / samples;
    const int end = og_min_i32(skipped + og_min_i32(to, visits()), samples);
    for (int sample = skipped + from; sample < end; ++sample) {
      const float position = start + (sample + 0.5f) * bin_size / samples;
      if (!(-1 <= position && position <= pixels)) continue;
      const int low = og_min_i32(og_max_i32((int)position, 0), pixels - 1);
      const float fraction = og_min(og_max(position, 0.0f), (float)(pixels - 1)) - low;
      take(Tap{low, (1 - fraction) * share});
      take(Tap{og_min_i32(low + 1, pixels - 1), fraction * share});
    }
  }

  // False only if no tap is among the pixels [from, to).
  OG_INLINE bool may_reach(int from, int to) const {
    // Rounding may take a sample a little past the end of its bin, but keeps the order of sums.
    const float first = start_of(0);
    const float last = start_of(bins - 1) + bin_size * 1.001f;
    return samples > 0 && og_max(first, last) >= from - 1 && og_min(first, last) <= to;
  }
};

struct Patch {
  og_i64 box;
  og_i64 image;  // Not checked yet.
  Axis rows;
  Axis columns;

  // Lanes 0 to 15 of a warp have the bins of the rows, and the others those of the columns.
  template <class Take>
  OG_INLINE void for_each_tap_of_lane(int lane, int first_row_visit, int first_column_visit,
                                      int visits, Take take) const {
    const bool is_row = lane < kMostBins;
    const Axis axis = is_row ? rows : columns;
    const int from = is_row ? first_row_visit : first_column_visit;
    axis.for_each_tap(lane % kMostBins, from, from + visits, take);
  }
};

template <class Image, class Boxes, class Batch>
OG_INLINE Patch patch_of(og_i64 number, const Image& image, const Boxes& boxes, const Batch& batch,
                         float scale) {
  const og_i64 box = number / kPatchesPerBox;
  const int part = number % kPatchesPerBox;
  float corner[4];
  OG_UNROLLED(i, 4)
  corner[i] = boxes.widen(boxes.data[box * boxes.stride[0] + i * boxes.stride[1]]);
  return {box, (og_i64)batch.data[box * batch.stride[0]],
          Axis::of(corner[1], corner[3], scale, kOutH, image.size[2],
                   part / kPatchesAcross * kPatchH, kPatchH),
          Axis::of(corner[0], corner[2], scale, kOutW, image.size[3],
                   part % kPatchesAcross * kPatchW, kPatchW)};
}

OG_INLINE bool check_image(const Patch& patch, og_i64 images, og_note* noted) {
  return og_check(noted, 0, 0 <= patch.image && patch.image < images, patch.image, images);
}

// A warp is kGroups groups of lanes, each with kChannels channels of its own. The groups take turns
// in runs of kRun, so that with the channels last a warp's accesses are wide and lie together.
constexpr int kWarpChannels = kGroups * kChannels;

OG_INLINE constexpr int channel_offset(int k) { return k / kRun * kRun * kGroups + k % kRun; }

// The channels of one thread: `first` plus each channel_offset.
struct Channels {
  og_i64 first;
  og_i64 count;  // In the tensor.

  OG_INLINE bool has(int k) const { return kWholeBlocks || first + channel_offset(k) < count; }
};
