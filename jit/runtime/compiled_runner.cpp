#include <atomic>

#include "jit/runtime/cpu/huge_pages.h"
#include "jit/runtime/recording.h"
#include "jit/runtime/runner.h"
#include "jit/runtime/variants/variant_cache.h"
#include "jit/support/error.h"

namespace og {
namespace {

class CompiledRunner final : public Runner {
 public:
  CompiledRunner(const Context& context, const Definition& definition, const Call& call,
                 bool deterministic)
      : context_(context),
        definition_(definition),
        call_(call),
        deterministic_(deterministic),
        variant_(variant_for(context, definition, call, deterministic)),
        aligned_(prepare(variant_)) {
    Recording::note(context, definition, variant_);
    if (!context.target().is_cuda()) huge_pages_ = {call, aligned_.workspace_bytes()};
  }
  ~CompiledRunner() override { delete misaligned_.load(); }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return aligned_.workspace_bytes(); }
  [[nodiscard]] bool is_lengthy() const override {
    return context_.target().can_be_cancelled() && aligned_.is_lengthy();
  }

  void run(const Buffers& buffers, bool aligned, void* stream) const override {
    Recording::note(context_, definition_, variant_);
    huge_pages_.request(buffers);
    const bool needs_twin = !aligned && context_.target().needs_aligned_vectors();
    context_.run(needs_twin ? misaligned() : aligned_, buffers, stream);
  }

 private:
  [[nodiscard]] Executable prepare(const LoadedVariant& loaded) const {
    return {loaded.module, steps_for(loaded.variant, call_)};
  }

  [[nodiscard]] const Executable& misaligned() const {
    const Executable* ready = misaligned_.load();
    if (ready != nullptr) return *ready;
    auto made = std::make_unique<Executable>(
        prepare(misaligned_variant_for(context_, definition_, call_, deterministic_)));
    ensure(made->workspace_bytes() <= workspace_bytes(), "a variant keeps to its workspace limit");
    return misaligned_.compare_exchange_strong(ready, made.get()) ? *made.release() : *ready;
  }

  const Context& context_;
  const Definition& definition_;
  const Call& call_;
  bool deterministic_;
  const LoadedVariant& variant_;
  Executable aligned_;
  HugePages huge_pages_;
  mutable std::atomic<const Executable*> misaligned_ = nullptr;  // Owned, and set once.
};

}  // namespace

std::unique_ptr<Runner> compiled_runner(const Context& context, const Definition& definition,
                                        const Call& call, bool deterministic) {
  return std::make_unique<CompiledRunner>(context, definition, call, deterministic);
}

}  // namespace og
