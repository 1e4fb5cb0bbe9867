// The printer's statements, with loops joined and the short forms of the language put back.
#pragma once

#include "jit/ir/print/print_expr.h"

namespace og {

/// The lines of the body, indented from column 0.
Lines print_body(const Op& op, ExprPrinter& exprs);

}  // namespace og
