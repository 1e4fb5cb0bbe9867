// An op at given sizes, before it is decided how anything is written: a formula for each tensor.
#pragma once

#include <vector>

#include "jit/program/program.h"

namespace og {

/// One `+=` of the source, with the loops and guards between it and its target's declaration.
struct Contribution {
  Values loops;  // Outermost first.
  Values indices;
  Value value;
  Value guard;
  Value check;  // That the indices are in range, unless that is known.
};

/// The element `at` of a tensor is `gathered`, plus whatever the scattered contributions add to it.
struct Formula {
  Values at;  // A variable for each axis, or zero for one of size 1.
  Value gathered;
  std::vector<Contribution> scattered;
};

struct Formulas {
  struct Tensor {
    BufferRef buffer;
    Formula formula;
  };

  std::vector<Tensor> tensors;  // In order: a formula reads only inputs and earlier tensors.
  std::vector<AccessSite> sites;
  Scratch scratch;
  std::vector<BufferRef> seeds;  // The inputs that are tangents or cotangents.
};

}  // namespace og
