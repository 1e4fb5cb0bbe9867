// A compiled variant of an op: plain data, and the only thing that the runtime takes from the
// compiler.
#pragma once

#include <string>
#include <vector>

#include "jit/emit/steps.h"
#include "jit/ir/access.h"
#include "jit/ir/call.h"

namespace og {

struct Variant {
  /// One translation unit with every kernel: CUDA C++ or C, without any #include. It is empty if
  /// there is nothing to launch.
  std::string source;
  /// What a FaultRecord's `site` counts.
  std::vector<AccessSite> sites;
  /// For people: the kernels, how each write is done, and the bytes moved.
  std::string explanation;
  /// Every run gives the same bits.
  bool repeatable = true;
};

/// Whether the variant's guards hold for another call of the same op.
bool serves(const Variant& variant, const Call& call);

/// The steps for a call that the variant serves.
Steps steps_for(const Variant& variant, const Call& call);

}  // namespace og
