// A sweep is cut into runs, each with blocks of its own, if the tiles are too few to fill the
// device or one thread's sum would be too long to stay accurate. A later nest finishes the fold.
//
//                                            parts[r, i, j] = sum(t(i, j, 256 * r + k) for k < 256)
//   y[i, j] = sum(t(i, j, k) for k)    =>    y[i, j] = sum(parts[r, i, j] for r)
#pragma once

#include <vector>

#include "jit/contraction/choose_axes.h"
#include "jit/contraction/policy.h"
#include "jit/program/program.h"

namespace og {

/// Whether it has so few tiles and so long a fold that runs are worth more than an online softmax,
/// which cannot be cut.
bool needs_runs(const TiledStore& tiled, const ContractionPolicy& policy);

/// The two nests, or none if the store is better left whole or has several sweeps.
std::vector<Nest> sweep_in_runs(const TiledStore& tiled, const ContractionPolicy& policy,
                                Scratch& scratch);

}  // namespace og
