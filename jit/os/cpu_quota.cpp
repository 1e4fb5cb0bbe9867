#include "jit/os/cpu_quota.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "jit/os/files.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Words = std::vector<std::string>;

Words words_in(const std::string& file, std::string_view separators) {
  return split(read_file(file).value_or(""), separators);
}

bool lists_cpu(const std::string& controllers) {
  return std::ranges::count(split(controllers, ","), "cpu") > 0;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const auto code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// The folders from the top of the hierarchy down to this process's cgroup. A line of the file is
/// "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
Words own_cgroup(const std::string& root, bool is_version_2) {
  for (const std::string& line : words_in(root + "/proc/self/cgroup", "\n")) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) {
      return split(line.substr(second + 1), "/");
    }
  }
  return {};
}

/// Of one cgroup. No limit is written "max" in version 2, and -1 in version 1.
std::optional<std::int64_t> quota_in(const std::string& folder, bool is_version_2) {
  const auto text_of = [&](const char* name) { return read_file(folder + name).value_or(""); };
  const Words times =
      split(is_version_2 ? text_of("/cpu.max")
                         : concat(text_of("/cpu.cfs_quota_us"), ' ', text_of("/cpu.cfs_period_us")),
            " \n");
  if (times.size() != 2) return std::nullopt;
  const std::int64_t allowed = parse_count(times[0]);
  const std::int64_t period = parse_count(times[1]);
  if (allowed < 1 || period < 1) return std::nullopt;
  return (allowed - 1) / period + 1;
}

}  // namespace

std::optional<std::int64_t> cpu_quota(const std::string& root) {
  std::optional<std::int64_t> tightest;
  for (const std::string& line : words_in(root + "/proc/self/mountinfo", "\n")) {
    // id parent device cgroup folder options... - type source controllers
    const Words mount = split(line, " ");
    const auto dash = std::ranges::find(mount, "-");
    if (dash - mount.begin() < 6 || mount.end() - dash < 3) continue;
    const bool is_version_2 = dash[1] == "cgroup2";
    if (!is_version_2 && (dash[1] != "cgroup" || !lists_cpu(mount.back()))) continue;

    // A container is often shown only its own part of the hierarchy.
    const Words top = split(unescaped(mount[3]), "/");
    const Words own = own_cgroup(root, is_version_2);
    auto [unmatched, below] = std::ranges::mismatch(top, own);
    if (unmatched != top.end()) continue;
    for (std::string folder = root + unescaped(mount[4]);; folder += '/' + *below++) {
      if (const auto quota = quota_in(folder, is_version_2)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (below == own.end()) break;
    }
  }
  return tightest;
}

}  // namespace og
