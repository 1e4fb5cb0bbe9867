// A call made ready to run: all that is left to give is the data and the real attributes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jit/call/attributes.h"
#include "jit/runtime/cuda/nvtx.h"
#include "jit/runtime/overlap.h"
#include "jit/runtime/runner.h"
#include "jit/support/error.h"

namespace og {

enum class Backend : std::uint8_t {
  kDefault,
  kCompiled,
  kReference,
  kCheckingNan,  // The interpreter, which then throws NanError at the first NaN that it makes.
};

struct PlanOptions {
  Backend backend = Backend::kDefault;
  Mode mode;
};

/// Whether a plan would use the interpreter. It warns if that is for want of a compiler.
bool interprets(const Context& context, Backend backend);

/// A buffer that a run needs is null. The C ABI has a status for that.
struct NullPointerError : ArgumentError {
  using ArgumentError::ArgumentError;
};

/// Immutable: any number of threads may run one at once.
class Plan {
 public:
  /// `attributes` are those that `call` was bound with. A real one may be left to each run.
  Plan(const Context& context, std::shared_ptr<const Definition> definition, Call call,
       Attributes attributes, const PlanOptions& options);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] const std::vector<double>& reals() const { return reals_; }
  [[nodiscard]] std::int64_t workspace_bytes() const { return runner_->workspace_bytes(); }
  [[nodiscard]] bool is_lengthy() const { return runner_->is_lengthy(); }

  /// Each array is as long as the op needs. Null `reals` stand for those given to the constructor.
  /// `threads` is as in Buffers. With kernels and threads at hand, it allocates nothing.
  void run(const void* const* inputs, void* const* outputs, const double* reals, void* workspace,
           void* stream, int threads = 0, Cancellation cancellation = {}) const;

  /// As `run`, on host memory whatever the device, and with a workspace of its own. The outputs are
  /// complete on return.
  void run_on_host(const void* const* inputs, void* const* outputs, const double* reals) const;

 private:
  /// A tensor whose memory a run touches.
  struct Touched {
    std::size_t index;
    std::uint64_t element_bytes;
    const std::string* name;
    TensorBytes bytes;
  };

  /// Returns the bitwise or of the addresses.
  std::uint64_t check_buffers(const std::vector<Touched>& tensors,
                              const void* const* buffers) const;
  void check_workspace(const void* workspace) const;
  /// Nothing that a run writes may share memory with anything else that it touches, but for
  /// the call's overwrites, which must.
  void check_overlaps(const Buffers& buffers) const;

  const Context& context_;
  std::shared_ptr<const Definition> definition_;
  Call call_;
  std::vector<double> reals_;
  std::optional<std::string> missing_real_;  // One that has no value in `reals_`.
  bool constrains_reals_ = false;            // Some `require` names one.
  std::vector<Touched> touched_inputs_;
  std::vector<Touched> touched_outputs_;
  std::unique_ptr<const Runner> runner_;
  Layout workspace_layout_;
  std::optional<TensorBytes> workspace_;  // Unless it is empty.
  const Profiler& profiler_ = nvtx_profiler();
};

}  // namespace og
