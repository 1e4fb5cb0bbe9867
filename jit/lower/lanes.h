// How the lanes of a vector reach memory: by one wide access where they can, and else one by one.
#pragma once

#include "jit/kernel/target.h"
#include "jit/lower/thread_program.h"

namespace og {

class LaneAccess {
 public:
  /// `aligned` says that inputs and outputs start on 16 bytes, as scratch always does.
  LaneAccess(Value lane, const Target& target, bool aligned)
      : lane_(std::move(lane)), target_(target), aligned_(aligned) {}

  [[nodiscard]] Lanes lanes_of(const Buffer& buffer, const Value& address, const Value& mask) const;

  /// The same value as a kLoad, from the widest accesses that will do.
  [[nodiscard]] Value widened(const Value& load) const;

  /// The same stores. Those that fill the fields of a vector's records between them become wide.
  [[nodiscard]] std::vector<ThreadProgram::Task> with_records_joined(
      std::vector<ThreadProgram::Task> tasks) const;

 private:
  /// The tasks that store each field in turn, if `first` stores field 0 and none is missing.
  [[nodiscard]] std::vector<std::size_t> fields_from(const std::vector<ThreadProgram::Task>& tasks,
                                                     std::size_t first) const;
  [[nodiscard]] std::int64_t width() const { return lane_->bounds.high + 1; }
  [[nodiscard]] bool may_be_wide(const Buffer& buffer) const;
  [[nodiscard]] Value wide_load(const Value& like, const Value& mask, const Value& start,
                                Lanes lanes) const;
  [[nodiscard]] std::optional<Value> from_aligned_vectors(const Value& load) const;

  Value lane_;
  Target target_;
  bool aligned_;
};

}  // namespace og
