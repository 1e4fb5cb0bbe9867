#include "jit/runtime/cache/disk_cache.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <limits>
#include <tuple>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/process.h"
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

std::string user_cache_folder() {
  if (const auto folder = environment("OPGRAFT_CACHE_DIR")) return *folder;
  if (const auto caches = environment("XDG_CACHE_HOME")) return *caches + "/opgraft";
  if (const auto home = environment("HOME")) return *home + "/.cache/opgraft";
  return concat(environment("TMPDIR").value_or("/tmp"), "/opgraft-cache-", user_id());
}

}  // namespace

DiskCache::DiskCache(std::string folder, std::int64_t byte_limit)
    : folder_(std::move(folder)), byte_limit_(byte_limit) {
  if (const auto& problem = folder_.problem()) warn_once(complaint(*problem));
}

std::optional<Binary> DiskCache::find(const Digest& key) const {
  if (folder_.problem()) return std::nullopt;
  // The date of an entry is that of its last use.
  return decode(key, folder_.read_and_touch(entry_name(key), byte_limit_).value_or(""));
}

void DiskCache::store(const Digest& key, const Binary& binary) const {
  if (folder_.problem()) return;
  if (const auto failure = folder_.replace(entry_name(key), encode(key, binary))) {
    warn_once(complaint(*failure));
  }
  trim_to(byte_limit_);
}

DiskCache::Usage DiskCache::usage() const {
  require_folder();
  return trim_to(std::numeric_limits<std::int64_t>::max());
}

void DiskCache::clear() const {
  require_folder();
  if (trim_to(-1).entries > 0) throw BackendError(concat("cannot remove the kernels in ", path()));
}

DiskCache::Usage DiskCache::trim_to(std::int64_t most_bytes) const {
  std::vector<std::tuple<decltype(PrivateFolder::Status::date), std::string, std::int64_t>> by_date;
  std::int64_t total = 0;
  for (const std::string& name : names_in(path())) {
    const auto status = is_entry(name) ? folder_.status_of(name) : std::nullopt;
    if (!status) continue;
    by_date.emplace_back(status->date, name, status->bytes);
    total += status->bytes;
  }
  std::ranges::sort(by_date);
  Usage left{std::ssize(by_date), total};
  for (const auto& [date, name, bytes] : by_date) {
    if (left.bytes <= most_bytes) break;
    if (folder_.remove(name)) left = {left.entries - 1, left.bytes - bytes};
  }
  return left;
}

void DiskCache::require_folder() const {
  if (const auto& problem = folder_.problem()) throw BackendError(complaint(*problem));
}

std::string DiskCache::complaint(const std::string& problem) const {
  return concat("compiled kernels are not being kept in ", path(), ": ", problem,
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
