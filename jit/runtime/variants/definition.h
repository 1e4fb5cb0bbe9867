// An op as the runtime holds it.
#pragma once

#include <utility>
#include <vector>

#include "jit/derive/recipe.h"
#include "jit/ir/op.h"
#include "jit/ir/signature.h"
#include "jit/runtime/variants/size_uses.h"

namespace og {

struct Definition {
  /// `built` is what the recipe builds.
  Definition(Recipe from, Op built)
      : recipe(std::move(from)),
        op(std::move(built)),
        digest(digest_of(recipe)),
        reads(inputs_read(op)),
        size_uses(size_uses_of(op)) {}

  Recipe recipe;
  Op op;
  Digest digest;  // Equal definitions share their kernels by this.
  std::vector<bool> reads;
  SizeUses size_uses;
};

}  // namespace og
