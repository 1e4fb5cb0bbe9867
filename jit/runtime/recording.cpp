#include "jit/runtime/recording.h"

#include <algorithm>
#include <atomic>

#include "jit/os/process_wide.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/runtime/variants/variant_cache.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct Recordings {
  std::vector<Recording*> running;
};

constinit std::atomic<bool> any_running = false;

/// Compiles one op's variants for one target.
class Exporter {
 public:
  Exporter(const Definition& definition, std::string name, std::vector<BundledVariant>& variants)
      : definition_(definition),
        name_(std::move(name)),
        target_(named_target(name_)),
        variants_(variants) {}

  void add(const LoadedVariant& used, const Target& device) {
    // The other kind of device is faster with other ranges, but the recorded ones are promised.
    if (device.is_cuda() != target_.is_cuda()) {
      const std::vector<OpenSize> open =
          used.options.mode.deterministic
              ? sizes_to_open_regardless_of_history(definition_, used.call, target_)
              : sizes_to_open(definition_, used.call, target_,
                              {{used.call, used.options.open_sizes}});
      add(used.call, {.mode = used.options.mode, .open_sizes = open});
    }
    const LoadedVariant* tuned = used.tuned.get();
    add(used.call, tuned != nullptr && device == target_ ? tuned->options : used.options);
  }

 private:
  void add(const Call& call, CompileOptions options) {
    options.mode = as_it_matters(options.mode, target_);
    const Sizes guards = assume_sizes(definition_.op, call, options.open_sizes);
    const auto is_the_same = [&](const BundledVariant& other) {
      return other.target == name_ && other.mode == options.mode &&
             other.aligned.variant.guards == guards;
    };
    if (std::ranges::any_of(variants_, is_the_same)) return;
    BundledVariant added{name_, options.mode, call, compiled(call, options)};
    if (target_.needs_aligned_vectors()) {
      const auto [quick, sure] = options_for_misaligned(added.aligned.variant, options);
      added.twin = compiled(call, sure);
    }
    variants_.push_back(std::move(added));
  }

  [[nodiscard]] CompiledVariant compiled(const Call& call, const CompileOptions& options) const {
    Variant variant = compile(definition_.recipe, definition_.op, call, target_, options);
    if (variant.source.empty()) return {std::move(variant)};
    Binary binary = target_.is_cuda() ? compile_cuda(variant.source, target_.architecture)
                                      : compile_portable_c(variant.source, march_of(name_));
    return {std::move(variant), std::move(binary.code)};
  }

  const Definition& definition_;
  std::string name_;
  Target target_;
  std::vector<BundledVariant>& variants_;
};

}  // namespace

Recording::Recording() {
  ProcessWide<Recordings>()->running.push_back(this);
  any_running = true;
}

void Recording::stop() {
  const ProcessWide<Recordings> recordings;
  std::erase(recordings->running, this);
  any_running = !recordings->running.empty();
}

void Recording::note(const Context& context, const Definition& definition,
                     const LoadedVariant& variant) {
  if (!any_running.load(std::memory_order_relaxed)) return;
  const ProcessWide<Recordings> recordings;
  for (Recording* recording : recordings->running) {
    if (std::ranges::count(recording->uses_, &variant, &Use::variant) == 0)
      recording->uses_.push_back({definition.recipe, context.target(), &variant});
  }
}

Bundle Recording::bundle_for(const std::vector<std::string>& targets) const {
  std::vector<std::string> names;
  for (const std::string& name : targets) {
    const Target target = named_target(name);
    names.push_back(name == "cpu" ? portable_name_of(target) : name);
  }
  std::vector<Use> uses = [&] {
    const ProcessWide<Recordings> lock;
    return uses_;
  }();
  if (uses.empty())
    throw ArgumentError("there is nothing to save: no compiled op ran while it was recorded");
  // A call takes the first that serves it, and the fewer sizes are open, the faster that is.
  std::ranges::stable_sort(uses, {},
                           [](const Use& use) { return use.variant->options.open_sizes.size(); });

  Bundle bundle;
  for (const Use& first : uses) {
    if (std::ranges::count(bundle, first.recipe, &BundledOp::recipe) > 0) continue;
    const Definition definition(first.recipe, build(first.recipe));
    BundledOp& op = bundle.emplace_back(BundledOp{first.recipe});
    for (const Use& use : uses) {
      if (use.recipe != first.recipe) continue;
      for (const std::string& name :
           names.empty() ? std::vector{portable_name_of(use.device)} : names)
        Exporter(definition, name, op.variants).add(*use.variant, use.device);
    }
  }
  return bundle;
}

}  // namespace og
