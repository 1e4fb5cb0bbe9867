// A state that every step sets to zero has no store in its sweep, and so no window. If its length
// comes from data, it cannot be stored whole either. But only its first values are ever other than
// zero.
//
//   h[0] += x                        first += x
//   sweep t < n { y += h[t] }   =>   sweep t < n { y += first if t == 0 else 0 }
#pragma once

#include "jit/program/program.h"

namespace og {

void keep_only_first_slices(Body& body, Scratch& scratch);

}  // namespace og
