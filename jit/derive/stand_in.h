// A select and a reduction have no row of slopes. Each has the derivative of some plain statements,
// so neither mode needs a rule of its own for them.
//
//   let m = max(x[k] for k < N)   =>   let best = argmax(x[k] for k < N); m += x[best]
#pragma once

#include <optional>

#include "jit/derive/walk.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// What the op around a statement tells of its range.
struct Surroundings {
  const Names& signature;
  const Names& lags;  // See proof/order.h. One of these keeps a range that shows its bounds.
};

/// For a let of a select, and for a `max`, `min` or `prod`: statements that add to the name that
/// `stmt` declares, as if it were an accumulator, something with the same first derivative. That
/// holds with the names taken from `names` held constant. Only the derivative of these statements
/// is of use: `stmt` still gives the value.
std::optional<Block> stand_in(const Stmt& stmt, const Surroundings& around, NameSupply& names);

}  // namespace og
