// The two ways to carry out a call that has been checked.
#pragma once

#include <cstdint>
#include <memory>

#include "jit/call/call.h"
#include "jit/call/mode.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/variants/definition.h"

namespace og {

/// It refers to the definition and the call that it was made from.
class Runner {
 public:
  virtual ~Runner() = default;

  [[nodiscard]] virtual std::int64_t workspace_bytes() const = 0;
  /// Whether a run may keep its caller waiting for more than some milliseconds.
  [[nodiscard]] virtual bool is_lengthy() const = 0;
  /// `aligned`: every buffer that is touched starts at a multiple of kBufferAlignment.
  virtual void run(const Buffers& buffers, bool aligned, void* stream) const = 0;
};

/// Generated kernels. A GPU's for misaligned buffers are compiled by the first run that has any.
std::unique_ptr<Runner> compiled_runner(const Context& context, const Definition& definition,
                                        const Call& call, Mode mode);

/// The interpreter. A GPU's tensors are copied to the host and back.
std::unique_ptr<Runner> reference_runner(const Context& context, const Definition& definition,
                                         const Call& call, bool checks_nan);

}  // namespace og
