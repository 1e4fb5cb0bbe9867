// Printing a kernel's statements as C or CUDA. Every decision was made before this.
#pragma once

#include <string>

#include "jit/lower/code.h"

namespace og {

std::string body_source(const KernelCode& code, DType arithmetic);

}  // namespace og
