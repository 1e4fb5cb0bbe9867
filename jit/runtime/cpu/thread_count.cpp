#include "jit/runtime/cpu/thread_count.h"

#include <algorithm>

#include "jit/os/environment.h"
#include "jit/support/error.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og {
namespace {

int within_limits(std::int64_t count) {
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, kMaxThreads));
}

int forced_count() {
  const auto chosen = environment("OPGRAFT_NUM_THREADS");
  if (!chosen) return 0;
  const std::int64_t count = parse_count(*chosen);
  if (count < 1 || count > kMaxThreads) {
    throw ArgumentError(concat("OPGRAFT_NUM_THREADS must be a number from 1 to ", kMaxThreads,
                               ", but is '", *chosen, "'"));
  }
  return static_cast<int>(count);
}

/// It is a list, with a count for each level of nesting. As OpenMP does, we pass over a bad one.
std::optional<std::int64_t> openmp_count() {
  const auto levels = split(environment("OMP_NUM_THREADS").value_or(""), ", \t");
  const std::int64_t count = levels.empty() ? 0 : parse_count(levels[0]);
  return count > 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

ThreadCount::ThreadCount(int processors, std::optional<std::int64_t> quota)
    : forced_(forced_count()),
      quota_(within_limits(quota.value_or(kMaxThreads))),
      default_(within_limits(openmp_count().value_or(std::min(processors, quota_)))) {}

int ThreadCount::for_run(int requested) const {
  if (forced_ > 0) return forced_;
  return requested > 0 ? std::min(requested, std::max(quota_, default_)) : default_;
}

}  // namespace og
