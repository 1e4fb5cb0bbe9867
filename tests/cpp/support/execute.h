// Running compiled steps on a device, with every byte that they should leave alone watched.
#pragma once

#include <span>
#include <vector>

#include "jit/call/call.h"
#include "jit/runtime/device/context.h"
#include "tests/cpp/support/tensor.h"

namespace og::test {

/// Copies the tensors to the device as they lie, runs, waits, and copies the outputs back. An input
/// that is not `read`, and any empty tensor, gets a null address. The workspace starts poisoned.
/// Throws InternalError if a byte changed in an input, between the elements of an output, or next
/// to any buffer.
void execute(const Context& context, const Executable& executable, const Tensors& inputs,
             const std::vector<bool>& read, Tensors& outputs, std::span<const double> reals,
             std::span<const Overwrite> overwrites = {});

/// Poisoned, but for one that overwrites an input, which is a copy of that.
Tensors outputs_for(const Call& call, const Tensors& inputs, int misalignment);

}  // namespace og::test
