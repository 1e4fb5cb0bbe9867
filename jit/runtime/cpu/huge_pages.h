// Asking the system to back a large result with huge pages. A result is usually fresh memory, whose
// page faults take several times as long as filling it.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/call/call.h"
#include "jit/runtime/device/executable.h"

namespace og {

/// The buffers of a call that are worth it. They are written whole, so no memory is wasted.
class HugePages {
 public:
  HugePages() = default;
  HugePages(const Call& call, std::int64_t workspace_bytes);

  /// Only a hint: it changes no byte, and the system may ignore it.
  void request(const Buffers& buffers) const;

 private:
  struct Output {
    std::size_t number;
    std::int64_t bytes;
  };

  std::vector<Output> outputs_;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace og
