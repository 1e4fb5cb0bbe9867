// Rewrites that pay for some ops and sizes, and not for others. A pass that could make one asks
// here whether to. The pipeline first says no to all, then compiles again with each that was asked
// for, and keeps those that the cost model prices lower.
#pragma once

#include <bitset>
#include <cstdint>

namespace og {

enum class Alternative : std::uint8_t {
  kUnrollTables,      // See passes/unroll_tables.h.
  kStoreTerms,        // See specialise/repeated_terms.h.
  kGatherMore,        // See specialise/define.h.
  kPadChannels,       // See scatter/padded_channels.h.
  kOtherPacking,      // See passes/repack.h.
  kFoldByRuns,        // See passes/split_softmax.h and passes/split_variances.h.
  kStoreFolds,        // See passes/materialise.h.
  kStageTiles,        // See team/stage_tiles.h.
  kTileContractions,  // See contraction/tile_contractions.h.
  kRecomputeArrays,   // After that. See specialise/accumulator.h.
};

class Alternatives {
 public:
  using Set = std::bitset<static_cast<std::size_t>(Alternative::kRecomputeArrays) + 1>;

  explicit Alternatives(Set taken = {}) : taken_(taken) {}

  /// A pass asks only where the answer changes its result.
  [[nodiscard]] bool takes(Alternative alternative) {
    offered_.set(static_cast<std::size_t>(alternative));
    return has_taken(alternative);
  }

  /// For a rewrite that pays only after another, which it does not offer.
  [[nodiscard]] bool has_taken(Alternative alternative) const {
    return taken_[static_cast<std::size_t>(alternative)];
  }

  [[nodiscard]] const Set& offered() const { return offered_; }

 private:
  Set taken_;
  Set offered_;
};

}  // namespace og
