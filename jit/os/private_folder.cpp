#include "jit/os/private_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "jit/support/text.h"

namespace og {
namespace {

/// Nothing if only we can write to it. If it is not open, `errno` must tell why.
std::optional<std::string> why_untrusted(const File& file) {
  struct stat status = {};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) return last_system_error();
  if (status.st_uid != geteuid()) return "It belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "Other users can write to it";
  return std::nullopt;
}

/// Leaves the reason for a failure in `errno`.
File make_and_open(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string ancestor = folder.substr(0, end);
    if (access(ancestor.c_str(), F_OK) == 0) continue;
    if (mkdir(ancestor.c_str(), 0700) != 0 && errno != EEXIST) return File();
  }
  return File(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

PrivateFolder::PrivateFolder(std::string path)
    : path_(std::move(path)), folder_(make_and_open(path_)), problem_(why_untrusted(folder_)) {
  if (problem_) folder_ = File();
}

std::optional<std::string> PrivateFolder::read_and_touch(const std::string& name,
                                                         std::size_t limit) const {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;  // Opening a pipe would wait.
  const File file(openat(folder_.descriptor(), name.c_str(), kFlags));
  if (why_untrusted(file)) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return file.read(limit);
}

std::optional<std::string> PrivateFolder::replace(const std::string& name,
                                                  std::string_view bytes) const {
  // Not std::random_device, which would tie a wheel to glibc 2.36.
  std::uint32_t salt = 0;
  if (getentropy(&salt, sizeof salt) != 0) return last_system_error();
  const std::string draft = concat(name, '.', getpid(), '.', salt);
  const int folder = folder_.descriptor();
  const File file(openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.is_open() && file.write(bytes) &&
      renameat(folder, draft.c_str(), folder, name.c_str()) == 0) {
    return std::nullopt;
  }
  std::optional<std::string> reason;
  if (errno != ENOENT) reason = last_system_error();
  unlinkat(folder, draft.c_str(), 0);
  return reason;
}

std::optional<PrivateFolder::Status> PrivateFolder::status_of(const std::string& name) const {
  struct stat status = {};
  if (fstatat(folder_.descriptor(), name.c_str(), &status, 0) != 0) return std::nullopt;
  return Status{{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size};
}

bool PrivateFolder::remove(const std::string& name) const {
  return unlinkat(folder_.descriptor(), name.c_str(), 0) == 0 || errno == ENOENT;
}

}  // namespace og
