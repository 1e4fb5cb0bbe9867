// A variant whose code is on a device, and what it was made from.
#pragma once

#include <atomic>
#include <memory>

#include "jit/pipeline.h"
#include "jit/runtime/device/executable.h"

namespace og {

struct LoadedVariant;

/// The outcome of tuning a variant, which is set once: another variant with its guards, or itself.
class Tuned {
 public:
  Tuned() = default;
  Tuned(Tuned&& other) noexcept : winner_(other.get()) {}

  /// Null if it has not been tuned.
  [[nodiscard]] const LoadedVariant* get() const { return winner_.load(); }
  /// `winner` lasts as long as the process.
  void set(const LoadedVariant& winner) const { winner_ = &winner; }

 private:
  mutable std::atomic<const LoadedVariant*> winner_ = nullptr;
};

struct LoadedVariant {
  Variant variant;
  std::shared_ptr<const Module> module;
  Call call;  // That it was compiled for.
  CompileOptions options;
  Tuned tuned;
};

}  // namespace og
