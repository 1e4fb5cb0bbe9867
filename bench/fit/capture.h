// Keeps the runs that a framework makes of an op and of its derivatives, with copies of their
// inputs, so that their kernels can be timed later on real data.
#pragma once

#include <deque>

#include "jit/runtime/staging.h"
#include "jit/runtime/tuning/session.h"

namespace og::fit {

class CapturedRun {
 public:
  CapturedRun(const Context& context, const Definition& definition, const Call& call,
              const Buffers& buffers, void* stream);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Call& call() const { return call_; }

  /// Makes the workspace large enough for it, which may lose what that holds.
  void make_room_for(const Executable& executable);
  /// On the default stream, into outputs of its own.
  void replay(const Executable& executable) const;

 private:
  const Context& context_;
  Recipe recipe_;
  Call call_;
  StagedTensors tensors_;
  std::vector<double> reals_;
  int threads_;
  OwnedMemory workspace_;
  std::int64_t workspace_bytes_ = 0;
};

/// It passes over runs in place and, on a GPU, those with a misaligned buffer.
class Capture {
 public:
  explicit Capture(const Recipe& op);

  /// The oldest, or null if there is none. The op may not be running.
  std::unique_ptr<CapturedRun> take();

 private:
  std::deque<std::unique_ptr<CapturedRun>> runs_;
  TuningSession session_;
};

}  // namespace og::fit
