#include "jit/contraction/price_tiles.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "jit/contraction/lower_tiles.h"
#include "jit/cost/machine.h"
#include "jit/ir/primitives.h"
#include "jit/lower/intrinsic.h"
#include "jit/program/bytes.h"
#include "jit/support/overloaded.h"
#include "jit/value/effort.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

constexpr double kMostRegisters = 255;
/// For addresses, and for the squares on their way to the tensor cores.
constexpr double kOtherRegisters = 48;
/// For the positions and the bounds that masks compare, and for the operands of a fold of pairs.
constexpr double kRegistersOfMasks = 40;
constexpr double kRegistersOfPairs = 32;
/// With this many warps on a multiprocessor, half of the time goes into waiting.
constexpr double kWarpsAtHalfSpeed = 3;
constexpr double kL2BytesPerCycle = 48;
constexpr double kCyclesToRestart = 170;
/// A thread that needs more is better off with all that it can use than with more blocks beside it.
constexpr double kManyRegisters = 128;
constexpr double kWavefrontBytes = 128;

struct WarpDemand {
  double instructions = 0;
  double products = 0;  // In multiply-adds of halves.
  double wavefronts = 0;
  double l2_bytes = 0;
  double waits = 0;  // For a chunk.
};

/// Once loops are unrolled, the external compiler computes each value once for the trips that it
/// depends on.
class Tally {
 public:
  explicit Tally(const ThreadIds& ids) : lane_(ids.lane) { loops_[lane_] = {lane_}; }

  void add(const Code& code, double times) {
    for (const Instruction& instruction : code) {
      match(
          instruction.action, [&](const Loop& loop) { add(loop, times); },
          [&](const Branch& branch) {
            add_branch(branch.body, times * branch.likelihood);
            add_branch(branch.otherwise, times * (1 - branch.likelihood));
          },
          [&](const ThreadStore& store) {
            if (store.buffer->role == Buffer::Role::kPrivate) hold(store.buffer);
            const Loops loops = united(add(store.address, times), add(store.value, times));
            add_access(*store.buffer, store.lanes,
                       times * trips(united(loops, add(store.guard, times))));
          },
          [&](const Barrier& barrier) { demand.waits += barrier.awaits_copies ? times : 0; },
          [&](const AsyncCopy& /*copy*/) { add_copy(times * trips(unrolled_)); },
          [&](const MatrixProduct& product) { add(product, times); },
          [&](const Declare& declare) {
            const Loops needed = add(declare.value, times);
            loops_[declare.variable] = declare.changes ? united(unrolled_, {lane_}) : needed;
          },
          [&](const Assign& assign) { add(assign.value, times); });
    }
  }

  /// In the sweeps. What follows them takes the place of their totals.
  [[nodiscard]] double registers() const { return peak_registers_; }

  WarpDemand demand;

 private:
  using Loops = std::set<Value>;

  static Loops united(Loops a, const Loops& b) {
    a.insert(b.begin(), b.end());
    return a;
  }

  static double trips(const Loops& loops) {
    double count = 1;
    for (const Value& loop : loops) count *= static_cast<double>(loop->bounds.high + 1);
    return count;
  }

  void note_registers(double more) {
    double bytes = 0;
    for (const BufferRef& array : held_) bytes += bytes_in(*array);
    peak_registers_ = std::max(peak_registers_, kOtherRegisters + bytes / 4 + more);
  }

  void add(const Loop& loop, double times) {
    if (int_constant(loop.extent) != loop.unroll) {
      const Loops outside = std::exchange(unrolled_, {});
      std::unordered_map<Value, Loops> known = std::exchange(loops_, {{lane_, {lane_}}});
      add(loop.body, times * trips(outside) * typical(extent_of(loop.original)));
      note_registers(loop.unroll > 1 ? kRegistersOfPairs : 0);
      unrolled_ = outside;
      loops_ = std::move(known);
      return;
    }
    loops_[loop.variable] = {loop.variable};
    unrolled_.insert(loop.variable);
    add(loop.body, times);
    unrolled_.erase(loop.variable);
  }

