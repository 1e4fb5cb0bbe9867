// Elements and slices of tensors.
#include "jit/ir/print/print.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using syntax::Term;

constexpr std::string_view kIndexHint = "loop over it: 'for i < N { ... }'";

View computed_view(Context& context, const Term& term) {
  const Meaning meaning = lower_meaning(context, term);
  if (const View* view = std::get_if<View>(&meaning)) return *view;
  fail(term.span, concat("expected an array, found ", quoted(term.span.text)),
       "pass a tensor, a slice such as 'x[n, :]', '[a, b]', or an array named with 'let v[i < N] = "
       "...'");
}

/// The element of a literal array at literal indices.
std::optional<Expr> known_element(const Tensor& tensor, const std::vector<Expr>& indices) {
  if (tensor.elements.empty()) return std::nullopt;
  std::int64_t number = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (indices[axis].kind() != Expr::Kind::kLiteral) return std::nullopt;
    const auto index = std::get<std::int64_t>(indices[axis].value());
    const auto length = std::get<std::int64_t>(tensor.shape[axis].value());
    if (index < 0 || index >= length) return std::nullopt;
    number = number * length + index;
  }
  return tensor.elements[static_cast<std::size_t>(number)];
}

/// What a name stands for, or what an element is taken from.
View named_view(Context& context, const Term& term) {
  if (!term.array.empty()) return computed_view(context, term.array.front());
  const Binding binding =
      context.scopes.lookup(term.head, "declare it in the signature, or with 'acc' or 'let'");
  if (const View* view = std::get_if<View>(&binding.meaning)) return *view;
  fail(term.head,
       concat(quoted(term.head.text), " is ", describe(binding.role),
              " with one value, not an array"),
       binding.role == Role::kParameter
           ? concat("give the parameter a shape: ", quoted(concat(term.head.text, "[N]")))
           : "use it without indices, or name an array with 'let v[i < N] = ...'");
}

void check_rank(const Term& term, const std::vector<Expr>& shape) {
  if (term.operands.size() == shape.size()) return;
  const std::string declared = concat(
      term.head.text, '[', join(shape, ", ", [](const Expr& size) { return print(size); }), ']');
  fail(
      term.span,
      concat(quoted(declared), " takes ", counted(shape.size(), "index", "indices"), ", not ",
             term.operands.size()),
      term.operands.size() < shape.size()
          ? "arithmetic is on single elements: give an index for each axis, as in 'y[i] = x[i] + 1'"
          : "give one index for each size, and none for a leading '...'");
}

Expr lower_index(Context& context, const Term& index, const Expr& size, bool tested) {
  if (index.kind == Term::Kind::kName) {
    static_cast<void>(context.scopes.lookup(index.head, kIndexHint));
  }
  const auto* literal = std::get_if<std::int64_t>(&index.value);
  if (!tested && literal != nullptr && *literal < 0) {
    fail(index.span, "an index does not count from the end",
         concat("write ", quoted(concat(print(size), " - ", std::to_string(*literal).substr(1)))));
  }
  return lower_as(context, index, Type::kInt, "an index");
}

}  // namespace

Element lower_element(Context& context, const Term& term, bool tested) {
  if (term.kind != Term::Kind::kName && term.kind != Term::Kind::kElement) {
    fail(term.span, concat(quoted(term.span.text), " is not an element of a tensor"),
         "'inside' and '?\?' test a read, as in 'x[i + 1] ?\? 0'");
  }
  Element element{.view = named_view(context, term)};
  const std::vector<Expr> shape = element.view.shape();
  check_rank(term, shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    element.indices.push_back(lower_index(context, term.operands[axis], shape[axis], tested));
  }
  return element;
}

View lower_view(Context& context, const Term& term) {
  if (term.kind != Term::Kind::kName && term.kind != Term::Kind::kElement)
    return computed_view(context, term);
  View view = named_view(context, term);
  if (term.kind == Term::Kind::kName) return view;
  check_rank(term, view.shape());
  auto index = term.operands.begin();
  for (std::size_t axis = 0; axis < view.fixed.size(); ++axis) {
    if (view.fixed[axis]) continue;
    if (index->kind != Term::Kind::kWholeAxis) {
      view.fixed[axis] = lower_index(context, *index, view.tensor->shape[axis], false);
    }
    ++index;
  }
  return view;
}

Expr read_element(Context& context, const Element& element, Span at) {
  Tensor& tensor = *element.view.tensor;
  Expr read = Expr::read(tensor.name, tensor.type, element.view.locate(element.indices));
  context.note_read(tensor, read, at);
  return known_element(tensor, read.operands()).value_or(read);
}

}  // namespace og::lang
