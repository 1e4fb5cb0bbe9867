// A device: it loads code, runs it, and has memory. cpu_context.cpp and cuda_context.cpp are the
// two.
//
//   const Context& context = cpu_context();
//   const Variant variant = compile(op, call, context.target(), {});
//   context.run(Executable(context.load(variant), steps_for(variant, call)), buffers, nullptr);
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "jit/emit/variant.h"
#include "jit/kernel/target.h"
#include "jit/runtime/device/executable.h"

namespace og {

/// Any number of threads may use one at once. The CPU ignores streams.
class Context {
 public:
  virtual ~Context() = default;

  [[nodiscard]] virtual const Target& target() const = 0;

  /// Compiles the source unless the disk cache has it. Null if there is no source.
  [[nodiscard]] std::shared_ptr<const Module> load(const Variant& variant) const {
    return variant.source.empty() ? nullptr : load_code(variant, compile(variant.source));
  }

  /// With code that was compiled earlier, which needs no compiler.
  [[nodiscard]] virtual std::shared_ptr<const Module> load_code(const Variant& variant,
                                                                const std::string& code) const = 0;

  /// Throws RangeError: on the CPU for this run, and on a GPU for an earlier one, in which case
  /// nothing is run.
  virtual void run(const Executable& executable, const Buffers& buffers, void* stream) const = 0;

  /// Waits for the device, then throws a pending RangeError. Of the CUDA contexts that are neither
  /// primary nor green, it waits only for the current one.
  virtual void synchronize() const = 0;

  /// `bytes` is not 0.
  [[nodiscard]] virtual void* allocate(std::size_t bytes) const = 0;
  virtual void release(void* memory) const = 0;
  /// Either side may be on the host. It follows the work on `stream`, and is complete on return.
  virtual void copy(void* to, const void* from, std::size_t bytes, void* stream) const = 0;

 private:
  [[nodiscard]] virtual std::string compile(const std::string& source) const = 0;
};

// Each device has one context, which lasts as long as the process.

const Context& cpu_context();

/// Throws BackendError if there is no working driver, and ArgumentError if it has no such GPU.
const Context& cuda_context(int index);

/// That of `cuda_context(index)`, without the time and the GPU memory that opening it takes.
Target cuda_target(int index);

/// The index of the GPU that has this memory. Throws BackendError if none has.
int cuda_device_holding(const void* memory);

/// 0 if there is no working driver.
int cuda_device_count();

}  // namespace og
