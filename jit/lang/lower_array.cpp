// Arrays as values: literals, slices and what a fn returns.
//
//   let v = [a, b]   =>   acc v[2]; v[0] = a; v[1] = b
#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/print/print.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;
using enum Term::Kind;

/// Past this, copying an array into a literal element by element would bloat the op.
constexpr std::int64_t kMostElements = 1 << 16;

std::optional<std::int64_t> literal_int(const Expr& expr) {
  if (expr.kind() != Expr::Kind::kLiteral) return std::nullopt;
  return std::get<std::int64_t>(expr.value());
}

void append_elements(Context& context, const Meaning& part, Span at, std::vector<Expr>& elements) {
  const Nesting nesting = context.enter(at);
  const View* array = std::get_if<View>(&part);
  if (array == nullptr) return elements.push_back(std::get<Expr>(part));
  const std::optional<std::int64_t> length = literal_int(array->shape().front());
  if (!length || *length < 1 || *length > kMostElements) {
    fail(at, "an array within '[ ]' needs a short shape of plain numbers",
         "name the whole with 'let v[i < 2, j < N] = a[j] if i == 0 else b[j]'");
  }
  for (const Meaning& inner : parts_of(context, *array, static_cast<std::size_t>(*length), at))
    append_elements(context, inner, at, elements);
}

/// Appends the elements of `term`, and gives its shape.
std::vector<Expr> flatten(Context& context, const Term& term, std::vector<Expr>& elements) {
  if (term.kind != kArray) {
    const Meaning part = lower_meaning(context, term);
    append_elements(context, part, term.span, elements);
    const View* array = std::get_if<View>(&part);
    return array != nullptr ? array->shape() : std::vector<Expr>{};
  }
  std::vector<Expr> shape = flatten(context, term.operands.front(), elements);
  for (const Term& row : std::span(term.operands).subspan(1)) {
    if (flatten(context, row, elements) == shape) continue;
    fail(row.span, "the rows of an array must have one shape",
         concat("give this the shape of the first, ", quoted(term.operands.front().span.text)));
  }
  shape.insert(shape.begin(), integer(std::ssize(term.operands)));
  return shape;
}

View lower_literal(Context& context, const Term& term) {
  std::vector<Expr> elements;
  std::vector<Expr> shape = flatten(context, term, elements);
  if (shape.size() > kMaxRank)
    fail(term.span, concat("an array may have at most ", kMaxRank, " axes"), "join some of them");
  const Type type = std::ranges::max(elements, {}, &Expr::type).type();
  for (Expr& element : elements) {
    element = promote(element, type);
    if (!element.operands().empty()) element = context.builder.let("element", element);
  }
  return emit_array(context.builder, "array", std::move(shape), std::move(elements));
}

bool is_array(const Context& context, const Term& term) {
  if (term.kind == kElement) return std::ranges::count(term.operands, kWholeAxis, &Term::kind) > 0;
  const Binding* binding = term.kind == kName ? context.scopes.find(term.head.text) : nullptr;
  const View* view = binding != nullptr ? std::get_if<View>(&binding->meaning) : nullptr;
  return view != nullptr && !view->shape().empty();
}

}  // namespace

Meaning lower_meaning(Context& context, const Term& term) {
  if (is_array(context, term)) {
    View view = lower_view(context, term);
    note_whole_read(context, view, term.span);
    return view;
  }
  if (term.kind != kArray && term.kind != kCall && term.kind != kConditional)
    return lower_term(context, term);
  const Nesting nesting = context.enter(term.span);
  if (term.kind == kArray) return lower_literal(context, term);
  const std::vector<Meaning> results = term.kind == kCall
                                           ? lower_call(context, term)
                                           : std::vector{lower_conditional(context, term)};
  if (results.size() != 1) {
    fail(term.span, concat(quoted(term.head.text), " gives ", results.size(), " results, not one"),
         concat("name them first: ", quoted(concat("let a, b = ", term.span.text))));
  }
  const Expr* value = std::get_if<Expr>(results.data());
  if (value != nullptr && context.builder.height(*value) > kMaxInlinedDepth)
    fail_too_deep(term.span, kMaxInlinedDepth);
  return results.front();
}

