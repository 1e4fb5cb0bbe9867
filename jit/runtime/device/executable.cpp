#include "jit/runtime/device/executable.h"

#include <algorithm>
#include <array>
#include <bit>

#include "jit/ir/limits.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"

namespace og {

Executable::Executable(std::shared_ptr<const Module> module, Steps steps)
    : module_(std::move(module)), steps_(std::move(steps)) {
  for (const auto& step : steps_.list) {
    const auto* launch = std::get_if<LaunchStep>(&step);
    if (launch == nullptr) continue;
    ensure(module_ != nullptr, "a launch has code");
    ensure(launch->blocks >= 1, "a launch has a block");
    static_assert(kMaxKernelArguments <= kMaxArguments);
    ensure(launch->arguments.size() <= kMaxArguments, "the emitter limits a kernel's arguments");
    kernels_.push_back(module_->kernel(launch->kernel));
  }
}

bool Executable::is_lengthy() const {
  std::int64_t work = 0;
  for (const auto& step : steps_.list) {
    const auto* launch = std::get_if<LaunchStep>(&step);
    if (launch == nullptr) continue;
    // The data may decide how long a kernel with ordered loops runs.
    if (std::ranges::count(launch->arguments, Argument::Kind::kCancellation, &Argument::kind) > 0)
      return true;
    work += std::min(launch->work, kLengthyWork);
  }
  return work >= kLengthyWork;
}

void Executable::enqueue(Queue& queue, const Buffers& buffers, std::uint64_t fault) const {
  auto kernel = kernels_.begin();
  for (const auto& step : steps_.list) {
    match(
        step,
        [&](const ClearStep& clear) {
          if (clear.bytes > 0) queue.clear(value_of(clear.start, buffers, fault), clear.bytes);
        },
        [&](const LaunchStep& launch) {
          std::array<std::uint64_t, kMaxArguments> values;
          std::size_t count = 0;
          for (const Argument& argument : launch.arguments) {
            values[count++] = value_of(argument, buffers, fault);
          }
          queue.launch(*kernel++, launch, {values.data(), count});
          increment(Counter::kLaunches);
        });
  }
}

std::uint64_t Executable::value_of(const Argument& argument, const Buffers& buffers,
                                   std::uint64_t fault) const {
  using enum Argument::Kind;
  switch (argument.kind) {
    case kInput: return address_of(buffers.inputs[argument.number]);
    case kOutput: return address_of(buffers.outputs[argument.number]);
    case kWorkspace: return address_of(buffers.workspace) + argument.number;
    case kRealAttribute: return std::bit_cast<std::uint64_t>(buffers.reals[argument.number]);
    case kInteger: return argument.number;
    case kCancellation: return address_of(buffers.cancellation.address());
    case kFault: return fault;
    case kFaultToken: return address_of(module_.get());
  }
  throw InternalError("an argument of no known kind");
}

void throw_fault(const FaultRecord& fault) {
  const auto* module = reinterpret_cast<const Module*>(fault.token);
  throw RangeError(out_of_range_message(module->sites().at(fault.site), fault.index, fault.size));
}

}  // namespace og
