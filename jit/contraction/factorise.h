// The term of a sum, as products of a factor for the row and a factor for the column. A gradient's
// terms come in the order of the chain rule, with both kinds mixed.
//
//   ((dy[i, k] * w[k, j]) * p[i, k]) * s[j]   =>   s[j] * ((dy[i, k] * p[i, k]) * w[k, j])
#pragma once

#include <vector>

#include "jit/program/tiling.h"

namespace og {

/// `outside * (left * right)` where the guard holds.
struct Factorised {
  Value guard;
  Value outside;  // The loops of the sum do not change it.
  Value left;
  Value right;
};

/// Those add up to `term`, and no two have the same right factor if they could be one. There are
/// none if the term has no such form.
std::vector<Factorised> factorise(const Value& term, const Values& loops, const TileAxes& axes);

}  // namespace og
