// What stands round a kernel's body: the support code, its parameters and its entry point.
#pragma once

#include <string>
#include <vector>

#include "jit/kernel/target.h"
#include "jit/lower/code.h"

namespace og {

/// What a kernel takes, in the order in which it takes them.
struct KernelParameters {
  std::vector<BufferRef> read;
  std::vector<BufferRef> written;
  Values scalars;  // Open sizes, products of those, and real attributes.
  bool reports;    // The fault record and its token come last.
  /// Those whose memory is also reached another way: through a second pointer, or by another thread
  /// across a barrier.
  std::vector<BufferRef> aliased;
  bool polls = false;  // The flag of a Cancellation comes just before the fault record.

  [[nodiscard]] std::vector<BufferRef> buffers() const;
};

KernelParameters parameters_of(const KernelCode& code);

/// What a translation unit holds before its kernels.
std::string support_source(const Target& target, DType arithmetic);

/// A CUDA entry point around `body`, which has `noted` for its range errors if the kernel reports.
std::string cuda_kernel(const std::string& name, const KernelParameters& parameters,
                        std::string_view launch_bounds, std::string_view body);

std::string kernel_source(const std::string& name, const KernelCode& code,
                          const KernelParameters& parameters, const Target& target,
                          DType arithmetic);

}  // namespace og
