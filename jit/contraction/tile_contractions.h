// A sum of products, in which each factor serves many elements, runs on tensor cores. Factors may
// be any expressions, and the left one may hold further such sums, which then never reach memory.
//
//   s = sum(q[i, e] * k[j, e] for e)
//   y[i, d] = sum(sigmoid(s) * v[j, d] for j)      in tiles of i by d
//
// The pass picks the rows and the columns, and arranges the folds. Those that the block cannot
// sweep go to scratch, and so do the runs of a sum that would leave most of the device idle. It is
// kTileContractions. lower_tiles.h makes the code.
#pragma once

#include "jit/contraction/policy.h"
#include "jit/program/alternatives.h"
#include "jit/program/program.h"

namespace og {

Program tile_contractions(Program program, const ContractionPolicy& policy,
                          Alternatives& alternatives);

}  // namespace og
