#include "jit/schedule/demand.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "jit/schedule/box.h"
#include "jit/schedule/walk.h"

namespace og {
namespace {

constexpr double kPrologue = 12;
constexpr double kLoopOverhead = 1.5;
/// A CPU has to take a vector apart to reach each lane's element, at this many accesses each.
constexpr double kPiecemeal = 4;
/// In bytes: a run whose ends no longer matter, and a step that leaves a page of memory.
constexpr double kLongRun = 512;
constexpr double kPage = 4096;
/// A warp's samples along a grid fall in this many rows, and there each in a sector of its own.
constexpr double kRowsSampled = 4;
/// Stores that fill a sector between them take this much longer if a thread has several such sets.
constexpr double kInterleaving = 1.15;
/// On a CPU, an addition waits this long for the one before it.
constexpr double kAdditionLatency = 4;

template <class Body>
void for_each_axis(const AxisSet& axes, Body body) {
  for (std::uint64_t rest = axes.to_ullong(); rest != 0; rest &= rest - 1) {
    body(static_cast<std::size_t>(std::countr_zero(rest)));
  }
}

class Tally {
 public:
  Tally(const Workload& workload, const Placement& placement)
      : kernel_(workload.kernel),
        profile_(workload.profile),
        target_(workload.target),
        machine_(workload.machine),
        aligned_(workload.aligned),
        placement_(placement),
        block_(placement.block()),
        walk_(workload, placement) {}

  Demand run() && {
    lay_out_axes();
    lay_out_loops();
    for (const Arithmetic& arithmetic : profile_.arithmetic) add(arithmetic);
    for (const Folding& folding : profile_.foldings) add(folding);
    for (const Stream& stream : profile_.streams) add(stream);
    if (slab_bytes_ > machine_.last_cache) {
      demand_.wasted_bytes += revisited_bytes_ * (1 - machine_.last_cache / slab_bytes_);
    }
    add_waiting_for_loads();
    demand_.sector_cycles += walk_.cycles();
    return demand_;
  }

 private:
  struct AxisUse {
    Counts counts;
    double threads_in_warp;
    double teams_in_warp;
    double span_in_block;
    double span_at_once;  // The part of that which lies together in one trip of its loop.
    bool has_tail;
  };
  /// A place, once the loops of a single trip are gone.
  struct LoopUse {
    double trips;
    std::size_t first;  // Of the places that are this loop.
    double words_loaded;
    double misses;  // Of a block, in lines.
    int places;     // Of the usage at hand.
  };
  struct Copies {
    double unrolled = 1;
    double lanes = 1;
    bool has_tail = false;
  };

  void lay_out_axes() {
    const double team = placement_.team();
    double threads_left = machine_.warp;
    double teams_in_warp = std::max(1.0, machine_.warp / team);
    double teams_in_block = block_ / team;
    double teams = 1;
    for (auto i = placement_.order.rbegin(); i != placement_.order.rend(); ++i) {
      if (*i >= kProfiledAxes) continue;
      const Axis& axis = kernel_.axes[*i];
      const Split& split = placement_.splits[*i];
      AxisUse& use = axes_[*i];
      use.counts = counts_of(axis, split);
      use.threads_in_warp = std::min<double>(threads_left, split.threads);
      threads_left /= use.threads_in_warp;
      use.teams_in_warp = std::min(teams_in_warp, use.counts.spread);
      teams_in_warp /= use.teams_in_warp;
      const double in_block = std::min(teams_in_block, use.counts.spread);
      teams_in_block /= in_block;
      use.span_in_block = std::min(axis.extent, in_block * use.counts.serial * split.tile());
      use.span_at_once = use.counts.serial > 1 ? split.tile() : use.span_in_block;
      use.has_tail = use.counts.spread * use.counts.serial * split.tile() != axis.extent;
      teams *= use.counts.spread;
      // Finding its digit takes a shift and a mask, or a division.
      const auto spread = static_cast<std::uint64_t>(use.counts.spread);
      if (spread > 1) demand_.instructions += std::has_single_bit(spread) ? 2 : 6;
    }
    demand_.blocks = std::ceil(teams * team / block_);
  }

  void lay_out_loops() {
    const std::vector<Place>& places = profile_.places;
    loops_.assign(places.size(), {.trips = 1});
    std::map<std::tuple<std::size_t, std::size_t, int>, std::size_t> firsts;
    for (std::size_t i = 1; i < places.size(); ++i) {
      const double serial = axes_[places[i].axis].counts.serial;
      loops_[i] = loops_[places[i].outer];
      if (serial == 1) continue;
      loops_[i].trips *= serial;
      loops_[i].first =
          firsts.try_emplace({loops_[i].first, places[i].axis, places[i].sweep}, i).first->second;
      demand_.instructions += kLoopOverhead * loops_[i].trips;
    }
  }

