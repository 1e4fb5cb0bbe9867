#include "jit/reference/interpret.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/runner.h"
#include "jit/runtime/staging.h"
#include "jit/support/default_arithmetic.h"

namespace og {
namespace {

class ReferenceRunner final : public Runner {
 public:
  ReferenceRunner(const Context& context, const Definition& definition, const Call& call,
                  bool checks_nan)
      : context_(context), definition_(definition), call_(call), checks_nan_(checks_nan) {}

  [[nodiscard]] std::int64_t workspace_bytes() const override { return 0; }
  [[nodiscard]] bool is_lengthy() const override { return true; }

  void run(const Buffers& buffers, bool /*aligned*/, void* stream) const override {
    const DefaultArithmetic arithmetic;
    increment(Counter::kLaunches);
    if (context_.target().is_cuda()) return run_through_host(buffers, stream);
    interpret(definition_.op, call_, buffers.inputs, buffers.outputs, buffers.reals, checks_nan_,
              buffers.cancellation);
  }

 private:
  void run_through_host(const Buffers& buffers, void* stream) const {
    const StagedTensors staged(context_, cpu_context(), call_, definition_.reads, buffers, stream);
    interpret(definition_.op, call_, staged.inputs(), staged.outputs(), buffers.reals, checks_nan_,
              buffers.cancellation);
    staged.write_back();
  }

  const Context& context_;
  const Definition& definition_;
  const Call& call_;
  bool checks_nan_;
};

}  // namespace

std::unique_ptr<Runner> reference_runner(const Context& context, const Definition& definition,
                                         const Call& call, bool checks_nan) {
  return std::make_unique<ReferenceRunner>(context, definition, call, checks_nan);
}

}  // namespace og
