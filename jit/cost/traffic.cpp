#include "jit/cost/traffic.h"

#include <algorithm>
#include <cmath>

#include "jit/cost/box.h"
#include "jit/cost/cpu_stride_cost.h"
#include "jit/cost/machine.h"
#include "jit/cost/streams.h"

namespace og {
namespace {

/// In bytes: a run whose ends no longer matter.
constexpr double kLongRun = 2048;
/// Shorter rows that are odd lie so close that their ends meet in the cache.
constexpr double kLongRow = 256;
/// A warp's samples along a grid fall in this many rows, and there each in a sector of its own.
constexpr double kRowsSampled = 4;

class Traffic {
 public:
  Traffic(const Workload& workload, const Placement& placement, LaunchShape& shape, Demand& demand)
      : kernel_(workload.kernel),
        profile_(workload.profile),
        target_(workload.target),
        machine_(workload.machine),
        aligned_(workload.aligned),
        placement_(placement),
        block_(placement.block()),
        shape_(shape),
        demand_(demand),
        stride_cost_(workload, placement),
        loads_(profile_.places.size()) {}

  void run() && {
    for (const Stream& stream : profile_.streams) add(stream);
    if (slab_bytes_ > machine_.last_level_cache) {
      demand_.wasted_bytes += revisited_bytes_ * (1 - machine_.last_level_cache / slab_bytes_);
    }
    add_waiting_for_loads();
    demand_.sector_cycles += stride_cost_.cycles();
  }

 private:
  /// What one loop loads.
  struct Loads {
    double words = 0;
    double misses = 0;  // Of a block, in lines.
  };

  [[nodiscard]] bool is_wide(const Stream& stream) const {
    const bool aligned = aligned_ || stream.buffer->role == Buffer::Role::kScratch;
    const bool is_load = stream.direction == Stream::Direction::kLoad;
    bool wide = false;
    for_each_axis(stream.consecutive, [&](std::size_t axis) {
      const int lanes = placement_.splits[axis].vector;
      // The only wide atomic adds four floats.
      const bool exists = stream.direction != Stream::Direction::kAdd ||
                          (stream.buffer->dtype == DType::kF32 && lanes >= 4);
      wide |= lanes > 1 && (!stream.bent[axis] || (target_.needs_aligned_vectors() && is_load)) &&
              (!target_.needs_aligned_vectors() ||
               (exists && aligned && !stream.masked[axis] && keeps_alignment(stream, axis)));
    });
    return wide;
  }

  /// If the vector runs along interleaved records, how many of the elements that its wide accesses
  /// bring are used. Otherwise 0.
  [[nodiscard]] double share_of_records(const Stream& stream) const {
    if (!target_.needs_aligned_vectors() || stream.direction == Stream::Direction::kAdd ||
        !(aligned_ || stream.buffer->role == Buffer::Role::kScratch))
      return 0;
    double share = 0;
    for_each_axis(interleaved_axes(stream) & ~stream.masked, [&](std::size_t along) {
      if (placement_.splits[along].vector == 1 || !keeps_alignment(stream, along)) return;
      double fields = stream.accesses;
      for_each_axis(stream.usage.axes, [&](std::size_t axis) {
        if (stream.strides[axis] < stream.strides[along]) fields *= placement_.splits[axis].unroll;
      });
      share = std::min(1.0, fields / stream.strides[along]);
    });
    if (stream.direction == Stream::Direction::kLoad) return share;
    // Stores gain only if they fill the records, and a whole access each.
    const double bytes =
        shape_.copies_of(stream.usage.axes).lanes * size_in_bytes(stream.buffer->dtype);
    return share == 1 && bytes >= target_.vector_bytes ? 1 : 0;
  }

  /// Whether the other axes move a vector along `along` by whole vectors, or by constants.
  [[nodiscard]] bool keeps_alignment(const Stream& stream, std::size_t along) const {
    bool keeps = true;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      keeps &= axis == along || placement_.splits[axis].unroll >= kernel_.axes[axis].extent ||
               std::fmod(stream.strides[axis], placement_.splits[along].vector) == 0;
    });
    return keeps;
  }

