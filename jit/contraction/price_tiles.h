// The cost of a tiled kernel, from its statements, and the shape of tile that makes it lowest. As
// in cost/cost.h it is a roofline with soft corners: instruction issue, the tensor cores, shared
// memory and L1, L2, and DRAM.
#pragma once

#include <random>

#include "jit/cost/cost.h"
#include "jit/program/program.h"

namespace og {

struct PricedShape {
  TileShape shape;
  Cost cost;
};

/// Nothing if no shape fits a block's shared memory. With `random`, tests get any that does.
std::optional<PricedShape> cheapest_shape(const Nest& nest, const Target& target, bool aligned,
                                          Scratch& scratch, std::mt19937_64* random);

}  // namespace og
