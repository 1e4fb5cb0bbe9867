// The `fn`s that random expressions and motifs call.
#pragma once

#include <string>

#include "tests/cpp/support/dice.h"

namespace og::test {

/// The source of those that `op` needs. Now and then one of them replaces a built-in.
std::string functions_called_in(const std::string& op, Dice& dice);

}  // namespace og::test
