// The few things that the runtime does with files.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace og {

/// Owns a file descriptor, or the -1 of a failed `open`.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
  /// From the current position, to the end or for `limit` bytes. Nothing after a failure.
  [[nodiscard]] std::optional<std::string> read(std::size_t limit = kAll) const;
  /// False after a failure, which `errno` tells.
  [[nodiscard]] bool write(std::string_view bytes) const;

 private:
  int descriptor_;
};

std::optional<std::string> read_file(const std::string& path, std::size_t limit = File::kAll);

/// Throws BackendError.
void write_file(const std::string& path, std::string_view bytes);

/// As `write_file`, for a user's file: others may read it, and a failure leaves the old one whole.
void replace_file(const std::string& path, std::string_view bytes);

/// If it is not, `throw_system_error` tells why.
bool is_readable(const std::string& path);

/// False of a folder, a pipe or a device.
bool is_regular_file(const std::string& path);

/// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> names_in(const std::string& folder);

/// The real path, size and date of a file: it changes whenever a program is upgraded.
std::string identity_of(const std::string& path);

/// Why this thread's last call of the system failed: `errno` in words.
std::string last_system_error();

/// Throws BackendError: "cannot `action`", and that reason.
[[noreturn]] void throw_system_error(const std::string& action);

/// A new private folder, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace og
