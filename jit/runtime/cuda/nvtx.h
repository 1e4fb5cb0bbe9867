// Named ranges on the timeline of a profiler such as Nsight Systems.
//
// NVTX is a protocol more than a library: a profiler names a library of its own in
// NVTX_INJECTION64_PATH, which fills our tables of functions. So nothing is linked, and without a
// profiler nothing is loaded or called.
#pragma once

namespace og {

/// Both are null if no profiler is attached.
struct Profiler {
  int (*push_range)(const char* name) = nullptr;
  int (*pop_range)() = nullptr;
};

/// The first call attaches it.
const Profiler& nvtx_profiler();

/// A range of the calling thread, for as long as this lives.
class NvtxRange {
 public:
  NvtxRange(const Profiler& profiler, const char* name) : pop_(profiler.pop_range) {
    if (pop_ != nullptr) profiler.push_range(name);
  }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() {
    if (pop_ != nullptr) pop_();
  }

 private:
  int (*pop_)();
};

}  // namespace og
