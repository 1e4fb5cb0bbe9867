// A compiled variant of an op: plain data, and the only thing that the runtime takes from the
// compiler. Its grids and offsets are expressions of the sizes, so a call with new sizes that its
// guards admit costs no compile.
#pragma once

#include <string>
#include <vector>

#include "jit/call/call.h"
#include "jit/emit/steps.h"
#include "jit/ir/access.h"
#include "jit/program/program.h"
#include "jit/program/sizes.h"

namespace og {

struct Variant {
  struct Launch {
    std::string kernel;
    Value blocks;
    int threads;
    std::vector<BufferRef> buffers;
    Values scalars;     // Open sizes, products of those, and real attributes.
    bool reports;       // It also takes the fault record and its token.
    std::int64_t work;  // At the typical sizes.
    std::vector<Repeat> repeats;
    bool polls = false;    // It takes the flag of a Cancellation.
    int shared_bytes = 0;  // Of dynamic shared memory.
  };

  /// One translation unit with every kernel: CUDA C++ or C, without any #include. It is empty if
  /// there is nothing to launch.
  std::string source;
  std::size_t support_bytes = 0;  // How much of that comes before the kernels.
  /// What a FaultRecord's `site` counts.
  std::vector<AccessSite> sites;
  /// For people: the kernels, how each write is done, and the bytes moved.
  std::string explanation;
  /// As describe/operations.h counts them. Hand-tuned kernels have no count.
  std::vector<double> operations;

  Sizes guards;
  std::vector<BufferRef> cleared;  // Outputs at the start, and scratch just before its first use.
  std::vector<Launch> launches;
  /// The parts of the workspace, each with the scratch tensors that take turns in it.
  std::vector<std::vector<BufferRef>> slots;
};

bool grids_fit(const Variant& variant, const Parameters& parameters);

/// Whether its grids and its workspace are small enough at these sizes.
bool is_within_limits(const Variant& variant, const Parameters& parameters);

/// Whether the variant's guards hold for another call of the same op, within those limits.
bool serves(const Variant& variant, const Call& call);

/// The workspace that it would take at its typical sizes if no two tensors shared a slot. That is
/// how the compiler counts against a limit.
std::int64_t unshared_scratch_bytes(const Variant& variant);

/// The steps for a call that the variant's guards admit.
Steps steps_for(const Variant& variant, const Call& call);
Steps steps_for(const Variant& variant, const Parameters& parameters);

}  // namespace og
