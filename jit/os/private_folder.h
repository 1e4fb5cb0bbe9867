// A folder that only this user can write to, and that several processes use at once without locks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jit/os/files.h"

namespace og {

class PrivateFolder {
 public:
  /// Makes the folder, and those above it, if need be.
  explicit PrivateFolder(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Why it cannot be used, as when it belongs to another user. The functions below need it usable.
  [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

  /// Up to `limit` bytes of a file, whose date becomes the present. Nothing if it cannot be read,
  /// or if another user could have written it.
  [[nodiscard]] std::optional<std::string> read_and_touch(const std::string& name,
                                                          std::size_t limit) const;

  /// Writes a draft, whose name is `name` and a suffix, and renames it, so that no reader sees half
  /// a file. Gives the reason if that fails, unless another process removed the draft.
  [[nodiscard]] std::optional<std::string> replace(const std::string& name,
                                                   std::string_view bytes) const;

  struct Status {
    std::pair<std::int64_t, std::int64_t> date;  // Seconds and nanoseconds.
    std::int64_t bytes;
  };
  [[nodiscard]] std::optional<Status> status_of(const std::string& name) const;

  /// Whether the file is gone, whichever process removed it.
  [[nodiscard]] bool remove(const std::string& name) const;

 private:
  std::string path_;
  File folder_;  // Held open, so that the folder that was checked is the one that is used.
  std::optional<std::string> problem_;
};

}  // namespace og
