// Masks that are written as a score of `-inf`, which `exp` then turns into a weight of zero.
#pragma once

#include "jit/program/tiling.h"

namespace og {

/// The conditions in a fold's term without which some value is `-inf`.
Values masks_by_infinity(const Value& term);

/// If the term leaves its fold unchanged wherever `mask` fails, the values that must be finite for
/// that. Sums and products of those are taken not to overflow. Folds for the row are left out: if
/// one is not finite, that shows in any term of the row.
std::optional<Values> vanishes_without(const Value& mask, const Value& term, Combine combine,
                                       const TileAxes& axes);

}  // namespace og
