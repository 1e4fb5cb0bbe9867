// What the runtime executes: clears and launches in order, with every number filled in.
//
// Bundles hold compiled kernels, so the way that a kernel is called here is part of their format.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace og {

/// A variant that assumes alignment needs every input and output to start at a multiple of this.
constexpr std::int64_t kBufferAlignment = 16;
/// The workspace always starts at a multiple of this.
constexpr std::int64_t kWorkspaceAlignment = 16;

/// One argument of a kernel. Each takes eight bytes.
struct Argument {
  enum class Kind : std::uint8_t {
    kInput,          // The address of element 0 of input `number`.
    kOutput,         // Likewise.
    kWorkspace,      // The address `number` bytes into the workspace.
    kRealAttribute,  // A double: the op's real attribute `number`, counting real ones only.
    kInteger,        // `number` itself.
    kCancellation,   // The address of an int32 that is not 0 once the run is to stop.
    kFault,          // The address of a FaultRecord.
    kFaultToken,     // Any 64 bits by which the runtime will know the variant in that record.
  };

  Kind kind;
  std::int64_t number = 0;
};

/// Where kernels report an access out of range. It starts zeroed, and the first report wins.
/// `og_fault` in templates/kernels/ has the same layout.
struct FaultRecord {
  std::uint32_t claimed;
  std::uint32_t ready;  // Set last: the fields below are valid.
  std::uint64_t token;
  std::int64_t site;  // Into the variant's sites.
  std::int64_t index;
  std::int64_t size;
};

/// Zeroes `bytes` bytes, from the address of an output or one in the workspace.
struct ClearStep {
  Argument start;
  std::int64_t bytes;
};

/// On a GPU, `kernel` is an `extern "C" __global__` function of the arguments, for a grid of
/// `blocks` blocks of `threads` threads, both along x, with `shared_bytes` of dynamic shared
/// memory.
///
/// On the CPU it is `void kernel(const uint64_t* arguments, int64_t first, int64_t end)`, which
/// runs the tasks in [first, end) out of `blocks`. Tasks are independent, so any threads may run
/// any ranges of them with the same result.
struct LaunchStep {
  std::string kernel;
  std::int64_t blocks;  // At least 1.
  int threads;
  std::vector<Argument> arguments;
  /// A rough count of the instructions in the whole launch: small ones are not worth a thread.
  std::int64_t work;
  int shared_bytes = 0;
};

struct Steps {
  std::vector<std::variant<ClearStep, LaunchStep>> list;
  std::int64_t workspace_bytes = 0;
};

}  // namespace og
