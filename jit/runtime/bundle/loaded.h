// The bundles that this process has loaded. They stay for as long as it lasts.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "jit/call/mode.h"
#include "jit/kernel/target.h"
#include "jit/runtime/bundle/bundle.h"

namespace og {

/// Throws ArgumentError as `parse_bundle` does, and BackendError if no device here can run any of
/// it. Only if the processor cannot does it start the GPU's driver.
void load_bundle(std::string_view bytes);

std::size_t count_loaded_bundles();
inline bool has_loaded_a_bundle() { return count_loaded_bundles() > 0; }

/// Whether one of them has kernels of this op, for any target.
bool is_bundled(const Digest& op);

/// What the bundle that was loaded in this place has of an op, for the target that suits the device
/// best.
std::vector<const BundledVariant*> bundled_variants(std::size_t bundle, const Digest& op,
                                                    const Target& device, Mode mode);

}  // namespace og
