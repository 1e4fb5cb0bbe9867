// A Program as text, for reading what a pass did.
#pragma once

#include <string>

#include "jit/program/program.h"

namespace og {

/// Values that are used more than once are numbered, as in `%3 = x[i#0] * 2`.
std::string print(const Program& program);

}  // namespace og
