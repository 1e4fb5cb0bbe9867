// Generated CUDA to code for one GPU architecture. It needs no GPU. The twin of host_compiler.h.
#pragma once

#include <optional>
#include <string>

#include "jit/runtime/cache/disk_cache.h"

namespace og {

/// Why there is no NVRTC for `architecture` (90 for sm_90), if there is none.
std::optional<std::string> missing_nvrtc(int architecture);

/// The file of the NVRTC that `compile_cuda` would use. Throws BackendError if there is none.
std::string nvrtc_for(int architecture, std::optional<int> driver_major);

/// A cubin, or PTX for a GPU that is newer than the NVRTC; through the disk cache. `driver_major`
/// is the CUDA version of the driver that will load it, if any. Throws BackendError, with what the
/// compiler said.
Binary compile_cuda(const std::string& source, int architecture,
                    std::optional<int> driver_major = {});

}  // namespace og
