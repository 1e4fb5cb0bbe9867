#include "jit/pipeline.h"

#include "jit/support/error.h"

namespace og {
namespace {

[[noreturn]] void refuse() {
  throw BackendError("kernels cannot be generated yet: set OPGRAFT_BACKEND=reference");
}

}  // namespace

Variant compile(const Op&, const Call&, const Target&, const CompileOptions&) { refuse(); }
bool serves(const Variant&, const Call&) { refuse(); }
Steps steps_for(const Variant&, const Call&) { refuse(); }

}  // namespace og
