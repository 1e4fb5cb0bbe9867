// The machines that can be compiled for without having one.
#pragma once

#include <string>
#include <string_view>

#include "jit/kernel/target.h"

namespace og {

/// This machine's processor.
Target cpu_target();

/// "cpu", a level of processor such as "x86-64-v3", or a GPU architecture such as "sm_90", with the
/// figures of a typical card. Throws ArgumentError.
Target named_target(std::string_view name);

/// "cpu" or "sm_90".
std::string name_of(const Target& target);

/// The name under which code for one of this machine's devices can go to other machines: its
/// architecture, or the highest level that its processor has.
std::string portable_name_of(const Target& device);

/// What a C compiler calls a level of processor. Empty for any other name.
std::string_view march_of(std::string_view level);

/// How well one of this machine's devices runs code for the named target, for choosing among
/// several: higher is better, and 0 is not at all.
int fitness_of(std::string_view name, const Target& device);

}  // namespace og
