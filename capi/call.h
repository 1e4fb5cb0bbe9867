// Reading an og_call.
#pragma once

#include <utility>

#include "capi/opgraft.h"
#include "jit/call/attributes.h"
#include "jit/call/open_axes.h"
#include "jit/runtime/plan.h"

namespace og::capi {

struct BoundCall {
  Call call;
  Attributes attributes;
  PlanOptions options;
};

/// Checks both pointers, and the call against the op's signature.
BoundCall read_call(const og_op* op, const og_call* call);

/// As read_call, but an axis may be OG_ANY_LENGTH.
std::pair<OpenCall, PlanOptions> read_open_call(const og_op* op, const og_call* call);

/// As og_tensor_create checks them.
Layout layout_of(og_dtype dtype, size_t rank, const int64_t* shape, const int64_t* strides);

void check_output_count(const Op& op, std::size_t count);
int checked_threads(int64_t threads);

struct GivenCall {
  std::vector<Layout> inputs;
  Attributes attributes;
};

/// As read_call, but not yet checked against the op's signature.
GivenCall read_unbound_call(const Op& op, const og_call* call);

}  // namespace og::capi