  /// The innermost real loop that something evaluated at `place` cannot be hoisted out of.
  [[nodiscard]] std::size_t loop_of(std::size_t place, const AxisSet& axes) const {
    const std::vector<Place>& places = profile_.places;
    while (place != 0 &&
           !(axes[places[place].axis] && axes_[places[place].axis].counts.serial > 1)) {
      place = places[place].outer;
    }
    return loops_[place].first;
  }

  /// Calls `body` with each distinct loop of the usage, and how many of its places fall there.
  template <class Body>
  void for_each_loop(const Usage& usage, Body body) {
    for (const std::size_t place : usage.places) ++loops_[loop_of(place, usage.axes)].places;
    for (const std::size_t place : usage.places) {
      const std::size_t loop = loop_of(place, usage.axes);
      if (const int places = std::exchange(loops_[loop].places, 0)) body(loop, places);
    }
  }

  [[nodiscard]] Copies copies_of(const AxisSet& axes) const {
    Copies copies;
    for_each_axis(axes, [&](std::size_t axis) {
      copies.unrolled *= placement_.splits[axis].unroll;
      copies.lanes *= placement_.splits[axis].vector;
      copies.has_tail |= axes_[axis].has_tail;
    });
    return copies;
  }

  /// A GPU thread does the lanes of a vector one by one.
  [[nodiscard]] double in_registers(const Copies& copies) const {
    return copies.unrolled * (target_.is_cuda() ? copies.lanes : 1);
  }

  void issue(std::size_t loop, double instructions) {
    demand_.instructions += instructions * loops_[loop].trips;
    demand_.code += instructions;
  }

  void add(const Arithmetic& arithmetic) {
    const Copies copies = copies_of(arithmetic.usage.axes);
    // With a tail, each copy clamps its own position.
    const double affine = arithmetic.affine_instructions *
                          (copies.has_tail ? 2 * copies.unrolled : 1 + copies.unrolled / 4);
    for_each_loop(arithmetic.usage, [&](std::size_t loop, auto /*places*/) {
      issue(loop, arithmetic.instructions * in_registers(copies) + affine);
    });
  }

  void add(const Folding& folding) {
    const Copies copies = copies_of(folding.usage.axes);
    const double words = in_registers(copies) * folding.words;
    double in_warp = 1;
    double threads = 1;
    double serial = 1;
    double parts = 1;
    double lanes = 1;
    double totals = words;
    double joins = 0;  // Copies are added up first, so their sum then takes a step of its own.
    for (const std::size_t axis : folding.over) {
      // Each loop has totals of its own, for each copy of the axes outside it.
      lanes *= placement_.splits[axis].vector;
      if (axes_[axis].counts.serial > 1)
        demand_.registers += totals * (target_.is_cuda() ? lanes : 1);
      if (axes_[axis].counts.serial > 1) {
        const bool joined = folding.adds_products && placement_.splits[axis].unroll > 1;
        joins = joined ? totals * (target_.is_cuda() ? lanes : 1) : 0;
      }
      totals *= placement_.splits[axis].unroll;
      in_warp *= axes_[axis].threads_in_warp;
      threads *= placement_.splits[axis].threads;
      serial *= axes_[axis].counts.serial;
      parts *= axes_[axis].counts.spread;
    }
    const double warps = threads / in_warp;
    const double shuffles = std::log2(in_warp);
    const double exchanges = shuffles + (warps > 1 ? 2 + warps : 0);
    const std::size_t loop = loop_of(folding.usage.places[0], folding.usage.axes);
    const double trips = loops_[loop].trips;
    issue(loop, 2 * words * (lanes - 1 + exchanges));
    demand_.instructions += trips * serial * joins;
    demand_.lines += trips * words * exchanges;
    demand_.waiting += trips * shuffles * machine_.shuffle_latency;
    if (warps > 1) {
      demand_.waiting += trips * copies.unrolled * machine_.barrier_latency;
      demand_.shared_bytes += words * 4 * block_;
    }

    if (serial > 1 && !target_.is_cuda()) demand_.waiting += trips * serial * kAdditionLatency;
    if (parts > 1 && folding.leaves_partials) add_partials(folding, parts);
  }

  void add_partials(const Folding& folding, double parts) {
    double results = 1;
    for_each_axis(folding.usage.axes,
                  [&](std::size_t axis) { results *= kernel_.axes[axis].extent; });
    const double bytes = parts * results * folding.words * 4;
    demand_.partial_bytes += bytes + Scratch::kAlignment;
    // One team finishes each result, so a few results with many parts leave the device idle.
    const double busy = std::min(machine_.processors, std::ceil(results / 8));
    demand_.finishing_cycles += bytes / busy / machine_.memory_bytes_per_cycle;
  }

