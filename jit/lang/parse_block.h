// The grammar of statements.
#pragma once

#include "jit/lang/cursor.h"
#include "jit/lang/syntax.h"

namespace og::lang {

syntax::Block parse_op_body(Cursor& in);

/// `{ statements; return result }`, into the body and the results of `function`.
void parse_function_body(Cursor& in, syntax::Function& function);

/// From a `let` or a `var` on.
syntax::Statement parse_declaration(Cursor& in);

/// `real`, `int` or `bool`.
Type parse_type(Cursor& in, std::string_view hint);

/// Skips newlines and semicolons.
void skip_separators(Cursor& in);

}  // namespace og::lang
