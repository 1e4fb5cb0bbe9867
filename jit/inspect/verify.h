// Checks what each pass takes for granted of its input, so that a fault shows in the pass that made
// it rather than as a wrong number. The tests run it after every pass.
#pragma once

#include "jit/inspect/stage.h"

namespace og {

/// A PassObserver. Throws InternalError, which names the pass and the rule that is broken.
void verify(std::string_view pass, const Stage& stage);

}  // namespace og
