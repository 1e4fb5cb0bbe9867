// Finding NVRTC without loading it, so that a process whose kernels are all on disk never does.
#pragma once

#include <optional>
#include <string>

namespace og {

constexpr int kOldestCudaMajor = 12;

void add_nvrtc_folder(const std::string& folder);

/// The file that OPGRAFT_NVRTC names, whatever its version. Otherwise the first of a major version
/// up to `newest_major` that is loaded already, in an added folder, on the loader's path, or in a
/// toolkit. Throws BackendError if OPGRAFT_NVRTC names no file.
std::optional<std::string> find_nvrtc(int newest_major);

}  // namespace og
