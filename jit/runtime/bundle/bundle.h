// Compiled kernels for other processes and machines, with all that the runtime needs to launch
// them.
//
// Nothing is scheduled again when one is loaded. That would tie it to one build of the library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/call/mode.h"
#include "jit/derive/recipe.h"
#include "jit/emit/variant.h"

namespace og {

struct CompiledVariant {
  Variant variant;   // Its source and its explanation are not stored.
  std::string code;  // A shared library, a cubin or PTX. Empty if there is nothing to launch.
};

struct BundledVariant {
  std::string target;  // "sm_90" or "x86-64-v3".
  Mode mode;
  Call call;  // That it was compiled for.
  CompiledVariant aligned;
  /// For misaligned buffers, if the target minds those. It takes no more workspace.
  std::optional<CompiledVariant> twin;
};

struct BundledOp {
  Recipe recipe;
  std::vector<BundledVariant> variants;  // A call takes the first that serves it.
};

using Bundle = std::vector<BundledOp>;

/// Bytes that every later release can parse.
std::string serialize(const Bundle& bundle);

/// Throws ArgumentError if the bytes are damaged or need a later release. It checks all but the
/// code, and runs none of that.
Bundle parse_bundle(std::string_view bytes);

}  // namespace og
