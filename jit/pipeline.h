// The compiler from end to end: an op and a call in, source code and steps out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "jit/call/call.h"
#include "jit/derive/recipe.h"
#include "jit/emit/variant.h"
#include "jit/ir/op.h"
#include "jit/kernel/target.h"
#include "jit/program/program.h"

namespace og {

struct CompileOptions {
  /// Every input and output starts at a multiple of kBufferAlignment.
  bool aligned = true;
  /// Every run gives the same bits. Only a GPU's atomics need to change for that.
  bool deterministic = false;
  /// Take no partial results past this much workspace, at the typical sizes. It lets a plan compile
  /// for misaligned buffers after it has told its caller what to reserve.
  std::optional<std::int64_t> workspace_limit;
  /// Sizes that become arguments of the kernels. The others are compiled in.
  std::vector<OpenSize> open_sizes;
  /// For tests: draw a legal placement at random instead of taking the cheapest.
  std::optional<std::uint64_t> placement_seed;

  friend bool operator==(const CompileOptions&, const CompileOptions&) = default;
};

/// Is shown the program after each pass of the optimiser, which jit/program/print.h can print.
using PassObserver = std::function<void(std::string_view pass, const Program& program)>;

struct Schedule;

/// Runs no external compiler. Throws RangeError where the sizes show an access out of range.
/// `scheduled`, unless it is null, gets the schedule that the source was emitted from.
Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe = {}, Schedule* scheduled = nullptr);

/// The same, unless there are hand-tuned kernels for this call of the recipe, which builds `op`.
Variant compile(const Recipe& recipe, const Op& op, const Call& call, const Target& target,
                const CompileOptions& options);

}  // namespace og
