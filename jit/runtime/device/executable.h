// The one executor of Steps: it turns their arguments into numbers, and hands each step to a
// device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/emit/steps.h"
#include "jit/ir/access.h"
#include "jit/support/cancellation.h"

namespace og {

/// CUDA allows a kernel 4096 bytes of arguments.
constexpr std::size_t kMaxArguments = 512;

/// Instructions that take a processor some milliseconds.
constexpr std::int64_t kLengthyWork = 1 << 25;

/// A variant's code, loaded on a device.
class Module {
 public:
  explicit Module(std::vector<AccessSite> sites) : sites_(std::move(sites)) {}
  virtual ~Module() = default;

  /// What the device's Queue takes to launch it.
  [[nodiscard]] virtual void* kernel(const std::string& name) const = 0;
  [[nodiscard]] const std::vector<AccessSite>& sites() const { return sites_; }

 private:
  std::vector<AccessSite> sites_;
};

/// What differs from one run to the next.
struct Buffers {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  std::span<const double> reals;  // The real attributes.
  void* workspace = nullptr;
  int threads = 0;  // The caller's setting for the CPU, or 0 if it has none.
  Cancellation cancellation;
};

/// Does steps in the order given, at once or later.
class Queue {
 public:
  virtual void clear(std::uint64_t address, std::int64_t bytes) = 0;
  virtual void launch(void* kernel, const LaunchStep& step, std::span<std::uint64_t> arguments) = 0;

 protected:
  ~Queue() = default;
};

class Executable {
 public:
  /// `module` may be null if there is nothing to launch.
  Executable(std::shared_ptr<const Module> module, Steps steps);

  [[nodiscard]] std::int64_t workspace_bytes() const { return steps_.workspace_bytes; }
  /// Whether a run on the CPU may take more than some milliseconds.
  [[nodiscard]] bool is_lengthy() const;

  /// Allocates nothing. `fault` is the address at which the device sees a FaultRecord.
  void enqueue(Queue& queue, const Buffers& buffers, std::uint64_t fault) const;

 private:
  [[nodiscard]] std::uint64_t value_of(const Argument& argument, const Buffers& buffers,
                                       std::uint64_t fault) const;

  std::shared_ptr<const Module> module_;
  Steps steps_;
  std::vector<void*> kernels_;  // One for each launch.
};

/// The RangeError that a kernel reported. Its module must still be alive.
[[noreturn]] void throw_fault(const FaultRecord& fault);

inline std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace og
