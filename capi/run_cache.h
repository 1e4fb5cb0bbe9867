// What an op keeps between calls of og_op_run. Any number of threads may use one at once.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <unordered_map>

#include "jit/runtime/staging.h"
#include "jit/support/digest.h"

namespace og::capi {

struct CachedPlan;

class RunCache {
 public:
  RunCache() = default;
  RunCache(const RunCache&) = delete;
  RunCache& operator=(const RunCache&) = delete;
  ~RunCache() { delete spare_.load(); }

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<const CachedPlan> find(const Digest& call) const;
  void keep(const Digest& call, std::shared_ptr<const CachedPlan> plan);

  struct Workspace {
    OwnedMemory memory;
    std::size_t bytes;
  };

  /// Host memory of at least this size, which no other run has until it is given back.
  std::unique_ptr<Workspace> take_workspace(std::size_t bytes);
  void give_back(std::unique_ptr<Workspace> workspace) {
    delete spare_.exchange(workspace.release());
  }

 private:
  std::unordered_map<Digest, std::shared_ptr<const CachedPlan>> plans_;
  std::atomic<Workspace*> spare_ = nullptr;  // Owned.
};

}  // namespace og::capi
