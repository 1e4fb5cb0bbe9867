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

struct GivenCall {
  std::vector<Layout> inputs;
  Attributes attributes;
};

/// As read_call, but not yet checked against the op's signature.
GivenCall read_unbound_call(const Op& op, const og_call* call);

}  // namespace og::capi
