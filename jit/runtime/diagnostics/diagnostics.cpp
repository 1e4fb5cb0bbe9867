#include "jit/runtime/diagnostics/diagnostics.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/process_wide.h"

namespace og {
namespace {

std::atomic<std::uint64_t>& cell_of(Counter counter) {
  static std::array<std::atomic<std::uint64_t>, 3> cells;
  return cells[static_cast<std::size_t>(counter)];
}

struct Warnings {
  std::vector<std::string> all;
  std::size_t taken = 0;
};

}  // namespace

void increment(Counter counter) { cell_of(counter).fetch_add(1, std::memory_order_relaxed); }

std::uint64_t value_of(Counter counter) { return cell_of(counter).load(); }

void warn_once(const std::string& message) {
  const ProcessWide<Warnings> warnings;
  if (std::ranges::count(warnings->all, message) == 0) warnings->all.push_back(message);
}

std::optional<std::string> take_warning() {
  const ProcessWide<Warnings> warnings;
  if (warnings->taken == warnings->all.size()) return std::nullopt;
  return warnings->all[warnings->taken++];
}

void log_line(std::string_view message) {
  if (!environment_flag("OPGRAFT_LOG")) return;
  std::fprintf(stderr, "opgraft: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace og
