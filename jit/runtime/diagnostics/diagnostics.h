// What the runtime tells its user besides errors: counts, warnings and a log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace og {

enum class Counter : std::uint8_t { kCompiles, kDiskHits, kLaunches };

void increment(Counter counter);
std::uint64_t value_of(Counter counter);

/// Queues a warning for the binding to show, unless the same text was queued before.
void warn_once(const std::string& message);
std::optional<std::string> take_warning();

/// Prints a line to the standard error if OPGRAFT_LOG is set.
void log_line(std::string_view message);

}  // namespace og
