#include "capi/run_cache.h"

#include "jit/os/process_wide.h"

namespace og::capi {
namespace {

/// Making a plan again costs no compile.
constexpr std::size_t kMostPlans = 1024;

/// One lock serves every cache, since `fork` must know of each lock.
struct AllCaches {};

}  // namespace

std::shared_ptr<const CachedPlan> RunCache::find(const Digest& call) const {
  const ProcessWide<AllCaches> lock;
  const auto found = plans_.find(call);
  return found != plans_.end() ? found->second : nullptr;
}

void RunCache::keep(const Digest& call, std::shared_ptr<const CachedPlan> plan) {
  decltype(plans_) dropped;  // Freed outside the lock.
  const ProcessWide<AllCaches> lock;
  if (plans_.size() >= kMostPlans) dropped.swap(plans_);
  plans_.emplace(call, std::move(plan));
}

std::unique_ptr<RunCache::Workspace> RunCache::take_workspace(std::size_t bytes) {
  std::unique_ptr<Workspace> spare(spare_.exchange(nullptr));
  if (spare != nullptr && spare->bytes >= bytes) return spare;
  spare.reset();
  return std::make_unique<Workspace>(Workspace{allocate_owned(cpu_context(), bytes), bytes});
}

}  // namespace og::capi
