#include "jit/schedule/cost.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace og {
namespace {

constexpr double kSharedMemory = 40e3;
/// The external compiler keeps about this many words of loads in flight, and no more.
constexpr double kWordsInFlight = 40;
constexpr double kBaseRegisters = 20;
constexpr double kBarrierLatency = 120;
constexpr double kShuffleLatency = 25;

/// Addresses that form a box: each side is a step and a count.
class Box {
 public:
  void add_side(double step, double count) {
    if (step == 0 || count <= 1 || used_ == sides_.size()) return;
    std::size_t at = used_++;
    for (; at > 0 && sides_[at - 1].first > step; --at) sides_[at] = sides_[at - 1];
    sides_[at] = {step, count};
  }

  struct Footprint {
    double runs;
    double granules;
  };
  [[nodiscard]] Footprint footprint(double element, double granule) const {
    double run = element;
    double runs = 1;
    for (std::size_t i = 0; i < used_; ++i) {
      const auto [step, count] = sides_[i];
      if (step <= std::max(run, granule)) {
        run += step * (count - 1);
      } else {
        runs *= count;
      }
    }
    return {runs, runs * std::ceil(run / granule)};
  }

 private:
  std::array<std::pair<double, double>, 16> sides_;
  std::size_t used_ = 0;
};

template <class Body>
void for_each_axis(const AxisSet& axes, Body body) {
  for (std::uint64_t rest = axes.to_ullong(); rest != 0; rest &= rest - 1) {
    body(static_cast<std::size_t>(std::countr_zero(rest)));
  }
}

}  // namespace

/// The sums for one placement. Unless they say otherwise they are for one thread, or its warp.
class CostModel::Pricing {
 public:
  Pricing(const CostModel& model, const Placement& placement)
      : model_(model), machine_(model.machine_), placement_(placement), block_(placement.block()) {
    lay_out_axes();
    lay_out_loops();
    for (const Arithmetic& arithmetic : model.profile_.arithmetic) price(arithmetic);
    for (const Folding& folding : model.profile_.foldings) price(folding);
    for (const Stream& stream : model.profile_.streams) price(stream);
  }

  [[nodiscard]] Cost total() const;

 private:
  struct AxisUse {
    Counts counts;
    double threads_in_warp;
    double teams_in_warp;
    double span_in_block;
    bool has_tail;
  };
  /// A place, once the loops of a single trip are gone.
  struct LoopUse {
    double trips;
    std::uint64_t identity;
    double words_loaded;
    double misses;  // Of a block, in lines.
  };

  void lay_out_axes() {
    double threads_left = machine_.warp;
    double teams_in_warp = std::max(1.0, machine_.warp / placement_.team());
    double teams_in_block = block_ / placement_.team();
    double teams = 1;
    for (auto i = placement_.order.rbegin(); i != placement_.order.rend(); ++i) {
      if (*i >= kProfiledAxes) continue;
      const Axis& axis = model_.kernel_.axes[*i];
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
      use.has_tail = use.counts.spread * use.counts.serial * split.tile() != axis.extent;
      teams *= use.counts.spread;
      if (use.counts.spread > 1)
        instructions_ += std::has_single_bit(static_cast<std::uint64_t>(use.counts.spread)) ? 2 : 6;
    }
    blocks_ = std::ceil(teams * placement_.team() / block_);
  }

  void lay_out_loops() {
    const std::vector<Place>& places = model_.profile_.places;
    loops_.assign(places.size(), {1, 0, 0, 0});
    for (std::size_t i = 1; i < places.size(); ++i) {
      const double serial = axes_[places[i].axis].counts.serial;
      loops_[i] = loops_[places[i].outer];
      if (serial == 1) continue;
      loops_[i].trips *= serial;
      loops_[i].identity =
          Digest().add(loops_[i].identity).add(places[i].axis).add(places[i].sweep).hash();
      instructions_ += 1.5 * loops_[i].trips;
    }
  }

  /// The innermost real loop that something evaluated at `place` cannot be hoisted out of.
  [[nodiscard]] std::size_t loop_of(std::size_t place, const AxisSet& axes) const {
    const std::vector<Place>& places = model_.profile_.places;
    while (place != 0 &&
           !(axes[places[place].axis] && axes_[places[place].axis].counts.serial > 1)) {
      place = places[place].outer;
    }
    std::size_t first = 0;
    while (loops_[first].identity != loops_[place].identity) ++first;
    return first;
  }

  template <class Body>
  void for_each_loop(const Usage& usage, Body body) {
    for (auto place = usage.places.begin(); place != usage.places.end(); ++place) {
      const std::size_t loop = loop_of(*place, usage.axes);
      if (std::none_of(usage.places.begin(), place,
                       [&](std::size_t earlier) { return loop_of(earlier, usage.axes) == loop; })) {
        body(loop);
      }
    }
  }

