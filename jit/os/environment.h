// Environment variables.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace og {

/// An empty variable counts as unset.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

/// Set, and not to "0".
inline bool environment_flag(const char* name) { return environment(name).value_or("0") != "0"; }

}  // namespace og
