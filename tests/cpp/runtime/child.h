// Parts of a test that need a process of their own.
#pragma once

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <string>

#include "jit/os/subprocess.h"
#include "tests/cpp/runtime/sandbox.h"
#include "tests/cpp/support/checks.h"

namespace og::test {

/// Starts `body` in a forked child, which succeeds if that returns. Assert there with REQUIRE, as
/// the parent would not hear of a failed CHECK. A child that hangs is killed.
template <class Body>
pid_t start_child(const Body& body) {
  std::cout.flush();
  if (const pid_t child = fork(); child != 0) return child;
  alarm(60);
  int status = 1;
  try {
    body();
    status = 0;
  } catch (const std::exception& error) {
    MESSAGE("the child threw: ", std::string(error.what()));
  } catch (...) {
    MESSAGE("the child failed");
  }
  std::cout.flush();
  _exit(status);
}

/// As `waitpid` gives it: 0 for success.
inline int status_of(pid_t child) {
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  return status;
}

template <class Body>
void in_child(const Body& body) {
  REQUIRE(status_of(start_child(body)) == 0);
}

inline bool is_new_process() { return environment_flag("OPGRAFT_TEST_CHILD"); }

/// For what happens once in a process: runs the test whose name fits `pattern` in a new one, and is
/// true there.
inline bool in_new_process(const std::string& pattern) {
  if (is_new_process()) {
    alarm(60);
    return true;
  }
  const ScopedVariable child("OPGRAFT_TEST_CHILD", "1");
  const ProgramResult result = run_program({"/proc/self/exe", "--test-case=" + pattern});
  CHECK_MESSAGE(result.succeeded, result.output);
  CHECK_CONTAINS(result.output, "1 passed");
  return false;
}

/// Of this process, so for a child. It can be raised again.
inline void set_limit(decltype(RLIMIT_AS) resource, rlim_t most) {
  rlimit limit = {};
  REQUIRE(getrlimit(resource, &limit) == 0);
  limit.rlim_cur = std::min(most, limit.rlim_max);
  REQUIRE(setrlimit(resource, &limit) == 0);
}

}  // namespace og::test
