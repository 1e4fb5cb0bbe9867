// Records of a few fields, such as points or pairs, whose vectors run along the records.
#pragma once

namespace og {

/// Up to this stride a GPU moves whole vectors, and takes them apart in registers.
constexpr int kLongestInterleaving = 16;

}  // namespace og
