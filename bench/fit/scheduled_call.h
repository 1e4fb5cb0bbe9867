// A call as the compiler schedules it today, with its sizes compiled in. It needs no device.
#pragma once

#include <map>
#include <string>

#include "jit/pipeline.h"
#include "jit/runtime/variants/definition.h"

namespace og::fit {

struct Compiled {
  Schedule schedule;  // Empty for hand-tuned kernels.
  Variant variant;
};

class ScheduledCall {
 public:
  /// `call` is as notation.h writes it.
  ScheduledCall(const Recipe& recipe, const std::string& call, const Target& target);

  [[nodiscard]] const Op& op() const { return definition_.op; }
  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Compiled& usual() const { return usual_; }
  [[nodiscard]] Compiled with_picks(std::vector<Pick> picks) const;

  /// The positions of the kernels that the cost model places and that run once, by their names.
  ///
  /// A name such as "y from w x over r<64 d<100" says what a kernel writes and reads, and lists its
  /// axes. So a kernel is found again wherever it moves, but not once it is fused in another way,
  /// or has axes that an old placement would not fit.
  [[nodiscard]] const std::map<std::string, std::size_t>& positions() const { return positions_; }
  [[nodiscard]] const ScheduledKernel& kernel(const std::string& name) const {
    return usual_.schedule.kernels[positions_.at(name)];
  }

 private:
  Definition definition_;
  Call call_;
  Target target_;
  Compiled usual_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace og::fit
