#include "jit/runtime/bundle/loaded.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <set>

#include "jit/os/process_wide.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct LoadedBundle {
  Digest of_bytes;
  Bundle ops;
  std::vector<Digest> of_ops;
};

struct LoadedBundles {
  std::vector<std::unique_ptr<const LoadedBundle>> all;
};

/// Every plan asks, and should not need the lock.
constinit std::atomic<std::size_t> loaded_count = 0;

void require_a_device_for(const Bundle& bundle) {
  std::set<std::string> targets;
  for (const BundledOp& op : bundle) {
    for (const BundledVariant& variant : op.variants) targets.insert(variant.target);
  }
  std::vector<std::string> devices;
  const auto runs_some = [&](const Target& device) {
    devices.push_back(portable_name_of(device));
    return std::ranges::any_of(
        targets, [&](const std::string& name) { return fitness_of(name, device) > 0; });
  };
  if (runs_some(cpu_target())) return;
  for (int gpu = 0; gpu < cuda_device_count(); ++gpu) {
    if (runs_some(cuda_target(gpu))) return;
  }
  throw BackendError(concat("the bundle has kernels for ",
                            targets.empty() ? "no target" : join(targets, " and "),
                            ", but this machine has only ", join(devices, " and "),
                            "; save it again with one of those among its targets"));
}

}  // namespace

void load_bundle(std::string_view bytes) {
  auto loaded =
      std::make_unique<LoadedBundle>(LoadedBundle{Digest().add(bytes), parse_bundle(bytes)});
  require_a_device_for(loaded->ops);
  for (const BundledOp& op : loaded->ops) loaded->of_ops.push_back(digest_of(op.recipe));

  const ProcessWide<LoadedBundles> bundles;
  if (std::ranges::count(bundles->all, loaded->of_bytes, &LoadedBundle::of_bytes) > 0) return;
  bundles->all.push_back(std::move(loaded));
  loaded_count = bundles->all.size();
}

std::size_t count_loaded_bundles() { return loaded_count; }

bool is_bundled(const Digest& op) {
  const ProcessWide<LoadedBundles> bundles;
  return std::ranges::any_of(
      bundles->all, [&](const auto& bundle) { return std::ranges::count(bundle->of_ops, op) > 0; });
}

std::vector<const BundledVariant*> bundled_variants(std::size_t bundle, const Digest& op,
                                                    const Target& device, Mode mode) {
  const LoadedBundle& loaded = *ProcessWide<LoadedBundles>()->all.at(bundle);
  std::vector<const BundledVariant*> best;
  int best_fitness = 1;
  for (std::size_t which = 0; which < loaded.ops.size(); ++which) {
    if (loaded.of_ops[which] != op) continue;
    for (const BundledVariant& variant : loaded.ops[which].variants) {
      const int fitness = fitness_of(variant.target, device);
      if (variant.mode != mode || fitness < best_fitness) continue;
      if (std::exchange(best_fitness, fitness) < fitness) best.clear();
      best.push_back(&variant);
    }
  }
  return best;
}

}  // namespace og
