#include "jit/runtime/variants/should_keep.h"

#include <algorithm>

#include "jit/runtime/variants/variant_cache.h"

namespace og {
namespace {

bool is_half_of_a_gradient(const Derivation& step) {
  return step.kind == Derivation::Kind::kKeeping || step.kind == Derivation::Kind::kResume;
}

}  // namespace

bool should_keep(const Definition& plain, const Definition& keeping, bool deterministic) {
  if (keeping.op.outputs.size() <= plain.op.outputs.size()) return false;
  // The outputs must have the same bits whether or not a gradient is taken.
  if (deterministic) return false;
  // For a higher derivative, the first half would keep its values twice, and the second would have
  // to compute them again.
  if (std::ranges::any_of(plain.recipe.steps, is_half_of_a_gradient)) return false;
  // Whoever compiles ahead wants no compile later, and may have no compiler.
  return !is_compiled_ahead(plain) || is_compiled_ahead(keeping);
}

}  // namespace og
