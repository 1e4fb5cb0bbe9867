// The compiler's report on a variant, completed with what only the assembler knows.
#pragma once

#include <string>

#include "jit/call/mode.h"
#include "jit/call/open_axes.h"
#include "jit/inspect/stage.h"
#include "jit/kernel/target.h"
#include "jit/runtime/variants/definition.h"

namespace og {

/// What the typical call would run if it were its op's first.
Variant first_variant(const Definition& definition, const OpenCall& calls, const Target& target,
                      Mode mode, const PassObserver& observe = {});

/// The variant's explanation and, for a GPU, each kernel's registers and spills, or why they are
/// not known. It needs no GPU.
std::string explain(const Variant& variant, const Target& target);

/// The op, and then what each pass makes of it on the way to that first variant.
std::string explain_passes(const Definition& definition, const OpenCall& calls,
                           const Target& target, Mode mode);

}  // namespace og
