// The grammar of expressions and ranges.
#pragma once

#include <vector>

#include "jit/lang/cursor.h"
#include "jit/lang/syntax.h"

namespace og::lang {

syntax::Term parse_term(Cursor& in);

/// `name`, `name[indices]` or `name(arguments)`.
syntax::Term parse_named(Cursor& in);

/// One or more, with commas between them.
std::vector<syntax::Term> parse_terms(Cursor& in);

/// `i < N` or `lo <= k < hi`.
syntax::Range parse_range(Cursor& in);

/// `i < N, lo <= k < hi`.
std::vector<syntax::Range> parse_ranges(Cursor& in);

}  // namespace og::lang
