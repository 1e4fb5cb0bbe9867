// Tunes each variant of one op, and of its derivatives, as it runs. That needs nothing of a
// framework but that it calls the op.
#pragma once

#include <memory>

#include "jit/runtime/tuning/tuner.h"

namespace og {

/// It sees the runs of every thread, which take turns to be timed.
class TuningSession {
 public:
  TuningSession(const Recipe& op, TuningHooks hooks);
  TuningSession(const TuningSession&) = delete;
  TuningSession& operator=(const TuningSession&) = delete;
  /// Waits for a run that is being tuned.
  ~TuningSession();

  /// For a run that is about to start. With no session, it costs one load.
  static void offer(const Context& context, const Definition& definition,
                    const LoadedVariant& usual, const Call& call, const Buffers& buffers,
                    void* stream);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace og
