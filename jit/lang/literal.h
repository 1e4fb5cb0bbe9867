// The values of number and string tokens.
#pragma once

#include <string>

#include "jit/ir/type.h"
#include "jit/lang/mistake.h"

namespace og::lang {

/// The sign comes with the digits because the lowest int has no positive twin.
Scalar number_value(Span token, bool negative);

std::string string_value(Span token);

}  // namespace og::lang
