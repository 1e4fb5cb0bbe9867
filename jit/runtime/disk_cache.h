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

#include "jit/runtime/files.h"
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

 private:
  void trim() const;
  void warn(const std::string& problem) const;

  std::string path_;
  std::int64_t byte_limit_;
  File folder_;  // Held open, so that the folder that was checked is the one that is used.
};

/// From the user's cache, or else from `compile`, whose result `key` must determine.
Binary find_or_compile(const Digest& key, const std::function<Binary()>& compile);

}  // namespace og
