// Whether an optional input was given.
//
// `present(bias)` is a bool variable of that very name, which no source can declare. The signature
// binds it, as it does a bool attribute, and in a call it is always true: a call that leaves the
// input out is one of another op, which `without` (jit/derive/without.h) gives.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "jit/ir/op.h"

namespace og {

Expr presence_of(std::string_view input);

/// The input that a variable of this name tests for, if it is such a test.
std::optional<std::string> input_tested_by(std::string_view variable);

/// What stands for a read of an absent input, in a place that no run reaches.
Expr absent_value(Type type);

/// Gets a read and its statement's line, and gives what is to stand in its place.
using ReadChange = std::function<Expr(const Expr&, int)>;

/// Changes each read of `input`, unless the conditions around it show that the input is present.
void change_unguarded_reads(Block& body, const std::string& input, const ReadChange& change);

/// `op` with a test of presence around each read that needs one to pass as source. A derivative may
/// move a read away from its test, to a place that is reached only if the test held elsewhere.
Op with_guarded_reads(Op op);

}  // namespace og
