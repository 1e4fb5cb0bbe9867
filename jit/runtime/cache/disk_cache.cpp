#include "jit/runtime/cache/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <limits>
#include <system_error>
#include <tuple>
#include <vector>

#include "jit/os/environment.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::int64_t kByteLimit = std::int64_t{256} << 20;
constexpr std::size_t kHexDigits = 32;
constexpr std::string_view kSuffix = ".og1";  // Another format of entry takes another number.

std::string entry_name(const Digest& key) { return concat(key.hex(), kSuffix); }

/// Also true of one that was never renamed. The folder may hold the user's own files too.
bool is_entry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHexDigits &&
         name.substr(kHexDigits).starts_with(kSuffix);
}

std::string checksum(const Digest& key, std::string_view body) {
  return Digest().add(key).add(body).hex();
}

/// An entry is a checksum and a body: the length of the log, a newline, the log and the code.
std::string encode(const Digest& key, const Binary& binary) {
  const std::string body = concat(binary.log.size(), '\n', binary.log, binary.code);
  return checksum(key, body) + body;
}

std::optional<Binary> decode(const Digest& key, std::string_view entry) {
  if (entry.size() < kHexDigits) return std::nullopt;
  std::string_view body = entry.substr(kHexDigits);
  if (!entry.starts_with(checksum(key, body))) return std::nullopt;
  std::size_t log_size = 0;
  std::from_chars(body.data(), body.data() + body.size(), log_size);
  body.remove_prefix(body.find('\n') + 1);
  if (log_size > body.size()) return std::nullopt;
  return Binary{std::string(body.substr(log_size)), std::string(body.substr(0, log_size))};
}

std::string last_failure() { return std::generic_category().message(errno); }

/// Nothing if only we can write to it. If it is not open, `errno` must tell why.
std::optional<std::string> why_untrusted(const File& file) {
  struct stat status = {};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) return last_failure();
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

std::string user_cache_folder() {
  if (const auto folder = environment("OPGRAFT_CACHE_DIR")) return *folder;
  if (const auto caches = environment("XDG_CACHE_HOME")) return *caches + "/opgraft";
  if (const auto home = environment("HOME")) return *home + "/.cache/opgraft";
  return concat(environment("TMPDIR").value_or("/tmp"), "/opgraft-cache-", geteuid());
}

}  // namespace

DiskCache::DiskCache(std::string folder, std::int64_t byte_limit)
    : path_(std::move(folder)), byte_limit_(byte_limit), folder_(make_and_open(path_)) {
  const std::optional<std::string> problem = why_untrusted(folder_);
  if (!problem) return;
  why_closed_ = complaint(*problem);
  folder_ = File();
  warn_once(why_closed_);
}

std::optional<Binary> DiskCache::find(const Digest& key) const {
  if (!folder_.is_open()) return std::nullopt;
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;  // Opening a pipe would wait.
  const File file(openat(folder_.descriptor(), entry_name(key).c_str(), kFlags));
  if (why_untrusted(file)) return std::nullopt;
  futimens(file.descriptor(), nullptr);  // The date of an entry is that of its last use.
  return decode(key, file.read(byte_limit_).value_or(""));
}

void DiskCache::store(const Digest& key, const Binary& binary) const {
  if (!folder_.is_open()) return;
  const int folder = folder_.descriptor();
  const std::string name = entry_name(key);
  // Not std::random_device, which would tie a wheel to glibc 2.36.
  std::uint32_t salt = 0;
  if (getentropy(&salt, sizeof salt) != 0) {
    warn_once(complaint(last_failure()));
    return;
  }
  const std::string draft = concat(name, '.', getpid(), '.', salt);
  const std::string entry = encode(key, binary);
  const File file(openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.is_open() || !file.write(entry) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
    // A draft that is gone was cleared by another process.
    if (errno != ENOENT) warn_once(complaint(last_failure()));
    unlinkat(folder, draft.c_str(), 0);
  }
  trim_to(byte_limit_);
}

DiskCache::Usage DiskCache::usage() const {
  if (!folder_.is_open()) throw BackendError(why_closed_);
  return trim_to(std::numeric_limits<std::int64_t>::max());
}

void DiskCache::clear() const {
  if (!folder_.is_open()) throw BackendError(why_closed_);
  if (trim_to(-1).entries > 0) throw BackendError(concat("cannot remove the kernels in ", path_));
}

DiskCache::Usage DiskCache::trim_to(std::int64_t most_bytes) const {
  std::vector<std::tuple<std::int64_t, std::int64_t, std::string, std::int64_t>> by_date;
  std::int64_t total = 0;
  for (const std::string& name : names_in(path_)) {
    struct stat status = {};
    if (!is_entry(name) || fstatat(folder_.descriptor(), name.c_str(), &status, 0) != 0) continue;
    by_date.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, name, status.st_size);
    total += status.st_size;
  }
  std::ranges::sort(by_date);
  Usage left{std::ssize(by_date), total};
  for (const auto& [seconds, nanoseconds, name, bytes] : by_date) {
    if (left.bytes <= most_bytes) break;
    // Another process may have been first.
    if (unlinkat(folder_.descriptor(), name.c_str(), 0) != 0 && errno != ENOENT) continue;
    left = {left.entries - 1, left.bytes - bytes};
  }
  return left;
}

std::string DiskCache::complaint(const std::string& problem) const {
  return concat("compiled kernels are not being kept in ", path_, ": ", problem,
                ". Set OPGRAFT_CACHE_DIR to a folder that only you can write to.");
}

DiskCache user_cache() { return {user_cache_folder(), kByteLimit}; }

Binary find_or_compile(const Digest& key, const std::function<Binary()>& compile) {
  const DiskCache cache = user_cache();
  if (std::optional<Binary> found = cache.find(key)) {
    increment(Counter::kDiskHits);
    log_line(concat("  found ", key.hex(), " in the disk cache"));
    return *std::move(found);
  }
  const auto start = std::chrono::steady_clock::now();
  Binary binary = compile();
  const auto taken = std::chrono::steady_clock::now() - start;
  increment(Counter::kCompiles);
  log_line(concat("  compiled ", key.hex(), " in ", taken / std::chrono::milliseconds(1), " ms"));
  cache.store(key, binary);
  return binary;
}

}  // namespace og
