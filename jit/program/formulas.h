// An op at given sizes, before it is decided how anything is written: a formula for each tensor.
#pragma once

#include <vector>

#include "jit/program/offsets.h"
#include "jit/program/program.h"

namespace og {

/// One `+=` of the source, with the loops and guards between it and its target's declaration.
struct Contribution {
  Values loops;  // Outermost first.
  Values indices;
  Value value;
  Value guard;
  Value check;  // That the indices are in range, unless that is known.
  bool is_sole =
      false;  // No two of its points reach one element, though the indices do not show it.
};

/// The element `at` of a tensor is `gathered`, plus whatever the scattered contributions add to it.
struct Formula {
  Values at;  // A variable for each axis, or zero for one of size 1.
  Value gathered;
  std::vector<Contribution> scattered;
  /// In place of those: each gives its value to elements that no other reaches.
  std::vector<Contribution> replacing;
  /// `gathered` is the input that this output overwrites, so its memory holds that already.
  bool starts_in_place = false;
};

struct Formulas {
  struct Tensor {
    BufferRef buffer;
    Formula formula;
  };

  /// In order: each reads only inputs and earlier tensors. A recurrence defines several at once.
  std::vector<std::variant<Tensor, Recurrence>> tensors;
  std::vector<AccessSite> sites;
  Scratch scratch;
  std::vector<BufferRef> seeds;  // The inputs that are tangents or cotangents.
  std::vector<Offsets> offsets;  // Those that are read.
};

}  // namespace og
