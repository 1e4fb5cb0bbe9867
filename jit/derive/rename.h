// A transformation copies statements as they stand, so it declares a name more than once. Renaming
// afterwards makes the names unique again.
#pragma once

#include <functional>
#include <string>

#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// Gives each declaration in `block` the name that `choose` returns for its present one. A name may
/// be declared again, but not while it is in scope.
Block rename_locals(Block block, const std::function<std::string(const std::string&)>& choose);

inline Block rename_locals(Block block, NameSupply& names) {
  return rename_locals(std::move(block), [&](const std::string& old) { return names.fresh(old); });
}

}  // namespace og
