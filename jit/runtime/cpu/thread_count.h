// How many threads a run on the CPU may use.
#pragma once

#include <cstdint>
#include <optional>

namespace og {

constexpr int kMaxThreads = 1024;

class ThreadCount {
 public:
  /// Reads the environment. `processors` is the size of the affinity mask, and `quota` is that of
  /// cpu_quota.h. Throws ArgumentError for a bad OPGRAFT_NUM_THREADS.
  ThreadCount(int processors, std::optional<std::int64_t> quota);

  /// The first of: OPGRAFT_NUM_THREADS; `requested`, the calling framework's setting, unless it is
  /// 0; OMP_NUM_THREADS; the processors. The quota limits the two that a person may not have
  /// chosen: PyTorch's default is a thread for each core of the host, whatever the quota.
  [[nodiscard]] int for_run(int requested) const;

 private:
  int forced_;  // 0 if none is.
  int quota_;
  int default_;
};

}  // namespace og