  [[nodiscard]] bool is_wide(const Stream& stream) const {
    const bool aligned = aligned_ || stream.buffer->role == Buffer::Role::kScratch;
    bool wide = false;
    for_each_axis(stream.consecutive, [&](std::size_t axis) {
      const int lanes = placement_.splits[axis].vector;
      // The only wide atomic adds four floats.
      const bool exists = stream.direction != Stream::Direction::kAdd ||
                          (stream.buffer->dtype == DType::kF32 && lanes >= 4);
      wide |= lanes > 1 && (!target_.is_cuda() || (exists && aligned && !stream.masked[axis] &&
                                                   keeps_alignment(stream, axis)));
    });
    return wide;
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
    double shortest_leap = kPage;
    Box at_once;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const double step = stream.strides[axis] * element;
      at_once.add_side(step, axes_[axis].span_at_once, stream.guessed[axis]);
      skewed |= step > kLongRun / 2 && std::fmod(step, machine_.sector) != 0;
      if (step > element) shortest_leap = std::min(shortest_leap, step);
    });
    const auto breaks = [&](const Box& box, double long_enough) {
      const Box::Footprint sectors = box.footprint(element, machine_.sector);
      const double run = sectors.granules / sectors.runs * machine_.sector;
      return stream.elements * element * std::max(0.0, 1 / run - 1 / long_enough);
    };
    const bool stores = stream.direction == Stream::Direction::kStore;
    if (skewed) {
      demand_.wasted_bytes += breaks(at_once, kLongRun) * machine_.burst * (stores ? 2 : 1);
    } else if (stores && shortest_leap == kPage) {
      demand_.wasted_bytes += breaks(block, machine_.line) * machine_.burst;
    }
  }