std::vector<Meaning> lower_meanings(Context& context, std::span<const Term> terms) {
  if (terms.size() == 1 && terms.front().kind == kCall) {
    const Nesting nesting = context.enter(terms.front().span);
    return lower_call(context, terms.front());
  }
  std::vector<Meaning> meanings;
  for (const Term& term : terms) meanings.push_back(lower_meaning(context, term));
  return meanings;
}

View emit_array(Builder& builder, std::string_view name, std::vector<Expr> shape,
                std::vector<Expr> elements) {
  Tensor array{.name = builder.fresh(name), .type = elements.front().type(), .shape = shape};
  builder.emit(Acc{array.name, array.type, shape});
  for (std::int64_t number = 0; number < std::ssize(elements); ++number) {
    std::vector<Expr> indices = shape;
    std::int64_t rest = number;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const std::int64_t length = std::get<std::int64_t>(shape[axis].value());
      indices[axis] = integer(rest % length);
      rest /= length;
    }
    builder.emit(Write{array.name, std::move(indices), elements[number], true});
  }
  array.elements = std::move(elements);
  return whole_view(std::move(array));
}

std::vector<Meaning> parts_of(Context& context, const View& array, std::size_t count, Span at) {
  const std::vector<Expr> shape = array.shape();
  require_equal(context, integer(static_cast<std::int64_t>(count)), shape.front(),
                concat("the length of ", quoted(at.text)), at);
  std::vector<Meaning> parts;
  for (std::int64_t number = 0; number < static_cast<std::int64_t>(count); ++number) {
    View part = array;
    *std::ranges::find(part.fixed, std::optional<Expr>()) = integer(number);
    parts.push_back(shape.size() > 1 ? Meaning(part) : read_element(context, {part, {}}, at));
  }
  return parts;
}

Expr as_value(const Meaning& meaning, Span at) {
  if (const Expr* value = std::get_if<Expr>(&meaning)) return *value;
  fail(at, concat(quoted(at.text), " is an array, where one value is needed"),
       "arithmetic is on single elements: name it with 'let v = ...', and write 'v[i]'");
}

void require_equal(Context& context, const Expr& wanted, const Expr& given, const std::string& what,
                   Span at) {
  if (wanted == given) return;
  const std::string message = concat(what, " must be ", print(wanted), ", but is ", print(given));
  if (wanted.kind() == Expr::Kind::kLiteral && given.kind() == Expr::Kind::kLiteral) {
    fail(at, message, "pass an array of that size");
  }
  const Expr equal = Expr::apply(Prim::kEqual, {wanted, given});
  if (!context.builder.from_signature(equal))
    fail(at, message, "an axis whose length comes from data must be indexed, one step at a time");
  if (std::ranges::count(context.requirements, equal, &Requirement::condition) == 0) {
    context.requirements.push_back({equal, message, context.builder.line});
  }
}

View lower_array_for(Context& context, const Term& term, const View& target, Span name) {
  const Meaning given = lower_meaning(context, term);
  const View* array = std::get_if<View>(&given);
  const std::vector<Expr> shape = target.shape();
  if (array == nullptr || array->shape().size() != shape.size()) {
    fail(term.span,
         concat(quoted(name.text), " takes an array with ", counted(shape.size(), "axis", "axes")),
         "to give each element a value, write a new name for each index: 'h[i] = ...'");
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require_equal(context, shape[axis], array->shape()[axis],
                  concat("axis ", axis, " of ", quoted(term.span.text)), term.span);
  }
  convert({Expr::variable("", array->tensor->type), term.span}, target.tensor->type,
          concat("each element for ", quoted(name.text)));
  return *array;
}

void note_whole_read(Context& context, const View& array, Span at) {
  context.note_read(*array.tensor, Expr::variable(array.tensor->name, array.tensor->type), at);
}

}  // namespace og::lang
