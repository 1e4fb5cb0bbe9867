// What the opaque handles hold.
#pragma once

#include <memory>
#include <string>

#include "capi/opgraft.h"
#include "capi/run_cache.h"
#include "capi/signature.h"
#include "jit/call/call.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/variants/definition.h"

struct og_op {
  og_op(og::Recipe from, og::Op built);

  std::shared_ptr<const og::Definition> definition;  // Shared with plans.
  std::string recipe;
  og::capi::Signature signature;
  mutable og::capi::RunCache runs;
};

struct og_tensor {
  og::Layout layout;
};

struct og_context {
  const og::Context& context;
};
