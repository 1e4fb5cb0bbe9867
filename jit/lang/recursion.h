// Functions are inlined, so none may call itself. This finds those that do, used or not.
#pragma once

#include "jit/lang/syntax.h"

namespace og::lang {

void refuse_recursion(const syntax::File& file);

}  // namespace og::lang
