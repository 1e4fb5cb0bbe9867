// From a tiled nest to the statements of a block: its sweeps, and then its stores.
//
// A few things that the sweeps do hold only for finite numbers. A mask becomes a factor of zero, an
// f32 is split into parts, and a running maximum stands for the last. Where one of those goes wrong
// it leaves a NaN. A thread that finds one computes its results again, by the nest's own formula.
#pragma once

#include "jit/kernel/target.h"
#include "jit/lower/code.h"
#include "jit/program/program.h"

namespace og {

/// `aligned` says that inputs and outputs start on 16 bytes. It changes no bit of the results.
KernelCode lower_tiles(const Nest& nest, const Target& target, bool aligned, Scratch& scratch);

/// The same without the second try, which is enough to price it.
KernelCode lower_sweeps(const Nest& nest, const Target& target, bool aligned, Scratch& scratch);

}  // namespace og