  /// What is computed from a product, point by point, takes that one's place.
  void hold(const BufferRef& array) {
    if (!latest_sums_ || bytes_in(*array) != bytes_in(*latest_sums_)) held_.insert(array);
  }

  /// Its arrays end with it.
  void add_branch(const Code& body, double times) {
    const std::set<BufferRef> held = held_;
    add(body, times);
    note_registers(kRegistersOfMasks);
    held_ = held;
    latest_sums_ = nullptr;
  }

  /// Returns the unrolled loops that it depends on.
  Loops add(const Value& value, double times) {
    if (const auto found = loops_.find(value); found != loops_.end()) return found->second;
    if (value.is_static() || value.is(Kind::kIndex) || is<Intrinsic::Variable>(value)) return {};
    Loops loops;
    for (const Value& operand : value->operands) loops = united(loops, add(operand, times));
    const double count = times * trips(loops);
    if (value->buffer) {
      add_access(*value->buffer, lanes_loaded(value), count);
    } else if (value->type == Type::kInt) {
      // Most of it becomes the constant offsets of addresses.
      constexpr double kShareLeft = 0.1;
      demand.instructions += count * (value.is(Kind::kLinear) ? kShareLeft : 1);
    } else if (!is<Intrinsic::Extract>(value)) {
      demand.instructions += count * (value.is(Kind::kApply) ? primitive(value->prim).cost : 1);
    }
    return loops;
  }

  void add_access(const Buffer& buffer, Lanes lanes, double elements) {
    // A warp's rows lie in this many sectors.
    constexpr double kSectors = 8;
    constexpr double kSectorBytes = 32;
    if (buffer.role == Buffer::Role::kPrivate) return;
    const double accesses = lanes == Lanes::kAligned ? elements / 2 : elements;
    if (buffer.is_local()) {
      demand.instructions += elements / 2;
      demand.wavefronts += elements / 2;
      return;
    }
    demand.instructions += 2 * accesses;
    demand.wavefronts += accesses * kSectors;
    demand.l2_bytes += elements / 2 * kSectors * kSectorBytes;
  }

  void add_copy(double copies) {
    constexpr double kBytes = 16 * kWarp;
    constexpr double kInstructions = 4;
    demand.instructions += copies * kInstructions;
    demand.wavefronts += copies * kBytes / kWavefrontBytes;
    demand.l2_bytes += copies * kBytes;
  }

  void add(const MatrixProduct& product, double times) {
    constexpr double kTermsPerInstruction = 16 * 8 * 16;
    constexpr double kInstructionsToSplit = 3;
    const double products = times * product.terms() * product.passes() *
                            (product.format == MatrixProduct::Format::kTF32 ? 2 : 1);
    latest_sums_ = product.sums;
    note_registers(0);
    demand.products += products;
    demand.instructions += products / kTermsPerInstruction +
                           (product.adds_apart ? times * product.terms() / kSquare / kWarp : 0);
    for (const auto& [factor, lines] :
         {std::pair(product.left, product.rows), std::pair(product.right, product.columns)}) {
      const double elements = times * lines * product.depth;
      if (factor.is_wide())
        demand.instructions += (product.splits ? kInstructionsToSplit : 1) * elements / kWarp;
      if (factor.array->role != Buffer::Role::kShared) continue;
      const double wavefronts = elements * size_in_bytes(factor.array->dtype) / kWavefrontBytes;
      demand.wavefronts += wavefronts;
      demand.instructions += wavefronts / (factor.is_wide() ? 1 : 4);
    }
  }

  Value lane_;
  std::set<BufferRef> held_;
  BufferRef latest_sums_;
  double peak_registers_ = kOtherRegisters;
  Loops unrolled_;
  std::unordered_map<Value, Loops> loops_;
};

