// What the search for contractions knows of the target and of the call.
#pragma once

#include "jit/program/tiling.h"

namespace og {

struct ContractionPolicy {
  double processors;
  Accuracy accuracy;
  bool is_forced;  // Tests get tiles and runs at their small sizes too.
};

}  // namespace og
