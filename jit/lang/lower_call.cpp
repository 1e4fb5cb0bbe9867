// Calls: of the file's own fns, of the prelude's, and of primitives.
#include <algorithm>

#include "jit/ir/print/print.h"
#include "jit/ir/print/spelling.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/hints.h"
#include "jit/lang/lower.h"
#include "jit/lang/quotient.h"
#include "jit/support/overloaded.h"

namespace og::lang {
namespace {

using syntax::Term;

std::string reduction_example(const Term& call) {
  return quoted(concat(call.head.text, "(x[i] for i < N)"));
}

bool names_reduction(std::string_view name) {
  return std::ranges::count(reduction_names(), name) > 0;
}

void check_arity(const Term& call, std::size_t arity, std::string_view parameters) {
  if (call.operands.size() == arity) return;
  std::string hint = concat("write ", quoted(concat(call.head.text, '(', parameters, ')')));
  if (names_reduction(call.head.text))
    hint += concat(", or over a range ", reduction_example(call));
  fail(call.head,
       concat(quoted(call.head.text), " takes ", counted(arity, "argument", "arguments"), ", not ",
              call.operands.size()),
       hint);
}

[[noreturn]] void refuse_unknown(const Context& context, const Term& call) {
  const std::string_view name = call.head.text;
  if (names_reduction(name)) {
    fail(call.head, concat(quoted(name), " needs a range"),
         concat("write ", reduction_example(call)));
  }
  const std::string message = concat("unknown function ", quoted(name));
  if (const Binding* binding = context.scopes.find(name)) {
    fail(call.head, message,
         std::holds_alternative<View>(binding->meaning)
             ? concat("index with square brackets: ", quoted(concat(name, "[i]")))
             : concat("a product needs its '*': ", quoted(concat(name, " * (...)"))));
  }
  const auto is_called = [&](const syntax::Op& op) { return op.name.text == name; };
  if (std::ranges::any_of(context.module->file.ops, is_called) ||
      std::ranges::count(catalogue(), name, &CatalogueEntry::name) > 0) {
    fail(call.head, concat(quoted(name), " is an op, and one op cannot call another"),
         "put what they share in a 'fn', or call one after the other from your program");
  }
  std::vector<std::string_view> known = reduction_names();
  known.insert(known.end(), {"inside", "present", "uniform", "normal"});
  for (const Module* module : {context.module, context.prelude}) {
    for (const auto& [function, home] : module->functions) known.push_back(function);
  }
  for (const Primitive& row : primitives()) {
    if (is_function(row)) known.push_back(row.name);
  }
  fail(call.head, message,
       habit(name).value_or(
           did_you_mean(name, known)
               .value_or(concat("define it: ", quoted(concat("fn ", name, "(a) = ..."))))));
}

Meaning lower_argument(Context& context, const Term& argument, const syntax::Parameter& parameter,
                       const syntax::Function& function) {
  if (parameter.shape) {
    View view = lower_view(context, argument);
    const std::size_t rank = view.shape().size();
    if (rank != parameter.shape->size()) {
      fail(argument.span,
           concat(quoted(function.name.text), " takes an array with ",
                  counted(parameter.shape->size(), "axis", "axes"), " here, but ",
                  quoted(argument.span.text), " has ", rank),
           "a slice keeps the axes marked ':', as in 'x[n, :]'");
    }
    note_whole_read(context, view, argument.span);
    return view;
  }
  if (const Choice* choice = find_choice(context, argument)) return *choice;
  Expr value = lower_term(context, argument);
  // A fn without statements stays an expression, so that it can set a size or stand in a guard.
  if (!function.body || value.operands().empty()) return value;
  return context.builder.let(parameter.name.text, value);
}

/// A size of an array parameter is a new name, or else something that the argument must match.
void declare_parameters(Context& context, const syntax::Function& function,
                        const std::vector<Meaning>& arguments) {
  for (std::size_t which = 0; which < arguments.size(); ++which) {
    context.scopes.declare(function.parameters[which].name, Role::kParameter, arguments[which]);
  }
  for (std::size_t which = 0; which < arguments.size(); ++which) {
    const syntax::Parameter& parameter = function.parameters[which];
    if (!parameter.shape) continue;
    const std::vector<Expr> given = std::get<View>(arguments[which]).shape();
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      const Term& size = (*parameter.shape)[axis];
      if (size.kind == Term::Kind::kName && context.scopes.find(size.head.text) == nullptr) {
        context.scopes.declare(size.head, Role::kSize, given[axis]);
      } else {
        require_equal(context, lower_size(context, size), given[axis],
                      concat("axis ", axis, " of ", quoted(parameter.name.text), " in fn ",
                             quoted(function.name.text)),
                      size.span);
      }
    }
  }
}

/// Stands for the call in `Context::inlined`.
Expr call_key(const std::string& function, const std::vector<Meaning>& arguments) {
  std::vector<Expr> parts;
  parts.reserve(arguments.size());
  for (const Meaning& argument : arguments) {
    parts.push_back(match(
        argument, [](const Expr& value) { return value; },
        [](const Choice& choice) { return Expr::choice(choice.attribute->name, -1); },
        [](const View& view) {
          const std::vector kept(view.fixed.size(), Expr::variable(":", Type::kInt));
          return Expr::read(view.tensor->name, view.tensor->type, view.locate(kept));
        }));
  }
  return Expr::read(function, Type::kReal, std::move(parts));
}

std::vector<Meaning> lower_body(Context& context, const syntax::Function& function,
                                const std::vector<Meaning>& arguments) {
  context.scopes.open(true);
  declare_parameters(context, function, arguments);
  if (function.body) {
    lower_statements(context, *function.body);
    context.scopes.next_statement();
    context.note_line(function.results.front().span);
  }
  std::vector<Meaning> results = lower_meanings(context, function.results);
  context.scopes.close();
  for (const Meaning& result : results) {
    // Its own accumulators are complete, and the scope that counted their writes is gone.
    const View* array = std::get_if<View>(&result);
    if (array != nullptr && array->tensor->scope >= context.scopes.depth())
      array->tensor->last_write.reset();
  }
  return results;
}

std::string place_of_call(const Context& context, const Module& caller, Span call) {
  return concat(", called on line ", call.line,
                &caller == context.own ? "" : concat(" of ", quoted(caller.path)));
}

std::vector<Meaning> inline_call(Context& context, const Term& call, const Module& home) {
  const syntax::Function& function = home.file.functions.at(call.head.text);
  check_arity(
      call, function.parameters.size(),
      join(function.parameters, ", ", [](const auto& parameter) { return parameter.name.text; }));
  std::vector<Meaning> arguments;
  arguments.reserve(call.operands.size());
  for (std::size_t which = 0; which < call.operands.size(); ++which) {
    arguments.push_back(
        lower_argument(context, call.operands[which], function.parameters[which], function));
  }
  const bool built_in = &home == context.prelude;
  const Expr key =
      call_key(concat(built_in ? "built-in" : home.path, ' ', call.head.text), arguments);
  if (const auto known = context.inlined.find(key); known != context.inlined.end())
    return known->second;

  const int line = context.builder.line;
  const std::size_t statements = context.builder.statements();
  if (&home != context.own) context.note_line(call.head);
  const Module* caller = context.move_to(&home);
  try {
    std::vector<Meaning> results = lower_body(context, function, arguments);
    if (context.builder.statements() == statements) context.inlined.emplace(key, results);
    context.move_to(caller);
    context.builder.line = line;
    return results;
  } catch (Mistake& mistake) {
    if (built_in) mistake.at = call.head;
    mistake.notes.push_back(concat(built_in ? "in the built-in " : "in fn ", quoted(call.head.text),
                                   built_in ? "" : place_of_call(context, *caller, call.head)));
    throw;
  }
}

Expr lower_primitive(Context& context, const Term& call) {
  const auto row = std::ranges::find(primitives(), call.head.text, &Primitive::name);
  if (row == primitives().end()) refuse_unknown(context, call);
  check_arity(call, static_cast<std::size_t>(row->arity), row->arity == 1 ? "a" : "a, b");
  std::vector<Operand> operands;
  operands.reserve(call.operands.size());
  for (const Term& argument : call.operands) operands.push_back(lower_operand(context, argument));
  const std::optional<Expr> exact = round_exactly(context.builder, row->prim, operands[0].value);
  return exact ? *exact : apply_converting(*row, operands);
}

}  // namespace

std::vector<Meaning> lower_call(Context& context, const Term& call) {
  const std::string_view name = call.head.text;
  for (const Module* module : {context.module, context.prelude}) {
    const auto home = module->functions.find(name);
    if (home != module->functions.end()) return inline_call(context, call, *home->second);
  }
  if (name == "inside") {
    check_arity(call, 1, "x[i]");
    return {existence_of(lower_element(context, call.operands[0], true))};
  }
  if (name == "present") {
    check_arity(call, 1, "bias");
    return {lower_presence(context, call.operands[0])};
  }
  if (name == "uniform" || name == "normal") return {lower_random(context, call)};
  return {lower_primitive(context, call)};
}

}  // namespace og::lang
