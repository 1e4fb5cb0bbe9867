// Reading an og_call.
#pragma once

#include "capi/opgraft.h"
#include "jit/call/attributes.h"
#include "jit/runtime/plan.h"

namespace og::capi {

struct BoundCall {
  Call call;
  Attributes attributes;
  PlanOptions options;
};

/// Checks both pointers, and the call against the op's signature.
BoundCall read_call(const og_op* op, const og_call* call);

}  // namespace og::capi
