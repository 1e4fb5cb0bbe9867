#include "jit/runtime/cuda/nvrtc.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "jit/os/exit_delay.h"
#include "jit/os/files.h"
#include "jit/runtime/cuda/nvrtc_api.h"
#include "jit/runtime/cuda/nvrtc_search.h"
#include "jit/runtime/cuda/ptx_hazard.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

// Generated code writes its own fused multiply-adds, and relies on the defaults of exact division
// and square root and of keeping subnormals. 177 and 550 are the warnings of unused names. The
// assembler's verbose log gives the registers and spills.
constexpr std::array kOptions = {"--std=c++17", "--fmad=false", "--diag-suppress=177,550",
                                 "--ptxas-options=-v"};
// See ptx_hazard.h. The second is slow, for an extreme that the compiler itself has made.
constexpr std::array kPrecautions = {"-DOG_WIDE_EXTREMES", "--ptxas-options=-O0"};

int newest_usable_major(int architecture, std::optional<int> driver_major) {
  constexpr int kOldestArchitectureOfCuda13 = 75;
  constexpr int kBeyondAnyRelease = 20;
  if (architecture < kOldestArchitectureOfCuda13) return kOldestCudaMajor;
  return driver_major.value_or(kBeyondAnyRelease);
}

std::string why_missing(int newest_major) {
  const bool only_12 = newest_major == kOldestCudaMajor;
  return concat("cannot find NVRTC, the CUDA compiler library",
                only_12 ? ", in the version 12 that this GPU or its driver needs" : "",
                ". Install it with `pip install nvidia-cuda-nvrtc", only_12 ? "-cu12" : "",
                "` or a CUDA toolkit, or set OPGRAFT_NVRTC to the path of libnvrtc.so");
}

/// The newest architecture that this NVRTC knows and whose code the GPU can run.
int nearest_supported(const NvrtcApi& nvrtc, int architecture) {
  int count = 0;
  nvrtc.get_num_supported_archs(&count);
  std::vector<int> supported(count);
  nvrtc.get_supported_archs(supported.data());
  std::erase_if(supported, [&](int other) { return other > architecture; });
  if (supported.empty()) {
    throw BackendError(concat("NVRTC ", nvrtc.major, '.', nvrtc.minor, " cannot compile for sm_",
                              architecture, ". Set OPGRAFT_NVRTC to the path of an older one"));
  }
  return std::ranges::max(supported);
}

class Program {
 public:
  Program(const NvrtcApi& nvrtc, const std::string& source) : nvrtc_(nvrtc) {
    check(nvrtc.create_program(&handle_, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc_.destroy_program(&handle_); }

  Binary compile(int architecture, const std::vector<const char*>& precautions) {
    const int nearest = nearest_supported(nvrtc_, architecture);
    const bool as_cubin = nearest == architecture;
    const std::string target = concat(as_cubin ? "-arch=sm_" : "-arch=compute_", nearest);
    std::vector<const char*> options(kOptions.begin(), kOptions.end());
    options.push_back(target.c_str());
    options.insert(options.end(), precautions.begin(), precautions.end());
    const std::pair version(nvrtc_.major, nvrtc_.minor);
    if (version >= std::pair(12, 4)) options.push_back("--minimal");
    // Its own cache would start the driver, after which a forked child cannot use a GPU.
    if (version >= std::pair(12, 9)) options.push_back("--no-cache");

    const auto result =
        nvrtc_.compile_program(handle_, static_cast<int>(options.size()), options.data());
    std::string log = fetch(nvrtc_.get_program_log_size, nvrtc_.get_program_log);
    std::erase(log, '\0');
    check(result, log);
    return {.code = as_cubin ? fetch(nvrtc_.get_cubin_size, nvrtc_.get_cubin) : ptx(),
            .log = std::move(log)};
  }

  /// Of the last compile.
  [[nodiscard]] std::string ptx() const { return fetch(nvrtc_.get_ptx_size, nvrtc_.get_ptx); }

 private:
  void check(NvrtcApi::Result result, const std::string& log = "") const {
    if (result == 0) return;
    throw BackendError(concat("NVRTC ", nvrtc_.major, '.', nvrtc_.minor, " failed with ",
                              nvrtc_.get_error_string(result), '\n', log));
  }

  std::string fetch(decltype(NvrtcApi::get_ptx_size) get_size,
                    decltype(NvrtcApi::get_ptx) get) const {
    std::size_t size = 0;
    check(get_size(handle_, &size));
    std::string bytes(size, '\0');
    check(get(handle_, bytes.data()));
    return bytes;
  }

  const NvrtcApi& nvrtc_;
  NvrtcApi::Program handle_ = nullptr;
};

/// Takes one more precaution each time that the assembler could have gone wrong.
Binary compile_safely(const NvrtcApi& nvrtc, const std::string& source, int architecture) {
  constexpr int kFirstAtRisk = 90;
  std::vector<const char*> taken;
  for (const char* next : kPrecautions) {
    Program program(nvrtc, source);
    Binary binary = program.compile(architecture, taken);
    if (architecture < kFirstAtRisk || !has_negated_extreme(program.ptx())) return binary;
    log_line(concat("compiling again with ", next, ", to avoid a fault of NVIDIA's assembler"));
    taken.push_back(next);
  }
  return Program(nvrtc, source).compile(architecture, taken);
}

/// All that decides the binary. OG_SOURCE_DIGEST stands for this file and ptx_hazard.cpp, so a new
/// option, precaution or hazard misses what was compiled without it.
Digest cache_key(const std::string& nvrtc, const std::string& source, int architecture) {
  Digest key = Digest().add(OG_SOURCE_DIGEST).add(source).add(architecture).add(identity_of(nvrtc));
  const std::string folder = nvrtc.substr(0, nvrtc.rfind('/') + 1);
  for (const std::string& name : names_in(folder)) {
    if (name.starts_with("libnvrtc-builtins.so")) key.add(identity_of(folder + name));
  }
  return key;
}

}  // namespace

std::optional<std::string> missing_nvrtc(int architecture) {
  const int newest_major = newest_usable_major(architecture, std::nullopt);
  return find_nvrtc(newest_major) ? std::nullopt : std::optional(why_missing(newest_major));
}

std::string nvrtc_for(int architecture, std::optional<int> driver_major) {
  const int newest_major = newest_usable_major(architecture, driver_major);
  const std::optional<std::string> path = find_nvrtc(newest_major);
  if (!path) throw BackendError(why_missing(newest_major));
  return *path;
}

Binary compile_cuda(const std::string& source, int architecture, std::optional<int> driver_major) {
  const ExitDelay delay;
  const std::string path = nvrtc_for(architecture, driver_major);
  const Digest key = cache_key(path, source, architecture);
  return find_or_compile(key, [&] { return compile_safely(NvrtcApi(path), source, architecture); });
}

}  // namespace og
