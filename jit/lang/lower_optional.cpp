// Optional inputs: what may not depend on one, and the guards of its reads.
#include <algorithm>

#include "jit/ir/presence.h"
#include "jit/ir/print/spelling.h"
#include "jit/ir/signature.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

/// `required` is the signature of `op` without its optional inputs.
void check_sizes(const syntax::Op& written, const Op& op, const Op& required) {
  const std::vector<SizeSource> certain = size_sources(required);
  for (const SizeSource& source : size_sources(op)) {
    if (std::ranges::count(certain, source.size, &SizeSource::size) > 0) continue;
    fail(written.inputs[source.input].shape.sizes[source.axis].span,
         concat("only an optional input gives the size ", quoted(source.size), " a value"),
         concat("put it in the shape of an input that is always given, or make it an attribute: ",
                quoted(concat(source.size, ": int"))));
  }
}

void check_output(const syntax::Output& written, const Output& output, const Op& op,
                  const Op& required) {
  if (written.shape.leading && std::ranges::none_of(required.inputs, &Input::mapped)) {
    fail(*written.shape.leading, "an output has '...' but only an optional input does",
         "start the shape of an input that is always given with '...'");
  }
  if (written.like && std::ranges::count(required.inputs, output.like, &Input::name) == 0) {
    fail(*written.like,
         concat("an output cannot be like ", quoted(written.like->text), ", which may be absent"),
         "name an input that is always given, or write the shape out");
  }
  const std::optional<std::size_t> model = format_source(op, output);
  if (model && op.inputs[*model].optional) {
    fail(written.name,
         concat(quoted(output.name), " would have the format of the first real input, ",
                quoted(op.inputs[*model].name), ", which may be absent"),
         "put a real input that is always given first, or mark the output ': like x' or ': wide'");
  }
}

/// Equal reads are one expression in the core form, so the line of the statement tells them apart.
std::optional<Span> place_of(const Context& context, const Expr& read, int line) {
  const auto found = context.reads.find(read);
  if (found == context.reads.end() || found->second.empty()) return std::nullopt;
  const std::vector<Span>& places = found->second;
  const auto place = std::ranges::find_if(places, [&](Span at) { return at.line >= line; });
  return place != places.end() ? *place : places.back();
}

[[noreturn]] void refuse_read(const Context& context, const Expr& read, int line) {
  const std::string message = concat(quoted(read.name()), " is read where it may be absent");
  const std::string test = quoted(concat("if present(", read.name(), ')'));
  if (const std::optional<Span> at = place_of(context, read, line)) {
    fail(*at, message,
         concat("give a default, as in ", quoted(concat(at->text, " ?\? 0")), ", or read it under ",
                test));
  }
  // A read in a built-in fn has no place of its own, and takes that of the argument.
  const std::optional<Span> argument =
      place_of(context, Expr::variable(read.name(), read.type()), line);
  if (!argument) throw InternalError("a read of an optional input has no place in the source");
  fail(*argument, message, concat("make this call under ", test));
}

}  // namespace

Expr lower_presence(Context& context, const Term& term) {
  const View view = lower_view(context, term);
  if (term.kind != Term::Kind::kName) {
    fail(term.span, "'present' takes the name of an input",
         concat("write ", quoted(concat("present(", term.head.text, ')')), ", or ",
                quoted(concat("inside(", term.span.text, ')')), " to test an element"));
  }
  if (view.tensor->optional) return presence_of(view.tensor->name);
  // A fn may be given an optional input in one call, and another array in the next.
  if (context.scopes.find(term.head.text)->role == Role::kParameter) return boolean(true);
  fail(term.span, concat(quoted(term.head.text), " is not an optional input"),
       "an input is optional if a '?' follows its shape, as in 'bias[N]?'");
}

Expr existence_of(const Element& element) {
  Expr in_range = inside(element.indices, element.view.shape());
  if (!element.view.tensor->optional) return in_range;
  const Expr present = presence_of(element.view.tensor->name);
  return element.indices.empty() ? present : Expr::apply(Prim::kAnd, {present, in_range});
}

void check_optional_signature(const syntax::Op& written, const Op& op) {
  Op required = op;
  if (std::erase_if(required.inputs, std::mem_fn(&Input::optional)) == 0) return;
  check_sizes(written, op, required);
  for (std::size_t which = 0; which < op.outputs.size(); ++which) {
    check_output(written.outputs[which], op.outputs[which], op, required);
  }
}

void check_optional_reads(const Context& context, Op& op) {
  for (const Input& input : op.inputs) {
    if (!input.optional) continue;
    change_unguarded_reads(op.body, input.name, [&](const Expr& read, int line) -> Expr {
      refuse_read(context, read, line);
    });
  }
}

}  // namespace og::lang
