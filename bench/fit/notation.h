// How the data file writes a target, a call and a placement. What a text leaves out has its
// default, so old data stays readable when a field is added. A text that cannot be read is an
// ArgumentError.
#pragma once

#include <string>

#include "jit/call/call.h"
#include "jit/ir/op.h"
#include "jit/kernel/placement.h"

namespace og::fit {

/// "cuda architecture 90 processors 132 ...".
std::string write_target(const Target& target);
Target read_target(const std::string& text);

/// "input f32 64 100 100 1; output f32 64 1; integer C 100; integer R 64", where each axis is a
/// length and a stride. The call may overwrite no input.
std::string write_call(const Call& call);
/// Checks the call against the op, which may have changed since.
Call read_call(const Op& op, const std::string& text);

/// "128 0p 1u2t64v4": the smallest block, then the axes from the slowest. Each has `p` if it is
/// spread, and those of its serial, unroll, threads and vector digits that are not 1.
std::string write_placement(const Placement& placement);
Placement read_placement(const std::string& text);

}  // namespace og::fit
