// Printing a kernel's statements as C or CUDA. Every decision was made before this.
#pragma once

#include <string>

#include "jit/schedule/code.h"

namespace og {

std::string body_source(const KernelCode& code, DType arithmetic);

}  // namespace og
