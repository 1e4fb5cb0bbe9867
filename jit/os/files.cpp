// Nothing here uses <filesystem>, which ends the process if memory runs out.
#include "jit/os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "jit/os/environment.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// Whether another user could put a folder of their own in the place of one of ours.
bool lets_others_rename(const std::string& folder) {
  struct stat status = {};
  return stat(folder.c_str(), &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
         (status.st_mode & S_ISVTX) == 0;
}

/// A container's /tmp often lacks the sticky bit, and that should not stop a compile.
std::string safe_temporary_parent() {
  std::string chosen = environment("TMPDIR").value_or("/tmp");
  if (!lets_others_rename(chosen)) return chosen;
  for (const char* other : {"/tmp", "/var/tmp", "/dev/shm"}) {
    if (access(other, W_OK) == 0 && !lets_others_rename(other)) return other;
  }
  throw BackendError(concat("other users can replace what is in ", chosen,
                            ", so no code is compiled there. Set TMPDIR to a private folder"));
}

}  // namespace

File::~File() {
  if (is_open()) close(descriptor_);
}

std::optional<std::string> File::read(std::size_t limit) const {
  std::string bytes;
  std::array<char, 16384> block;
  while (bytes.size() < limit) {
    const ssize_t got =
        ::read(descriptor_, block.data(), std::min(block.size(), limit - bytes.size()));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return std::nullopt;
    if (got > 0) bytes.append(block.data(), got);
  }
  return bytes;
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = ::write(descriptor_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) return false;
    if (put > 0) bytes.remove_prefix(put);
  }
  return true;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  return File(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read(limit);
}

void write_file(const std::string& path, std::string_view bytes) {
  const File file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file.is_open() || !file.write(bytes)) throw_system_error("write " + path);
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + '.' + std::to_string(syscall(SYS_gettid)) + ".partial";
  const File file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (file.is_open() && file.write(bytes) && fsync(file.descriptor()) == 0 &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  throw_system_error("write " + path);
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

bool is_regular_file(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string identity_of(const std::string& path) {
  struct stat status = {};
  std::array<char, PATH_MAX> real;
  if (realpath(path.c_str(), real.data()) == nullptr || stat(real.data(), &status) != 0) {
    throw_system_error("find " + path);
  }
  return concat(real.data(), ' ', status.st_size, ' ', status.st_mtim.tv_sec, '.',
                status.st_mtim.tv_nsec);
}

std::string last_system_error() { return std::generic_category().message(errno); }

void throw_system_error(const std::string& action) {
  const std::string reason = last_system_error();
  throw BackendError(concat("cannot ", action, ": ", reason));
}

TemporaryFolder::TemporaryFolder() {
  const std::string parent = safe_temporary_parent();
  path_ = parent + "/opgraft-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw_system_error(concat("make a temporary folder in ", parent, " (TMPDIR chooses where)"));
  }
}

TemporaryFolder::~TemporaryFolder() {
  if (rmdir(path_.c_str()) == 0) return;  // Unlike a walk, this needs no free descriptor.
  const auto remove = [](const char* path, const struct stat*, int, FTW*) {
    return std::remove(path);
  };
  nftw(path_.c_str(), remove, 1, FTW_DEPTH | FTW_PHYS);
}

}  // namespace og
