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

/// Those of the last module.
std::vector<Op> lower_ops(std::span<const Module* const> modules, const Module& prelude,
                          Origin origin);
/// A size of a tensor, in terms of the signature alone.
Expr lower_size(Context& context, const syntax::Term& size);
/// The same for the first axis of an accumulator, which may also be open (see open_axis.h).
Expr lower_length(Context& context, const syntax::Term& size, const std::string& accumulator);

// lower_attribute.cpp

/// Declares it, and gives one attribute, or one for each member of a tuple.
std::vector<Attribute> lower_attribute(Context& context, const syntax::Attribute& written);

// lower_constants.cpp

void lower_constants(Context& context, const Module& module);
/// `body` after those of the preambles that it needs.
Block with_preambles(const Context& context, Block body);

// lower_array.cpp

/// A value, or an array if the term is one.
Meaning lower_meaning(Context& context, const syntax::Term& term);
/// The same for each term, but that a call gives all its results.
std::vector<Meaning> lower_meanings(Context& context, std::span<const syntax::Term> terms);
/// Emits an array that holds `elements`, in row-major order. They have one type.
View emit_array(Builder& builder, std::string_view name, std::vector<Expr> shape,
                std::vector<Expr> elements);
/// The `count` parts along the first axis of `array`.
std::vector<Meaning> parts_of(Context& context, const View& array, std::size_t count, Span at);
/// Refuses `meaning` if it is an array.
Expr as_value(const Meaning& meaning, Span at);
/// Refuses the source, or failing that any call, in which the two differ.
void require_equal(Context& context, const Expr& wanted, const Expr& given, const std::string& what,
                   Span at);
/// The array that `term` gives, which must fit `target` in its shape and its type.
View lower_array_for(Context& context, const syntax::Term& term, const View& target, Span name);
/// Notes a read of all of `array`, for code that has no place of its own in the source.
void note_whole_read(Context& context, const View& array, Span at);

// lower_block.cpp

/// Lowers the statements into the current scope and block.
void lower_statements(Context& context, std::span<const syntax::Statement> block);
/// Declares the variable of the range in the current scope.
Range lower_range(Context& context, const syntax::Range& range);
/// Emits nested loops around what `body` emits.
void lower_loops(Context& context, std::span<const syntax::Range> ranges,
                 const std::function<void()>& body);

// lower_scan.cpp

void lower_scan(Context& context, const syntax::Scan& scan);
void lower_break(Context& context, Span at);
/// If a `break` may have been passed, lowers `rest` under a guard, and says so.
bool lower_unless_stopped(Context& context, std::span<const syntax::Statement> rest);

// lower_state.cpp

/// The vars in scope that the statements assign, with kStopped if they hold a `break`.
std::vector<std::string_view> assigned_vars(const Context& context,
                                            std::span<const syntax::Statement> statements);
/// A write whose target is a var.
void lower_assignment(Context& context, const syntax::Write& write);
/// Emits an `if` around what the sides emit. Afterwards `vars` hold what the side taken left there.
void lower_branches(Context& context, const Expr& condition,
                    const std::vector<std::string_view>& vars,
                    const std::function<void()>& then_side, const std::function<void()>& else_side);
/// Emits an accumulator with the axes of `shape`, and then those of a var's value.
View declare_like(Builder& builder, std::string_view name, const Meaning& value,
                  std::vector<Expr> shape = {});
void emit_copy(Builder& builder, const View& target, const Meaning& value);
/// A loop over each axis of `shape`, around what `body` emits for its indices.
void emit_for_each(Builder& builder, const std::vector<Expr>& shape,
                   const std::function<void(const std::vector<Expr>&)>& body);

// check_order.cpp

/// Refuses a read that a scan may not have finished, and a misused open axis.
void check_order(const Context& context, const Op& op);

// lower_write.cpp

void lower_write(Context& context, const syntax::Write& write);
void refuse_extreme_of_bools(const syntax::Write& write, Type type);
/// Refuses each `=` whose element something else may write.
void check_assignments(const Context& context, Op& op);

// lower_term.cpp

Expr lower_term(Context& context, const syntax::Term& term);
Operand lower_operand(Context& context, const syntax::Term& term);
/// The term as a `type`; `role` names it in a refusal.
Expr lower_as(Context& context, const syntax::Term& term, Type type, std::string_view role);
/// `a if c else b`, of two values or two arrays.
Meaning lower_conditional(Context& context, const syntax::Term& term);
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
/// `x`, a slice such as `x[n, :]`, `[a, b]`, or a call that gives an array.
View lower_view(Context& context, const syntax::Term& term);
Expr read_element(Context& context, const Element& element, Span at);

// lower_optional.cpp

/// `present(term)`.
Expr lower_presence(Context& context, const syntax::Term& term);
/// What `inside` and `??` test.
Expr existence_of(const Element& element);
/// Refuses a signature whose sizes or outputs need an optional input.
void check_optional_signature(const syntax::Op& written, const Op& op);
/// Refuses each read of an optional input that may run when it is absent.
void check_optional_reads(const Context& context, Op& op);

// lower_call.cpp

std::vector<Meaning> lower_call(Context& context, const syntax::Term& call);

// lower_random.cpp

/// `uniform(seed, ...)` or `normal(seed, ...)`.
Expr lower_random(Context& context, const syntax::Term& call);

// lower_reduction.cpp

/// `name` is what to call the result in the core form.
Expr lower_reduction(Context& context, const syntax::Term& reduction, std::string_view name);
std::vector<std::string_view> reduction_names();

}  // namespace og::lang
