// Checks the syntax of an op and turns it into the core form, in one walk. Each function gives the
// value of its piece, and emits the statements that the value needs into the current block.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "jit/lang/context.h"
#include "jit/lang/typing.h"

namespace og::lang {

// lower_op.cpp

std::vector<Op> lower_ops(const syntax::File& file, const syntax::File& prelude, Origin origin);
/// A size of a tensor, in terms of the signature alone.
Expr lower_size(Context& context, const syntax::Term& size);

// lower_block.cpp

/// Lowers the statements into the current scope and block.
void lower_statements(Context& context, const syntax::Block& block);
/// Declares the variable of the range in the current scope.
Range lower_range(Context& context, const syntax::Range& range);
/// Emits nested loops around what `body` emits.
void lower_loops(Context& context, std::span<const syntax::Range> ranges,
                 const std::function<void()>& body);

// lower_write.cpp

void lower_write(Context& context, const syntax::Write& write);
/// Refuses each `=` whose element something else may write.
void check_assignments(const Context& context, Op& op);

// lower_term.cpp

Expr lower_term(Context& context, const syntax::Term& term);
Operand lower_operand(Context& context, const syntax::Term& term);
/// The term as a `type`; `role` names it in a refusal.
Expr lower_as(Context& context, const syntax::Term& term, Type type, std::string_view role);
/// The choice attribute that the term names, if it does.
const Choice* find_choice(const Context& context, const syntax::Term& term);
/// The number of the option that a string token names.
std::int64_t find_option(const Attribute& choice, Span token);

// lower_access.cpp

/// An element of a view, not yet read or written.
struct Element {
  View view;
  std::vector<Expr> indices;
};

/// `x[i, j]`, or `x` for a scalar. Only a `tested` element may have a negative literal index.
Element lower_element(Context& context, const syntax::Term& term, bool tested = false);
/// `x`, or a slice such as `x[n, :]`.
View lower_view(Context& context, const syntax::Term& term);
Expr read_element(Context& context, const Element& element, Span at);

// lower_call.cpp

Expr lower_call(Context& context, const syntax::Term& call);

// lower_reduction.cpp

/// `name` is what to call the result in the core form.
Expr lower_reduction(Context& context, const syntax::Term& reduction, std::string_view name);
std::vector<std::string_view> reduction_names();

}  // namespace og::lang
