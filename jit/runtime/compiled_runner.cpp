#include <atomic>

#include "jit/runtime/cpu/huge_pages.h"
#include "jit/runtime/recording.h"
#include "jit/runtime/runner.h"
#include "jit/runtime/tuning/session.h"
#include "jit/runtime/variants/variant_cache.h"
#include "jit/support/error.h"

namespace og {
namespace {

/// Made by the first run that wants it. Threads that race may each make one, but all get the first.
class LateExecutable {
 public:
  LateExecutable() = default;
  LateExecutable(const LateExecutable&) = delete;
  LateExecutable& operator=(const LateExecutable&) = delete;
  ~LateExecutable() { delete kept_.load(); }

  template <class Make>
  [[nodiscard]] const Executable& get(const Make& make) const {
    const Executable* ready = kept_.load();
    if (ready != nullptr) return *ready;
    auto made = std::make_unique<Executable>(make());
    return kept_.compare_exchange_strong(ready, made.get()) ? *made.release() : *ready;
  }

 private:
  mutable std::atomic<const Executable*> kept_ = nullptr;
};

class CompiledRunner final : public Runner {
 public:
  CompiledRunner(const Context& context, const Definition& definition, const Call& call, Mode mode)
      : context_(context),
        definition_(definition),
        call_(call),
        mode_(mode),
        variant_(variant_for(context, definition, call, mode)),
        aligned_(prepare(variant_)) {
    Recording::note(context, definition, variant_);
    static_cast<void>(fastest());
    if (!context.target().is_cuda()) huge_pages_ = {call, aligned_.workspace_bytes()};
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return aligned_.workspace_bytes(); }
  [[nodiscard]] bool is_lengthy() const override {
    return context_.target().can_be_cancelled() && aligned_.is_lengthy();
  }

  void run(const Buffers& buffers, bool aligned, void* stream) const override {
    Recording::note(context_, definition_, variant_);
    huge_pages_.request(buffers);
    if (!aligned && context_.target().needs_aligned_vectors())
      return context_.run(misaligned(), buffers, stream);
    TuningSession::offer(context_, definition_, variant_, call_, buffers, stream);
    context_.run(fastest(), buffers, stream);
  }

 private:
  [[nodiscard]] Executable prepare(const LoadedVariant& loaded) const {
    return {loaded.module, steps_for(loaded.variant, call_)};
  }

  [[nodiscard]] const Executable& fastest() const {
    const LoadedVariant* winner = variant_.tuned.get();
    if (winner == nullptr || winner == &variant_) return aligned_;
    return tuned_.get([&] {
      // It was timed at one size. At another, it may need more than the plan has asked for.
      const bool fits = serves(winner->variant, call_) &&
                        steps_for(winner->variant, call_).workspace_bytes <= workspace_bytes();
      return prepare(fits ? *winner : variant_);
    });
  }

  [[nodiscard]] const Executable& misaligned() const {
    return misaligned_.get([&] {
      Executable made = prepare(misaligned_variant_for(context_, definition_, call_, mode_));
      ensure(made.workspace_bytes() <= workspace_bytes(), "a variant keeps to its workspace limit");
      return made;
    });
  }

  const Context& context_;
  const Definition& definition_;
  const Call& call_;
  Mode mode_;
  const LoadedVariant& variant_;
  Executable aligned_;
  HugePages huge_pages_;
  LateExecutable misaligned_;
  LateExecutable tuned_;
};

}  // namespace

std::unique_ptr<Runner> compiled_runner(const Context& context, const Definition& definition,
                                        const Call& call, Mode mode) {
  return std::make_unique<CompiledRunner>(context, definition, call, mode);
}

}  // namespace og
