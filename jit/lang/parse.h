// From source text to its syntax tree.
#pragma once

#include <string_view>

#include "jit/lang/syntax.h"

namespace og::lang {

/// Throws a Mistake at the first thing that the grammar does not allow.
syntax::File parse(std::string_view source);

}  // namespace og::lang
