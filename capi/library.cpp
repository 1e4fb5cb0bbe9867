// The entry points that belong to no handle.
#include <string>

#include "capi/barrier.h"
#include "jit/os/thread_text.h"
#include "jit/runtime/cache/disk_cache.h"
#include "jit/runtime/cuda/nvrtc_search.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/report/doctor.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

using namespace og;
using namespace og::capi;

namespace {

const ThreadText last_warning;

}  // namespace

int32_t og_version() { return OG_VERSION; }

const char* og_take_warning() {
  std::optional<std::string> warning;
  guarded([&] { warning = take_warning(); });
  if (!warning) return nullptr;
  last_warning.set(warning->c_str());
  return last_warning.get();
}

uint64_t og_counter_value(og_counter counter) {
  switch (counter) {
    case OG_COUNTER_COMPILES: return value_of(Counter::kCompiles);
    case OG_COUNTER_DISK_HITS: return value_of(Counter::kDiskHits);
    case OG_COUNTER_LAUNCHES: return value_of(Counter::kLaunches);
    default: return 0;
  }
}

og_status og_nvrtc_add_folder(const char* folder) {
  return guarded([&] { add_nvrtc_folder(required(folder, "folder")); });
}

og_status og_describe(og_part part, char** text) {
  return give(text, "text", [&] {
    switch (part) {
      case OG_PART_DRIVER: return new_text(describe_driver());
      case OG_PART_GPUS: return new_text(describe_gpus());
      case OG_PART_NVRTC: return new_text(describe_nvrtc());
      case OG_PART_HOST_COMPILER: return new_text(describe_host_compiler());
      case OG_PART_CACHE: return new_text(describe_cache());
      default: throw ArgumentError(concat("there is no og_part ", part));
    }
  });
}

og_status og_cache_clear() {
  return guarded([] { user_cache().clear(); });
}
