// Recognising an op that has hand-tuned kernels, whatever its text looks like.
#pragma once

#include "jit/ir/op.h"
#include "jit/support/digest.h"

namespace og {

/// A digest of the core form. Ops with equal fingerprints compute the same for the same call.
///
/// It ignores comments, white space, the names of the op and of its functions and locals, the
/// attributes' defaults and the messages of `require`. The names of tensors, sizes and attributes
/// count, since tuned kernels find their arguments by those. It knows no algebra: `a + b` differs
/// from `b + a`.
Digest fingerprint(const Op& op);

}  // namespace og
