#include "jit/os/host.h"

#include <unistd.h>

#include <array>

#include "jit/os/files.h"
#include "jit/support/split.h"

namespace og {

std::string processor_features() {
  constexpr std::size_t kEnoughForOneProcessor = 8192;
  const std::string all = read_file("/proc/cpuinfo", kEnoughForOneProcessor).value_or("");
  std::string features;
  for (const std::string& line : split(all.substr(0, all.find("\n\n")), "\n")) {
    for (const char* field : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "}) {
      if (line.starts_with(field)) features += line;
    }
  }
  return features;
}

std::string libc_version() {
  std::array<char, 64> version = {};
#ifdef _CS_GNU_LIBC_VERSION
  confstr(_CS_GNU_LIBC_VERSION, version.data(), version.size());
#endif
  return version.data();
}

}  // namespace og