  /// Rows of an odd length start anywhere in a burst, so each short run of theirs breaks one, which
  /// is moved again for the rest, and twice if it is stored. A stored line fares no better if
  /// blocks share it, and its neighbours in the tile are on other pages.
  void add_broken_bursts(const Stream& stream, const Box& block) {
    const double element = size_in_bytes(stream.buffer->dtype);
    bool skewed = !aligned_ && stream.buffer->role != Buffer::Role::kScratch;
    double shortest_stride = kPage;
    Box at_once;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const double step = stream.strides[axis] * element;
      at_once.add_side(step, shape_.axis(axis).span_at_once, stream.guessed[axis]);
      skewed |= step > kLongRow && std::fmod(step, machine_.sector) != 0;
      if (step > element) shortest_stride = std::min(shortest_stride, step);
    });
    const auto breaks = [&](const Box& box, double long_enough) {
      const Box::Footprint sectors = box.footprint(element, machine_.sector);
      const double run = sectors.granules / sectors.runs * machine_.sector;
      return stream.elements * element * std::max(0.0, 1 / run - 1 / long_enough);
    };
    const bool stores = stream.direction == Stream::Direction::kStore;
    if (skewed) {
      demand_.wasted_bytes += breaks(at_once, kLongRun) * machine_.burst * (stores ? 2 : 1);
    } else if (stores && shortest_stride == kPage) {
      demand_.wasted_bytes += breaks(block, machine_.line) * machine_.burst;
    }
  }

  /// Whether several tasks own parts of one cache line, which then passes to and fro between them.
  [[nodiscard]] bool shares_lines(const Stream& stream) const {
    bool shares = false;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const double owned = stream.strides[axis] * shape_.axis(axis).span_in_block;
      shares |= shape_.axis(axis).counts.spread > 1 &&
                owned * size_in_bytes(stream.buffer->dtype) < machine_.line;
    });
    return shares;
  }

  /// A random access hits only if its working set fits the last-level cache. Spread axes that are
  /// slower than the random ones cut the tensor into slabs, which are the working set in turn.
  void add_revisits(const Stream& stream) {
    const double element = size_in_bytes(stream.buffer->dtype);
    double slab = stream.elements * element;
    double run = element;
    for_each_axis(stream.consecutive, [&](std::size_t axis) { run *= kernel_.axes[axis].extent; });
    const double fetched = element * std::max(1.0, std::max(machine_.burst, machine_.sector) / run);
    for (const std::size_t axis : placement_.order) {
      if (axis >= kProfiledAxes || !stream.usage.axes[axis]) continue;
      if (stream.random_axes[axis]) break;
      // A cache holds whole lines, however little of each is used.
      const double most = stream.consecutive[axis] ? std::max(1.0, run / machine_.line) : slab;
      slab /= std::min(shape_.axis(axis).counts.spread, most);
    }
    slab_bytes_ += slab;
    revisited_bytes_ +=
        std::max(0.0, stream.visits - stream.elements) * fetched *
        (stream.direction == Stream::Direction::kAdd ? machine_.missed_addition : 1);
  }

  [[nodiscard]] double interleaving(const Stream& stream, double trips) const {
    double in_a_set = 1;
    for_each_axis(stream.consecutive, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      if (split.tile() == split.unroll) in_a_set *= split.unroll;
    });
    const double sets = trips * shape_.copies_of(stream.usage.axes).unrolled / in_a_set;
    return in_a_set > 1 && sets > 1 ? machine_.interleaving : 1;
  }

  /// The share of a thread's unrolled loads that differ. In a window, `x[p + i]`, most do not.
  [[nodiscard]] double share_loaded(const Stream& stream) const {
    if (stream.direction != Stream::Direction::kLoad) return 1;
    Box copies;
    double count = 1;
    for_each_axis(stream.usage.axes & ~stream.guessed, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      const double stride = stream.strides[axis];
      if (stride == 0) return;
      // Overlapping taps share aligned vectors. One that may start anywhere is just loaded again.
      const int lanes = target_.needs_aligned_vectors() ? split.vector : 1;
      copies.add_side(stride, lanes);
      copies.add_side(stride * split.vector * split.threads, split.unroll);
      count *= lanes * split.unroll;
      if (split.tile() == split.unroll)
        count /= 1 - stream.overlaps[axis] / stream.accesses * (1 - 1.0 / split.unroll);
    });
    return copies.distinct() / count;
  }

  /// How many warps of a block load the same addresses, and so all wait for one miss.
  [[nodiscard]] double sharing_warps(const Stream& stream) const {
    double warps = 1;
    for (std::size_t axis = 0; axis < std::min(kernel_.axes.size(), kProfiledAxes); ++axis) {
      if (!stream.usage.axes[axis]) warps *= shape_.axis(axis).warps_in_block;
    }
    return 1 + machine_.shared_miss * (warps - 1);
  }

  /// Whether a thread's stores step through a record, so that most start inside a sector.
  [[nodiscard]] bool stores_fields(const Stream& stream) const {
    bool steps = false;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const double step = stream.strides[axis] * size_in_bytes(stream.buffer->dtype);
      const Split& split = placement_.splits[axis];
      steps |= !split.spread && split.threads == 1 && std::fmod(step, machine_.sector) != 0;
    });
    return steps && stream.direction == Stream::Direction::kStore && target_.has_write_through_l1();
  }

  /// Wherever its guessed strides lead, a small table has only so many lines.
  static Box::Footprint footprint_of(const Stream& stream, const Box& box, double bytes,
                                     double granule, bool is_skewed = false) {
    const Box::Footprint all = box.footprint(bytes, granule, is_skewed);
    const double most =
        stream.guessed.any() ? std::ceil(stream.tensor_bytes / granule) : all.granules;
    return {std::min(all.runs, most), std::min(all.granules, most)};
  }

  /// A wide access passes through L1 a few neighbouring threads at a time, as many as fill a line.
  /// So it matters which threads of a warp share a line, and not only how many.
  [[nodiscard]] double lines_in_turn(const Stream& stream, double bytes) const {
    const double together = machine_.line / bytes;
    if (!target_.has_cooperating_threads() || together >= machine_.warp) return 0;
    Box part;
    for_each_axis(stream.usage.axes & ~stream.guessed, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      const AxisUse& use = shape_.axis(axis);
      const double step = stream.strides[axis] * size_in_bytes(stream.buffer->dtype);
      part.add_side(step * split.vector,
                    std::min(use.threads_in_warp, together / use.threads_below));
      part.add_side(step * split.tile() * use.counts.serial,
                    std::min(use.teams_in_warp, together / use.teams_below));
    });
    return part.footprint(bytes, machine_.line).granules * machine_.warp / together;
  }

  void add(const Stream& stream) {
    const double element = size_in_bytes(stream.buffer->dtype);
    Copies copies = shape_.copies_of(stream.usage.axes);
    const double share = share_loaded(stream);
    copies.unrolled *= share;
    copies.in_registers *= share;
    if (stream.random_axes.any()) add_revisits(stream);
    double straddling = 0;  // Taps along a vector, which each reach into the next.
    Box warp;
    Box by_strides;  // The same, without the guesses.
    Box block;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      const AxisUse& use = shape_.axis(axis);
      const double step = stream.strides[axis] * element;
      if (split.vector > 1 && target_.needs_aligned_vectors() && is_wide(stream))
        straddling = stream.halo[axis];
      const bool guess = stream.guessed[axis];
      const auto add_lanes = [&](Box& box) {
        box.add_side(step * split.vector, use.threads_in_warp, guess);
        box.add_side(step * split.tile() * use.counts.serial, use.teams_in_warp, guess);
      };
      if (stream.grid_axes[axis]) {
        const double samples = use.threads_in_warp * use.teams_in_warp;
        warp.add_side(std::max(step, kPage), std::min(samples, kRowsSampled), true);
        warp.add_side(std::max(step, machine_.sector), samples / kRowsSampled, true);
      } else {
        add_lanes(warp);
      }
      if (!guess) add_lanes(by_strides);
      const double span =
          std::min(use.span_in_block + stream.halo[axis], kernel_.axes[axis].extent);
      block.add_side(step, span, guess && !stream.grid_axes[axis]);
    });
    if (machine_.burst > 0) add_broken_bursts(stream, block);
    const double widest = std::min(copies.lanes, target_.vector_bytes / element);
    const double width =
        is_wide(stream) ? widest : std::max(1.0, widest * share_of_records(stream));
    const double requests = (stream.accesses + std::min(straddling, stream.accesses)) *
                            copies.unrolled * copies.lanes / width;
    const bool piecemeal = target_.has_simd() && width < copies.lanes;
    const double sectors =
        footprint_of(stream, warp, element * width, machine_.sector, stores_fields(stream))
            .granules;
    const double lines = footprint_of(stream, warp, element * width, machine_.line).granules;
    const Box::Footprint tile = footprint_of(stream, block, element, machine_.sector);
    const bool loads = stream.direction == Stream::Direction::kLoad;
    // A GPU's L1 serves two lines in a wavefront, unless a stride makes their banks conflict.
    const double filled = std::min(lines, element * width * machine_.warp / machine_.line);
    const double strided = by_strides.footprint(element * width, machine_.line).granules;
    const bool is_half_wide = width > 1 && width * element < target_.vector_bytes;
    const double whole_warp = loads ? std::max({lines / 2, filled, strided}) : lines;
    const double in_turn = std::max(0.0, lines_in_turn(stream, element * width) - whole_warp);
    const double wavefronts = whole_warp + machine_.wavefronts_per_line_in_turn * in_turn +
                              (is_half_wide ? machine_.wavefronts_per_half_vector : 0);

    shape_.for_each_loop(stream.usage, [&](std::size_t loop, auto places) {
      const double trips = shape_.trips(loop);
      shape_.issue(loop,
                   requests * machine_.instructions_per_access *
                       (piecemeal ? machine_.piecemeal_accesses : 1),
                   demand_);
      if (element == 2 && type_of(stream.buffer->dtype) == Type::kReal)
        shape_.issue(loop, stream.accesses * copies.in_registers * machine_.instructions_per_half,
                     demand_);
      demand_.lines += trips * requests * wavefronts;
      if (stream.buffer->is_local()) return;
      demand_.sector_cycles += tile.runs * stream.regions * machine_.cycles_per_run;
      const double uncached = trips * requests * sectors * block_ / machine_.warp;
      if (!loads && target_.has_write_through_l1()) {
        const bool adds = stream.direction == Stream::Direction::kAdd;
        const double unmerged = std::max(0.0, lines - machine_.merged_lines);
        demand_.sector_cycles +=
            uncached * (adds ? machine_.cycles_per_atomic_sector +
                                   machine_.cycles_per_atomic_line * lines / sectors
                             : machine_.cycles_per_stored_sector * interleaving(stream, trips) +
                                   machine_.cycles_per_unmerged_line * unmerged / sectors);
        return;
      }
      if (stream.direction == Stream::Direction::kAdd && shares_lines(stream)) {
        demand_.sector_cycles += uncached * machine_.cycles_per_atomic_sector;
      }
      const double needed = std::min(uncached, tile.granules * stream.regions);
      demand_.sector_cycles += needed * machine_.cycles_per_sector;
      demand_.tile_bytes += needed * machine_.sector;
      // Even a cache that is too small keeps a sector from one trip of the loop to the next.
      const std::size_t axis = profile_.places[loop].axis;
      const double advance =
          loop == 0 ? machine_.sector
                    : std::max(stream.strides[axis] * element * placement_.splits[axis].tile(),
                               machine_.sector / shape_.axis(axis).counts.serial);
      if (loop != 0) stride_cost_.add(stream, loop, trips, advance);
      demand_.refetched_sectors +=
          std::max(0.0, uncached * std::min(1.0, advance / machine_.sector) - needed);
      if (!loads) return;
      loads_[loop].misses += needed * machine_.sector / machine_.line * sharing_warps(stream);
      const double words = stream.accesses * copies.in_registers * (element > 4 ? 2 : 1);
      // What several copies share, or sweeps without a loop of their own, stays in registers.
      const bool held = places > 1 || share < 1;
      demand_.registers += held ? words : 0;
      // So do all of a sampler's taps, since the external compiler does not reorder masked loads.
      if (!held && stream.grid_axes.any())
        demand_.registers += std::max(0.0, words - machine_.words_in_flight);
      loads_[loop].words += places > 1 ? words / 4 : words;
    });
  }

  void add_waiting_for_loads() {
    double deepest = 1;
    for (std::size_t loop = 0; loop < loads_.size(); ++loop) {
      if (loads_[loop].words > 0) deepest = std::max(deepest, shape_.trips(loop));
    }
    double in_flight = 0;
    for (std::size_t loop = 0; loop < loads_.size(); ++loop) {
      const double words = loads_[loop].words;
      if (words == 0) continue;
      const double trips = shape_.trips(loop);
      const double further = std::max(0.0, words - machine_.words_in_flight);
      in_flight = std::max(in_flight, words - further + machine_.share_loaded_early * further);
      if (trips < deepest) demand_.registers += words;
      const double rounds = trips * std::max(1.0, words / machine_.words_in_flight);
      const double misses = std::min(rounds, loads_[loop].misses * machine_.warp / block_);
      demand_.waiting += rounds * machine_.hit_latency + misses * machine_.miss_latency;
    }
    demand_.registers += in_flight;
  }

  const Kernel& kernel_;
  const Profile& profile_;
  const Target& target_;
  const Machine& machine_;
  bool aligned_;
  const Placement& placement_;
  double block_;
  LaunchShape& shape_;
  Demand& demand_;
  CpuStrideCost stride_cost_;
  std::vector<Loads> loads_;
  double slab_bytes_ = 0;  // Of all the random streams, which share the last-level cache.
  double revisited_bytes_ = 0;
};

}  // namespace

void add_traffic(const Workload& workload, const Placement& placement, LaunchShape& shape,
                 Demand& demand) {
  Traffic(workload, placement, shape, demand).run();
}

}  // namespace og
