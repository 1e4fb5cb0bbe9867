// Compiled code, kept between processes.
//
// Processes share a folder without locks: an entry is written under another name and renamed, and
// one that fails its checksum is a miss. Entries are code that will run, so a folder that another
// user can write is not used. No trouble with the cache ever fails a call.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "jit/os/private_folder.h"
#include "jit/support/digest.h"

namespace og {

struct Binary {
  std::string code;  // A shared library, a cubin or PTX.
  std::string log;   // What the compiler said.

  friend bool operator==(const Binary&, const Binary&) = default;
};

class DiskCache {
 public:
  /// Makes the folder if need be. If it cannot be used, the cache warns and stays empty.
  DiskCache(std::string folder, std::int64_t byte_limit);

  [[nodiscard]] std::optional<Binary> find(const Digest& key) const;
  /// Past the limit, the entries that have gone unused for longest are removed.
  void store(const Digest& key, const Binary& binary) const;

  struct Usage {
    std::int64_t entries = 0;
    std::int64_t bytes = 0;
  };

  [[nodiscard]] const std::string& path() const { return folder_.path(); }
  [[nodiscard]] std::int64_t byte_limit() const { return byte_limit_; }
  /// These two are asked for by people, and throw BackendError if the folder cannot be used.
  [[nodiscard]] Usage usage() const;
  void clear() const;

 private:
  /// Removes entries until `most_bytes` hold them, and gives what is left.
  Usage trim_to(std::int64_t most_bytes) const;
  void require_folder() const;
  [[nodiscard]] std::string complaint(const std::string& problem) const;

  PrivateFolder folder_;
  std::int64_t byte_limit_;
};

DiskCache user_cache();

/// From the user's cache, or else from `compile`, whose result `key` must determine.
Binary find_or_compile(const Digest& key, const std::function<Binary()>& compile);

}  // namespace og