  struct Copies {
    double unrolled = 1;
    double lanes = 1;
    bool has_tail = false;
  };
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
    return copies.unrolled * (model_.target_.is_cuda() ? copies.lanes : 1);
  }

  void issue(std::size_t loop, double instructions) {
    instructions_ += instructions * loops_[loop].trips;
    code_ += instructions;
  }

  void price(const Arithmetic& arithmetic) {
    const Copies copies = copies_of(arithmetic.usage.axes);
    const double affine = arithmetic.affine_instructions *
                          (copies.has_tail ? 2 * copies.unrolled : 1 + copies.unrolled / 4);
    for_each_loop(arithmetic.usage, [&](std::size_t loop) {
      issue(loop, arithmetic.instructions * in_registers(copies) + affine);
    });
  }

  void price(const Folding& folding) {
    const Copies copies = copies_of(folding.usage.axes);
    const double words = in_registers(copies) * folding.words;
    double in_warp = 1;
    double threads = 1;
    double serial = 1;
    double parts = 1;
    for_each_axis(folding.over, [&](std::size_t axis) {
      in_warp *= axes_[axis].threads_in_warp;
      threads *= placement_.splits[axis].threads;
      serial *= axes_[axis].counts.serial;
      parts *= axes_[axis].counts.spread;
    });
    const double warps = threads / in_warp;
    const double shuffles = std::log2(in_warp);
    const std::size_t loop = loop_of(folding.usage.places[0], folding.usage.axes);
    issue(loop, words * (2 * (copies_of(folding.over).lanes - 1) + 2 * shuffles +
                         (warps > 1 ? 4 + 2 * warps : 0)));
    lines_ += loops_[loop].trips * words * (shuffles + (warps > 1 ? 1 + warps : 0));
    waiting_ += loops_[loop].trips *
                (shuffles * kShuffleLatency + (warps > 1 ? kBarrierLatency * copies.unrolled : 0));
    if (warps > 1) shared_bytes_ += words * 4 * block_;
    if (serial > 1) held_words_ += words;
    if (serial > 1 && !model_.target_.is_cuda()) {
      // An addition waits for the one before it, and only other totals can fill the gap.
      waiting_ += loops_[loop].trips * serial * 4;
    }
    if (parts > 1 && folding.leaves_partials) {
      double results = 1;
      for_each_axis(folding.usage.axes,
                    [&](std::size_t axis) { results *= model_.kernel_.axes[axis].extent; });
      partial_bytes_ += parts * results * folding.words * 4 + Scratch::kAlignment;
      // One team finishes each result, so a few results with many parts leave the device idle.
      const double busy = std::min(machine_.processors, std::ceil(results / 8));
      finishing_ += parts * results * folding.words * 4 / busy / machine_.memory_bytes_per_cycle;
    }
  }

  void price(const Stream& stream) {
    const double element = size_in_bytes(stream.buffer->dtype);
    const Copies copies = copies_of(stream.usage.axes);
    Box warp;
    Box block;
    bool wide = false;
    for_each_axis(stream.usage.axes, [&](std::size_t axis) {
      const Split& split = placement_.splits[axis];
      const AxisUse& use = axes_[axis];
      const double step = stream.strides[axis] * element;
      warp.add_side(step * split.vector, use.threads_in_warp);
      warp.add_side(step * split.tile() * use.counts.serial, use.teams_in_warp);
      block.add_side(
          step, std::min(use.span_in_block + stream.halo[axis], model_.kernel_.axes[axis].extent));
      if (split.vector > 1 && stream.consecutive[axis]) {
        wide = !model_.target_.is_cuda() ||
               (!stream.masked[axis] &&
                (model_.aligned_ || stream.buffer->role == Buffer::Role::kScratch));
      }
    });
    const double per_request =
        wide ? std::min(copies.lanes, model_.target_.vector_bytes / element) : 1;
    const double requests = stream.accesses * copies.unrolled * copies.lanes / per_request;
    const Box::Footprint request = warp.footprint(element * per_request, machine_.sector);
    const double lines = warp.footprint(element * per_request, machine_.line).granules;
    const Box::Footprint tile = block.footprint(element, machine_.sector);
    const bool loads = stream.direction == Stream::Direction::kLoad;

    for_each_loop(stream.usage, [&](std::size_t loop) {
      const double trips = loops_[loop].trips;
      issue(loop, requests * (copies.lanes > 1 && !wide && !model_.target_.is_cuda() ? 3 : 1.5));
      lines_ += trips * requests * lines;
      const double uncached = trips * requests * request.granules * block_ / machine_.warp;
      if (!loads && model_.target_.is_cuda()) {
        // A GPU's first cache does not gather stores.
        const bool adds = stream.direction == Stream::Direction::kAdd;
        sector_cycles_ +=
            uncached * (adds ? machine_.cycles_per_atomic_sector : machine_.cycles_per_sector);
        sector_cycles_ += tile.runs * stream.regions * machine_.cycles_per_run;
        return;
      }
      // Even a cache that is too small keeps a sector from one trip of the loop to the next.
      const std::size_t axis = model_.profile_.places[loop].axis;
      const double advance = loop == 0
                                 ? machine_.sector
                                 : stream.strides[axis] * element * placement_.splits[axis].tile();
      const double needed = std::min(uncached, tile.granules * stream.regions);
      sector_cycles_ += needed * machine_.cycles_per_sector +
                        tile.runs * stream.regions * machine_.cycles_per_run;
      refetched_ += std::max(0.0, uncached * std::min(1.0, advance / machine_.sector) - needed);
      tile_bytes_ += needed * machine_.sector;
      if (!loads) return;
      const double words = stream.accesses * in_registers(copies) * (element > 4 ? 2 : 1);
      loops_[loop].words_loaded += words;
      loops_[loop].misses += needed * machine_.sector / machine_.line;
      // What two sweeps share without a loop of their own stays in registers between them.
      if (stream.usage.places.size() > 1 &&
          loop_of(stream.usage.places[0], stream.usage.axes) ==
              loop_of(stream.usage.places[1], stream.usage.axes)) {
        held_words_ += words;
        loops_[loop].words_loaded -= words * 0.75;
      }
    });
  }

  const CostModel& model_;
  const Machine& machine_;
  const Placement& placement_;
  double block_;
  double blocks_ = 1;
  std::array<AxisUse, kProfiledAxes> axes_;
  std::vector<LoopUse> loops_;

  double instructions_ = 12;
  double code_ = 0;
  double lines_ = 0;
  double waiting_ = 0;
  double held_words_ = 0;
  double sector_cycles_ = 0;  // Of a block.
  double refetched_ = 0;      // Sectors of a block, if its tiles do not stay in the cache.
  double tile_bytes_ = 0;
  double shared_bytes_ = 0;
  double partial_bytes_ = 0;  // Of the whole kernel.
  double finishing_ = 0;
};

