#include "jit/os/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "jit/os/environment.h"
#include "jit/os/files.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og {
namespace {

bool is_executable(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> environment_with(const std::string& temporary_folder) {
  std::vector<std::string> variables;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each)
    variables.emplace_back(*each);
  if (temporary_folder.empty()) return variables;
  std::erase_if(variables, [](const std::string& each) { return each.starts_with("TMPDIR="); });
  variables.push_back("TMPDIR=" + temporary_folder);
  return variables;
}

std::vector<char*> for_exec(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            const File& output) {
  const std::vector<char*> words = for_exec(command);
  const std::vector<char*> variables = for_exec(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, words[0], &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw_system_error("start " + command[0]);
  return child;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const std::vector<std::string> found = programs_on_path(name);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::vector<std::string> programs_on_path(const std::string& name) {
  std::vector<std::string> found;
  for (const std::string& folder : split(environment("PATH").value_or("/usr/bin:/bin"), ":")) {
    if (std::string path = concat(folder, '/', name); is_executable(path)) found.push_back(path);
  }
  return found;
}

ProgramResult run_program(const std::vector<std::string>& command,
                          const std::string& temporary_folder) {
  // Not a pipe: a process that another thread forks meanwhile would keep that open.
  const File output(memfd_create("opgraft-output", MFD_CLOEXEC));
  if (!output.is_open()) throw_system_error("make a file in memory");
  const pid_t child = spawn(command, environment_with(temporary_folder), output);

  // A process that ignores SIGCHLD is told when the child ends but not how, which leaves this 0.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  lseek(output.descriptor(), 0, SEEK_SET);
  std::string said = output.read().value_or("");
  if (WIFSIGNALED(status)) said += concat("it was killed by signal ", WTERMSIG(status), '\n');
  return {.succeeded = status == 0, .output = std::move(said)};
}

}  // namespace og
