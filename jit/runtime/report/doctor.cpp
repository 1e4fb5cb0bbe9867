#include "jit/runtime/report/doctor.h"

#include <array>

#include "jit/os/subprocess.h"
#include "jit/runtime/cache/disk_cache.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/runtime/cuda/cuda_driver.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/cuda/nvrtc_api.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// 12040 for CUDA 12.4.
int driver_version() {
  const CudaDriver& driver = cuda_driver();
  int version = 0;
  driver.check(driver.driver_get_version(&version), "ask the driver's version");
  return version;
}

std::string mebibytes(std::int64_t bytes) {
  const std::int64_t tenths = bytes * 10 >> 20;
  return concat(tenths / 10, '.', tenths % 10, " MiB");
}

}  // namespace

std::string describe_driver() {
  try {
    const int version = driver_version();
    return concat("for CUDA ", version / 1000, '.', version % 1000 / 10);
  } catch (const BackendError& error) {
    throw BackendError(concat(error.what(), ". To use a GPU, install NVIDIA's driver, version 525 ",
                              "or later, and check CUDA_VISIBLE_DEVICES"));
  }
}

std::string describe_gpus() {
  std::vector<std::string> lines;
  for (int index = 0; index < cuda_device_count(); ++index) {
    const CudaDriver& driver = cuda_driver();
    int device = 0;
    std::array<char, 256> name{};
    driver.check(driver.device_get(&device, index), "find the GPU");
    driver.check(driver.device_get_name(name.data(), name.size() - 1, device), "name the GPU");
    const Target& target = cuda_context(index).target();
    lines.push_back(concat(index, ": ", name.data(), ", ", name_of(target), ", ", target.processors,
                           " multiprocessors"));
  }
  if (lines.empty()) throw BackendError("no GPU can be used without a driver that sees one");
  return join(lines, "\n");
}

std::string describe_nvrtc() {
  const std::string path =
      cuda_device_count() > 0
          ? nvrtc_for(cuda_context(0).target().architecture, driver_version() / 1000)
          : nvrtc_for(named_target("sm_90").architecture, std::nullopt);
  const NvrtcApi nvrtc(path);
  return concat(path, ", version ", nvrtc.major, '.', nvrtc.minor);
}

std::string describe_host_compiler() {
  if (const auto reason = missing_host_compiler()) {
    throw BackendError(*reason +
                       ". Install gcc or clang, or ops on the CPU are interpreted, slowly");
  }
  std::vector<std::string> command = host_compiler();
  const std::string words = join(command, " ");
  command.emplace_back("--version");
  const std::string said = run_program(command).output;
  return concat(words, ": ", said.substr(0, said.find('\n')));
}

std::string describe_cache() {
  const DiskCache cache = user_cache();
  const auto [entries, bytes] = cache.usage();
  return concat(cache.path(), ": ", entries, entries == 1 ? " entry, " : " entries, ",
                mebibytes(bytes), " of ", mebibytes(cache.byte_limit()));
}

}  // namespace og