PricedShape price_of(const Nest& nest, const KernelCode& code, const Target& target) {
  const Machine machine = machine_for(target);
  const auto shared_bytes = static_cast<double>(code.shared_bytes());
  if (shared_bytes > target.most_shared_bytes()) return {};
  Tally tally(code.ids);
  tally.add(code.body, 1);
  const WarpDemand& demand = tally.demand;

  const double threads = typical(extent_of(code.ids.thread));
  const double registers = std::min(tally.registers(), kMostRegisters);
  const double spilling = 1 + 2 * machine.spill_penalty * (tally.registers() / registers - 1);
  const double all_blocks = typical(extent_of(code.ids.block));
  const double blocks = std::ceil(all_blocks / machine.processors);
  const double resident =
      std::clamp(std::floor(std::min(machine.register_file / registers / threads,
                                     target.shared_bytes_per_processor / (shared_bytes + 1024))),
                 1.0, blocks);
  const double warps = blocks * threads / kWarp;

  double moved = 0;
  for (const BufferRef& buffer : nest.buffers_read()) moved += bytes_in(*buffer);
  for (const Store& store : nest.stores) moved += bytes_in(*store.buffer);
  const double busy =
      spilling *
      overlapped(std::array{warps * demand.instructions / machine.instructions_per_cycle,
                            warps * demand.products / machine.products_per_cycle,
                            warps * demand.wavefronts, warps * demand.l2_bytes / kL2BytesPerCycle});
  // At each chunk a block's warps drain and start again, and only other blocks can fill that gap.
  const double waves = std::ceil(blocks / resident);
  const double waiting = waves * (demand.waits + 2) * kCyclesToRestart;
  const double cycles =
      overlapped(std::array{busy * (1 + kWarpsAtHalfSpeed * waves / warps) + waiting,
                            moved / machine.memory_bytes_per_cycle / machine.processors});
  TileShape shape = nest.tiling->shape;
  shape.takes_all_registers = registers > kManyRegisters;
  return {shape, {cycles + machine.cycles_per_launch, all_blocks * threads * demand.instructions}};
}

/// The widths that waste few columns, from the widest.
std::vector<int> widths_for(const TileAxes& axes) {
  constexpr double kWidest = 128;
  if (!axes.column) return {kSquare};
  const double columns = typical(extent_of(*axes.column));
  std::vector<int> widths;
  for (const double most : {kWidest, kWidest / 2, kWidest / 4}) {
    const double each = columns / std::ceil(columns / most);
    const int width = static_cast<int>(std::ceil(each / kSquare)) * kSquare;
    if (widths.empty() || width < widths.back()) widths.push_back(width);
  }
  return widths;
}

}  // namespace

std::optional<PricedShape> cheapest_shape(const Nest& nest, const Target& target, bool aligned,
                                          Scratch& scratch, std::mt19937_64* random) {
  // More wait longer for each other at each chunk, and fewer share too little of what they stage.
  constexpr int kWarps = 4;
  std::vector<TileShape> shapes;
  for (const int columns : widths_for(nest.tiling->axes)) {
    for (const int chunk : {64, 32, 16}) {
      for (const int rows : {32, 16}) shapes.push_back({kWarps, rows, columns, chunk});
    }
  }
  if (random != nullptr)
    std::ranges::rotate(shapes, shapes.begin() + static_cast<int>((*random)() % shapes.size()));

  std::optional<PricedShape> best;
  Nest trial = nest;
  for (const TileShape& shape : shapes) {
    // The narrowest and the shortest are for when nothing else fits.
    if (best && shape.columns < std::min(best->shape.columns, 3 * kSquare)) break;
    if (best && shape.chunk == kSquare) continue;
    trial.tiling->shape = shape;
    PricedShape priced;
    as_a_trial(
        [&] { priced = price_of(trial, lower_sweeps(trial, target, aligned, scratch), target); });
    if (priced.cost.cycles < (best ? best->cost.cycles : Cost().cycles)) best = priced;
    if (best && random != nullptr) break;
  }
  return best;
}

}  // namespace og
