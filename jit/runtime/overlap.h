// Whether two tensors share memory. Comparing their first and last bytes would not do: the even and
// the odd columns of one matrix lie among each other, and share nothing.
#pragma once

#include <cstdint>

#include "jit/call/call.h"

namespace og {

/// The bytes of a tensor that is not empty, wherever it may be placed. It refers to the layout.
class TensorBytes {
 public:
  explicit TensorBytes(const Layout& layout);

  /// The addresses are those of element 0. True only if a shared byte is found; the search gives up
  /// on strides that no view of one array has. It allocates nothing.
  [[nodiscard]] bool overlaps(std::uint64_t address, const TensorBytes& other,
                              std::uint64_t other_address) const {
    const std::uint64_t first = address + first_;
    const std::uint64_t other_last = other_address + other.last_;
    return first <= other_last && other_address + other.first_ <= address + last_ &&
           meets(other, other_last - first);
  }

 private:
  /// `distance` is from our first byte to the other's last.
  [[nodiscard]] bool meets(const TensorBytes& other, std::uint64_t distance) const;

  const Layout* layout_;
  std::int64_t first_;  // Offsets from element 0.
  std::int64_t last_;
};

}  // namespace og