  /// Whether several tasks own parts of one cache line, which then passes to and fro between them.
  [[nodiscard]] bool shares_lines(const Stream& stream) const {
    bool shares = false;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const double owned = stream.strides[axis] * axes_[axis].span_in_block;
      shares |= axes_[axis].counts.spread > 1 &&
                owned * size_in_bytes(stream.buffer->dtype) < machine_.line;
    });
    return shares;
  }

  /// A stream that jumps finds an element again only if all that it jumps about in fits the last
  /// cache. Axes that are slower than the jumps cut that into slabs, which are done in turn.
  void add_revisits(const Stream& stream) {
    const double element = size_in_bytes(stream.buffer->dtype);
    double slab = stream.elements * element;
    double run = element;
    for_each_axis(stream.consecutive, [&](std::size_t axis) { run *= kernel_.axes[axis].extent; });
    const double fetched = element * std::max(1.0, std::max(machine_.burst, machine_.sector) / run);
    for (const std::size_t axis : placement_.order) {
      if (axis >= kProfiledAxes || !stream.usage.axes[axis]) continue;
      if (stream.jumps[axis]) break;
      slab /= axes_[axis].counts.spread;
    }
    slab_bytes_ += slab;
    revisited_bytes_ += std::max(0.0, stream.visits - stream.elements) * fetched *
                        (stream.direction == Stream::Direction::kAdd ? 2 : 1);
  }

  [[nodiscard]] double interleaving(const Stream& stream, double trips) const {
    double in_a_set = 1;
    for_each_axis(stream.consecutive, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      if (split.tile() == split.unroll) in_a_set *= split.unroll;
    });
    const double sets = trips * copies_of(stream.usage.axes).unrolled / in_a_set;
    return in_a_set > 1 && sets > 1 ? kInterleaving : 1;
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
      // The CPU loads a vector again wherever it starts.
      const int lanes = target_.is_cuda() ? split.vector : 1;
      copies.add_side(stride, lanes);
      copies.add_side(stride * split.vector * split.threads, split.unroll);
      count *= lanes * split.unroll;
    });
    return copies.distinct() / count;
  }

  void add(const Stream& stream) {
    const double element = size_in_bytes(stream.buffer->dtype);
    Copies copies = copies_of(stream.usage.axes);
    const double share = share_loaded(stream);
    copies.unrolled *= share;
    if (stream.jumps.any()) add_revisits(stream);
    double straddling = 0;  // Taps along a vector, which each reach into the next.
    Box warp;
    Box by_strides;  // The same, without the guesses.
    Box block;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      const AxisUse& use = axes_[axis];
      const double step = stream.strides[axis] * element;
      if (split.vector > 1 && target_.is_cuda() && is_wide(stream)) straddling = stream.halo[axis];
      const bool guess = stream.guessed[axis];
      const auto add_lanes = [&](Box& box) {
        box.add_side(step * split.vector, use.threads_in_warp, guess);
        box.add_side(step * split.tile() * use.counts.serial, use.teams_in_warp, guess);
      };
      if (stream.strays[axis]) {
        const double samples = use.threads_in_warp * use.teams_in_warp;
        warp.add_side(std::max(step, kPage), std::min(samples, kRowsSampled), true);
        warp.add_side(std::max(step, machine_.sector), samples / kRowsSampled, true);
      } else {
        add_lanes(warp);
      }
      if (!guess) add_lanes(by_strides);
      block.add_side(step,
                     std::min(use.span_in_block + stream.halo[axis], kernel_.axes[axis].extent),
                     guess && !stream.strays[axis]);
    });
    if (machine_.burst > 0) add_broken_bursts(stream, block);
    const double width =
        is_wide(stream) ? std::min(copies.lanes, target_.vector_bytes / element) : 1;
    const double requests = (stream.accesses + std::min(straddling, stream.accesses)) *
                            copies.unrolled * copies.lanes / width;
    const bool piecemeal = !target_.is_cuda() && width < copies.lanes;
    const double sectors = warp.footprint(element * width, machine_.sector).granules;
    const double lines = warp.footprint(element * width, machine_.line).granules;
    const Box::Footprint tile = block.footprint(element, machine_.sector);
    const bool loads = stream.direction == Stream::Direction::kLoad;
    // A GPU's first cache serves two lines in a turn, unless a stride puts them in the same banks.
    const double filled = std::min(lines, element * width * machine_.warp / machine_.line);
    const double strided = by_strides.footprint(element * width, machine_.line).granules;
    const double turns = loads ? std::max({lines / 2, filled, strided}) : lines;

    for_each_loop(stream.usage, [&](std::size_t loop, auto places) {
      LoopUse& use = loops_[loop];
      issue(loop, requests * machine_.instructions_per_access * (piecemeal ? kPiecemeal : 1));
      demand_.lines += use.trips * requests * turns;
      demand_.sector_cycles += tile.runs * stream.regions * machine_.cycles_per_run;
      const double uncached = use.trips * requests * sectors * block_ / machine_.warp;
      if (!loads && target_.is_cuda()) {
        // A GPU's first cache does not gather stores.
        const bool adds = stream.direction == Stream::Direction::kAdd;
        demand_.sector_cycles +=
            uncached * (adds ? machine_.cycles_per_atomic_sector +
                                   machine_.cycles_per_atomic_line * lines / sectors
                             : machine_.cycles_per_stored_sector * interleaving(stream, use.trips));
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
                               machine_.sector / axes_[axis].counts.serial);
      if (loop != 0) walk_.add(stream, loop, use.trips, advance);
      demand_.refetched_sectors +=
          std::max(0.0, uncached * std::min(1.0, advance / machine_.sector) - needed);
      if (!loads) return;
      use.misses += needed * machine_.sector / machine_.line;
      const double words = stream.accesses * in_registers(copies) * (element > 4 ? 2 : 1);
      // What several copies share, or sweeps without a loop of their own, stays in registers.
      const bool held = places > 1 || share < 1;
      demand_.registers += held ? words : 0;
      // So do all of a sampler's taps, since the external compiler does not reorder masked loads.
      if (!held && stream.strays.any())
        demand_.registers += std::max(0.0, words - machine_.words_in_flight);
      use.words_loaded += places > 1 ? words / 4 : words;
    });
  }

  void add_waiting_for_loads() {
    double deepest = 1;
    for (const LoopUse& loop : loops_)
      deepest = std::max(deepest, loop.words_loaded > 0 ? loop.trips : 1);
    double in_flight = 0;
    for (const LoopUse& loop : loops_) {
      if (loop.words_loaded == 0) continue;
      in_flight = std::max(in_flight, std::min(loop.words_loaded, machine_.words_in_flight));
      if (loop.trips < deepest) demand_.registers += loop.words_loaded;
      const double rounds =
          loop.trips * std::max(1.0, loop.words_loaded / machine_.words_in_flight);
      const double misses = std::min(rounds, loop.misses * machine_.warp / block_);
      demand_.waiting += rounds * machine_.hit_latency + misses * machine_.miss_latency;
    }
    demand_.registers += in_flight + machine_.base_registers +
                         machine_.registers_per_root_of_code * std::sqrt(demand_.code);
  }

  const Kernel& kernel_;
  const Profile& profile_;
  const Target& target_;
  const Machine& machine_;
  bool aligned_;
  const Placement& placement_;
  double block_;
  Walk walk_;
  std::array<AxisUse, kProfiledAxes> axes_;
  std::vector<LoopUse> loops_;
  double slab_bytes_ = 0;  // Of all the streams that jump, which share the last cache.
  double revisited_bytes_ = 0;
  Demand demand_{.instructions = kPrologue};
};

}  // namespace

Demand demand_of(const Workload& workload, const Placement& placement) {
  return Tally(workload, placement).run();
}

}  // namespace og
