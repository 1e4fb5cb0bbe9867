// What the lines of `explain` share: the names of loops, the numbers of source lines, and amounts.
#pragma once

#include <string>
#include <string_view>

#include "jit/ir/op.h"
#include "jit/kernel/kernel.h"

namespace og {

/// Rounded, with all its digits.
std::string whole(double number);

/// "1 block", "2 blocks".
std::string counted(double count, std::string_view noun);

/// To three digits: "16.4 kB".
std::string show_bytes(double bytes);
/// The same for a number: "16.4 million".
std::string show_count(double count);

/// The user's name for a loop, with primes where loops of the kernel share one: i, i', i''.
std::string loop_name(const Kernel& kernel, const Value& variable);
std::string loop_names(const Kernel& kernel, const Values& variables);

/// The tensors that `value` reads, directly or for the bound of a loop: "batch and boxes".
std::string tensors_behind(const Value& value);

/// " (lines 3, 4)" for the statements that give values to the user's tensor behind `buffer`, or
/// that loop over `variable`. Empty if the source has none.
std::string lines_writing(const Op& op, const Buffer& buffer);
std::string lines_looping(const Op& op, const Value& variable);

}  // namespace og
