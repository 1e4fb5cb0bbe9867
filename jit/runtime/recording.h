// Notes which variants the process uses, to compile the same ones for a bundle.
//
// Each subset of gradients is another op, and each pattern of strides another variant. So it is
// easier to run a program once than to list what it needs.
#pragma once

#include <string>
#include <vector>

#include "jit/runtime/bundle/bundle.h"
#include "jit/runtime/variants/variant_cache.h"

namespace og {

/// It sees the work of every thread, since frameworks run gradients on threads of their own.
class Recording {
 public:
  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { stop(); }

  void stop();

  /// Compiles all that it has seen, for each target. With none, each call is compiled for the kind
  /// of device that it ran on. Throws ArgumentError if it has seen nothing.
  [[nodiscard]] Bundle bundle_for(const std::vector<std::string>& targets) const;

  /// Tells every recording that has not stopped. With none, it costs one load.
  static void note(const Context& context, const Definition& definition,
                   const LoadedVariant& variant);

 private:
  struct Use {
    Recipe recipe;
    Target device;
    const LoadedVariant* variant;
  };

  std::vector<Use> uses_;  // Under the lock of the list of recordings.
};

}  // namespace og
