// From the writes to an output to its formula, with what its declaration asks for: to start from an
// input, to count from 1, or to fit a narrow int.
#pragma once

#include "jit/ir/op.h"
#include "jit/program/alternatives.h"
#include "jit/program/formulas.h"
#include "jit/program/sizes.h"
#include "jit/specialise/range_checks.h"

namespace og {

struct OutputWrites {
  std::vector<Contribution> writes;
  bool replace;  // They replace the elements of the input that it updates.
  /// If all are over segments, balance_segments is to gather them, once each position is a loop of
  /// its own.
  bool wait_for_positions;
};

class OutputDefiner {
 public:
  OutputDefiner(const Op& op, const Sizes& sizes, Formulas& formulas, RangeChecks& checks,
                Alternatives& alternatives)
      : op_(op), sizes_(sizes), formulas_(formulas), checks_(checks), alternatives_(alternatives) {}

  /// Appends it to the formulas.
  void add(const BufferRef& buffer, OutputWrites all);

 private:
  Formula as_a_sum(Type type, const Values& shape, const OutputWrites& all);
  [[nodiscard]] Formula as_an_update(const Buffer& buffer, OutputWrites all) const;
  /// Reports each int that the format of `buffer` does not hold.
  Formula with_checked_values(const Buffer& buffer, Formula formula);
  /// Each element makes the checks of its tensor's writes, so an empty tensor needs a stand-in.
  void check_writes_to_empty(const Buffer& output, const std::vector<Contribution>& contributions);

  const Op& op_;
  const Sizes& sizes_;
  Formulas& formulas_;
  RangeChecks& checks_;
  Alternatives& alternatives_;
};

}  // namespace og
