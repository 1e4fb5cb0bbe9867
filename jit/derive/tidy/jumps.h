// An op and its derivatives must pick the same cell, so they must agree to the last bit on whatever
// reaches a comparison, an `int`, a `floor` or its kin.
#pragma once

#include <unordered_set>

#include "jit/derive/walk.h"
#include "jit/ir/op.h"

namespace og {

/// What feeds a jump, directly or through names.
struct JumpInputs {
  std::unordered_set<Expr> expressions;
  Names names;
};

JumpInputs find_jump_inputs(const Block& body);

}  // namespace og
