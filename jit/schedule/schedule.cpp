#include "jit/schedule/schedule.h"

#include <algorithm>

#include "jit/contraction/price_tiles.h"
#include "jit/passes/flatten.h"
#include "jit/schedule/fuse.h"
#include "jit/support/error.h"

namespace og {
namespace {

/// How many kernels back a nest looks for a partner, and how many it tries. Each try is a search.
constexpr std::size_t kFusionReach = 12;
constexpr std::size_t kMostPartners = 3;
/// Of the nests in one kernel. Each that joins has it searched again, and saves less.
constexpr int kMostFused = 16;
/// One kernel is sure to save traffic, where what two gain by better placements is an estimate.
constexpr double kFusionBias = 1.06;
/// Partial results may be folded to partial results once more. Then the fold must end.
constexpr int kRoundsOfPartials = 2;
/// Of a recurrence, which the cost model does not price.
constexpr double kInstructionsPerPoint = 8;

class Scheduler {
 public:
  Scheduler(Scratch scratch, const Target& target, bool aligned, std::optional<std::uint64_t> seed,
            std::span<const Pick> picks, const KernelPasses& passes)
      : scratch_(scratch), target_(target), aligned_(aligned), picks_(picks), passes_(passes) {
    if (seed) random_.emplace(*seed);
  }

  void add(const std::vector<Nest>& nests, int round, std::vector<ScheduledKernel>& kernels) {
    for (Candidate& candidate : fuse_where_cheaper(nests, round)) {
      if (const auto& recurrence = candidate.nest.recurrence) {
        kernels.push_back({candidate.kernel, candidate.choice,
                           passes_.lower_recurrence(*recurrence, scratch_), setting()});
        continue;
      }
      if (const Nest& nest = candidate.kernel.nest; nest.tiling) {
        kernels.push_back(
            {candidate.kernel, candidate.choice, passes_.lower_tiles(nest, scratch_), setting()});
        continue;
      }
      // The kernels before it may have taken the scratch that its placement counted on.
      if (candidate.choice.cost.partial_bytes > scratch_.bytes_left()) {
        candidate = place(candidate.nest, round);
      }
      if (kernels.size() < picks_.size()) take(picks_[kernels.size()], candidate);
      const Setting placed_in = setting();
      auto [code, finishing] =
          passes_.lower({candidate.kernel, candidate.choice.placement}, scratch_);
      kernels.push_back(
          {candidate.kernel, candidate.choice, std::move(code), placed_in, round > 0});
      add(finishing, round + 1, kernels);
    }
  }

 private:
  struct Candidate {
    Nest nest;  // Before its loops were merged, which might hide them from a partner.
    Kernel kernel;
    Choice choice;
    int nests = 1;
  };

  [[nodiscard]] Setting setting() const {
    return {target_, scratch_.format_of(Type::kReal), aligned_, scratch_.bytes_left()};
  }

  void take(const Pick& pick, Candidate& candidate) const {
    if (const auto* placement = std::get_if<Placement>(&pick)) {
      ensure(placement->splits.size() == candidate.kernel.axes.size(), "a pick splits each axis");
      candidate.choice = priced(candidate.kernel, setting(), *placement);
      ensure(std::isfinite(candidate.choice.cost.cycles), "a picked placement is legal");
    } else if (const std::size_t rank = std::get<int>(pick)) {
      const std::vector<Choice> others = runners_up(candidate.kernel, setting());
      if (rank <= others.size()) candidate.choice = others[rank - 1];
    }
  }

  Candidate place(Nest nest, int round) {
    if (nest.tiling) {
      const auto cheapest =
          cheapest_shape(nest, target_, aligned_, scratch_, random_ ? &*random_ : nullptr);
      if (cheapest) {
        nest.tiling->shape = cheapest->shape;
        return {nest, {nest, {}}, {.cost = cheapest->cost}};
      }
      nest.tiling.reset();
      nest = flatten_nest(std::move(nest));
    }
    Kernel kernel =
        describe_kernel(passes_.before_placing(nest), target_, round < kRoundsOfPartials);
    Choice choice = random_ ? random_placement(kernel, setting(), *random_)
                            : cheapest_placement(kernel, setting());
    return {nest, std::move(kernel), std::move(choice)};
  }

  /// Those that would save it a fold come first, and then the nearest.
  static std::vector<Candidate*> partners_for(const Nest& nest, std::vector<Candidate>& earlier) {
    std::vector<Candidate*> partners;
    for (std::size_t back = 1; back <= std::min(kFusionReach, earlier.size()); ++back) {
      Candidate& partner = earlier[earlier.size() - back];
      if (must_follow(nest, partner.nest)) break;
      if (partner.nests < kMostFused && can_fuse(partner.nest, nest)) partners.push_back(&partner);
    }
    std::ranges::stable_partition(
        partners, [&](const Candidate* partner) { return share_a_fold(partner->nest, nest); });
    partners.resize(std::min(partners.size(), kMostPartners));
    return partners;
  }

  std::vector<Candidate> fuse_where_cheaper(const std::vector<Nest>& nests, int round) {
    std::vector<Candidate> candidates;
    for (const Nest& nest : nests) {
      if (nest.recurrence) {
        const double work = kInstructionsPerPoint * typical_points(*nest.recurrence);
        candidates.push_back({nest, {nest, {}}, {.cost = {.instructions = work}}});
        continue;
      }
      Candidate alone = place(nest, round);
      bool fused = false;
      for (Candidate* const partner : partners_for(alone.nest, candidates)) {
        Candidate both = place(fuse(partner->nest, alone.nest), round);
        if (alone.nest.tiling && !both.nest.tiling) continue;
        both.nests += partner->nests;
        fused = random_ ? (*random_)() % 2 == 0
                        : both.choice.cost.cycles < kFusionBias * (partner->choice.cost.cycles +
                                                                   alone.choice.cost.cycles);
        if (!fused) continue;
        *partner = std::move(both);
        break;
      }
      if (!fused) candidates.push_back(std::move(alone));
    }
    return candidates;
  }

  Scratch scratch_;
  const Target& target_;
  bool aligned_;
  std::span<const Pick> picks_;
  const KernelPasses& passes_;
  std::optional<std::mt19937_64> random_;
};

}  // namespace

Schedule schedule(Program program, const Target& target, bool aligned,
                  std::optional<std::uint64_t> seed, std::span<const Pick> picks,
                  const KernelPasses& passes) {
  Schedule result{std::move(program.cleared), std::move(program.sites), {}, program.scalar_libm};
  Scheduler(program.scratch, target, aligned, seed, picks, passes)
      .add(program.nests, 0, result.kernels);
  return result;
}

}  // namespace og
