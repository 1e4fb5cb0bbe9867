// What `opgraft explain --passes` shows.
#pragma once

#include <string>

#include "jit/inspect/stage.h"

namespace og {

/// `arithmetic` is that of the call.
std::string print(const Stage& stage, DType arithmetic);

/// An observer that appends each stage to `text`, under the name of its pass.
PassObserver printing_to(std::string& text, DType arithmetic);

}  // namespace og
