// The compiler from end to end: an op and a call in, source code and steps out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jit/call/call.h"
#include "jit/call/mode.h"
#include "jit/derive/recipe.h"
#include "jit/emit/variant.h"
#include "jit/inspect/stage.h"
#include "jit/ir/op.h"
#include "jit/kernel/target.h"

namespace og {

struct CompileOptions {
  /// Every input and output starts at a multiple of kBufferAlignment.
  bool aligned = true;
  /// Even if they do not, the kernels are fused and placed as if they did.
  bool keeps_aligned_placements = false;
  Mode mode;
  /// Take no partial results past this much scratch, at the typical sizes.
  std::optional<std::int64_t> workspace_limit;
  /// Sizes that become arguments of the kernels. The others are compiled in.
  std::vector<OpenSize> open_sizes;
  /// For tests: draw a legal placement at random instead of taking the cheapest.
  std::optional<std::uint64_t> placement_seed;
  /// For tuning, and for fitting the cost model. Kernel k takes `picks[k]`, and those past the end
  /// take their cheapest placements.
  std::vector<Pick> picks;

  friend bool operator==(const CompileOptions&, const CompileOptions&) = default;
};

/// Runs no external compiler. Throws RangeError where the sizes show an access out of range.
Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe = {});

/// The same, unless there are hand-tuned kernels for this call of the recipe, which builds `op`.
Variant compile(const Recipe& recipe, const Op& op, const Call& call, const Target& target,
                const CompileOptions& options, const PassObserver& observe = {});

/// Two ways to compile `model`, which was made with `options`, for misaligned buffers. A plan has
/// told its caller the workspace before it sees an address. The first way is scheduled anew, and
/// usually takes no more workspace; the second is slower, but never does.
std::array<CompileOptions, 2> options_for_misaligned(const Variant& model, CompileOptions options);

}  // namespace og
