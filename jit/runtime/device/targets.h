// The machines that can be compiled for without having one.
#pragma once

#include <string>
#include <string_view>

#include "jit/kernel/target.h"

namespace og {

/// This machine's processor.
Target cpu_target();

/// "cpu", or a GPU architecture such as "sm_90", with the figures of a typical card. Throws
/// ArgumentError.
Target named_target(std::string_view name);

std::string name_of(const Target& target);

}  // namespace og