Cost CostModel::Pricing::total() const {
  const Machine& machine = machine_;
  const double warps = block_ / machine.warp;
  const Cost refused{std::numeric_limits<double>::infinity(), 0};
  if (shared_bytes_ > kSharedMemory || blocks_ > std::numeric_limits<std::int32_t>::max())
    return refused;
  if (partial_bytes_ > 0 && partial_bytes_ > model_.scratch_bytes_) return refused;

  double in_flight = 0;
  double hoisted = 0;
  double deepest = 1;
  double waiting = waiting_;
  for (const LoopUse& loop : loops_)
    deepest = std::max(deepest, loop.words_loaded > 0 ? loop.trips : 1);
  for (const LoopUse& loop : loops_) {
    if (loop.words_loaded == 0) continue;
    in_flight = std::max(in_flight, std::min(loop.words_loaded, kWordsInFlight));
    if (loop.trips < deepest) hoisted += loop.words_loaded;
    const double rounds = loop.trips * std::max(1.0, loop.words_loaded / kWordsInFlight);
    waiting += machine.miss_latency * std::min(rounds, 0.05 * rounds + loop.misses / warps);
  }
  const double registers = kBaseRegisters + held_words_ + hoisted + in_flight;
  const double allowed = std::min(machine.registers, machine.register_file / block_);
  const double spilling = 1 + std::max(0.0, registers / allowed - 1) * 4;
  const double resident = std::max(
      1.0, std::floor(std::min({machine.resident_blocks, machine.resident_threads / block_,
                                machine.register_file / (std::min(registers, allowed) * block_)})));

  // From here on, cycles are those of the busiest processor.
  const double blocks = std::ceil(blocks_ / machine.processors);
  const double waves = std::max(1.0, blocks / resident);
  const double evicted =
      1 - std::min(1.0, machine.cache / (tile_bytes_ * std::min(resident, blocks) + 1));
  const std::array<double, 5> limits{
      blocks * (warps * instructions_ * spilling / machine.instructions_per_cycle +
                machine.cycles_per_block),
      blocks * warps * lines_ * machine.cycles_per_line,
      blocks * (sector_cycles_ + refetched_ * evicted * machine.cycles_per_sector),
      (model_.bytes_moved_ + partial_bytes_) / machine.memory_bytes_per_cycle / machine.processors,
      waves * (waiting + (model_.target_.is_cuda() ? 400 + 2.5 * instructions_ : 0)),
  };
  // The limits overlap, but not perfectly: the largest dominates and the others still count.
  double cubes = 0;
  for (const double limit : limits) cubes += limit * limit * limit;
  const double last_wave = 1 + 0.15 / waves;
  const double code = code_ / machine.comfortable_code;
  const double launches = partial_bytes_ > 0 ? 2 : 1;
  return {(std::cbrt(cubes) * last_wave + finishing_ + launches * machine.cycles_per_launch) *
              (1 + 0.03 * code + 0.1 * code * code),
          blocks_ * block_ * instructions_, partial_bytes_};
}

CostModel::CostModel(const Kernel& kernel, Profile profile, const Target& target, bool aligned,
                     double scratch_bytes)
    : kernel_(kernel),
      profile_(std::move(profile)),
      target_(target),
      machine_(machine_for(target)),
      aligned_(aligned),
      scratch_bytes_(scratch_bytes),
      bytes_moved_(bytes_moved(profile_)) {}

Cost CostModel::of(const Placement& placement) const { return Pricing(*this, placement).total(); }

}  // namespace og
