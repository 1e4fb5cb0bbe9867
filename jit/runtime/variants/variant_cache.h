// The variants that this process has compiled or taken from bundles, so that a new plan only has to
// test guards.
#pragma once

#include <vector>

#include "jit/call/mode.h"
#include "jit/call/open_axes.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/variants/definition.h"
#include "jit/runtime/variants/loaded_variant.h"

namespace og {

/// Without what changes no kernel for the target.
Mode as_it_matters(Mode mode, const Target& target);

/// One that serves the call, compiled now if there is none, and the same one each time. It lasts as
/// long as the process, and so must `context`. Threads that want the same op wait for one compile;
/// others are not held up.
const LoadedVariant& variant_for(const Context& context, const Definition& definition,
                                 const Call& call, Mode mode);

/// Its twin for buffers that may be misaligned, which takes no more workspace.
const LoadedVariant& misaligned_variant_for(const Context& context, const Definition& definition,
                                            const Call& call, Mode mode);

/// Compiles what `variant_for` would need for any of the calls, and gives those variants.
std::vector<const LoadedVariant*> prepare_variants(const Context& context,
                                                   const Definition& definition,
                                                   const OpenCall& calls, Mode mode);

/// Whether any variant of it has been prepared, or is in a bundle that has been loaded.
bool is_compiled_ahead(const Definition& definition);

}  // namespace og
