// Running another program, with no shell in between.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace og {

/// The executable file that `name` stands for: itself if it has a slash, else one on the PATH.
std::optional<std::string> find_program(const std::string& name);

/// Every executable file of this name on the PATH, in order.
std::vector<std::string> programs_on_path(const std::string& name);

struct ProgramResult {
  bool succeeded;
  std::string output;  // Both streams together, and a last line if a signal killed it.
};

/// Waits for `command`, whose first word is a path. Throws BackendError if it cannot start.
/// `temporary_folder`, if given, is its TMPDIR.
ProgramResult run_program(const std::vector<std::string>& command,
                          const std::string& temporary_folder = "");

}  // namespace og
