// The words of `explain` for a kernel that works on tiles.
#pragma once

#include <string>

#include "jit/lower/code.h"
#include "jit/program/tiling.h"

namespace og {

std::string describe_tiles(const Tiling& tiling, const KernelCode& code);

}  // namespace og
