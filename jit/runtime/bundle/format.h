// The records of a bundle (see jit/support/records.h). Numbers are in decimal, a flag is 0 or 1,
// and an expression is the position of a `value` record among those of its variant.
//
//   op        recipe
//   variant   target, deterministic, a parameter for each open size (the call it was compiled for)
//   fast      (if that variant is for fast precision)
//   twin      (starts the twin of the variant before it)
//
// Those of one variant or twin, in this order:
//
//   open        name, smallest, largest, divisor, unless a multiple of (or 0), typical parameter,
//               and where a call holds it: "named", "leading", "input" or "output", tensor, axis
//   value       "bool", "int" or "real" and a constant (a real as its 64 bits); or
//               "parameter", its number and typical value; or "sum", an offset, and pairs of a
//               coefficient and an expression; or "rounded", "f32" or "f64", and a real expression;
//               or "apply", an operator or a function of the language, and its operands
//   arithmetic  "f32" or "f64"
//   integer     name, expression
//   leading     expression
//   input       dtype, and for each axis its length and its stride; likewise `output`
//   overwrite   output, input
//   slot        (starts a part of the workspace)
//   scratch     number, dtype, the length of each axis (takes its turn in that slot)
//   clear       tensor
//   site        op, tensor's name, line, axis
//   launch      kernel, blocks, threads, work, polls, reports; and then its own
//     shared    bytes of dynamic shared memory, if it takes any
//     repeat    the step's expression, count
//     tensor    tensor
//     scalar    "int" and an expression, or "real" and the number of a real attribute
//   code        bytes
//
// A tensor is two fields: "input", "output" or "scratch", and its number. A kernel takes its
// arguments as jit/emit/steps.h says.
//
// Users keep bundles, so none of this may change. A new word leaves other bundles readable by older
// releases. The version is for what that cannot express.
#pragma once

#include <array>
#include <string_view>

#include "jit/support/records.h"

namespace og {

constexpr RecordFormat kBundleFormat{"opgraft-bundle ", 1, "bundle", "that is not a bundle"};

/// In the order of SizePlace::Kind, and of Buffer::Role.
constexpr std::array<std::string_view, 4> kPlaceWords{"named", "leading", "input", "output"};
constexpr std::array<std::string_view, 3> kRoleWords{"input", "output", "scratch"};

}  // namespace og
