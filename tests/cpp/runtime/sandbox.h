// Keeping a test's environment and files to itself.
#pragma once

#include <doctest/doctest.h>
#include <sys/stat.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "jit/os/environment.h"
#include "jit/os/files.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "tests/cpp/support/skip.h"

namespace og::test {

/// Sets an environment variable while it lives. The library takes "" as unset.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), before_(environment(name)) {
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// A fixture: an empty disk cache.
struct FreshCache {
  TemporaryFolder folder;
  ScopedVariable variable{"OPGRAFT_CACHE_DIR", folder.path()};
};

/// If not, the test is skipped.
inline bool has_nvrtc() {
  const auto reason = missing_nvrtc(90);
  if (reason) skip(*reason);
  return !reason;
}

inline bool nvrtc_is_loaded() {
  return read_file("/proc/self/maps")->find("libnvrtc") != std::string::npos;
}

/// Those not yet taken, a line for each.
inline std::string take_warnings() {
  std::string all;
  while (const auto warning = take_warning()) all += *warning + '\n';
  return all;
}

inline void write_script(const std::string& path, const std::string& body) {
  write_file(path, "#!/bin/sh\n" + body + '\n');
  chmod(path.c_str(), 0700);
}

}  // namespace og::test

#define CHECK_FAILS(expression, Error, text) \
  CHECK_THROWS_WITH_AS(static_cast<void>(expression), doctest::Contains(text), Error)

#define CHECK_CONTAINS(text, part) \
  CHECK(doctest::String(std::string(text).c_str()) == doctest::Contains(part))
