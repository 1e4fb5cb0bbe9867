#include "jit/lang/context.h"

#include <algorithm>
#include <utility>

#include "jit/ir/limits.h"

namespace og::lang {

Expr Builder::parameter(std::string_view name, Type type) {
  reserve(name);
  Expr variable = Expr::variable(std::string(name), type);
  from_signature_.emplace(name, variable);
  return variable;
}

Expr Builder::let(std::string_view name, const Expr& value) {
  const std::string unique = fresh(name);
  emit(Let{unique, value});
  if (const auto known = from_signature(value)) from_signature_.emplace(unique, *known);
  return definitions_.emplace(Expr::variable(unique, value.type()), definition_of(value))
      .first->first;
}

Expr Builder::definition_of(const Expr& value) const {
  const auto found = definitions_.find(value);
  return found != definitions_.end() ? found->second : value;
}

Block Builder::capture(const std::function<void()>& build) {
  Block outer = std::exchange(block_, {});
  build();
  return std::exchange(block_, std::move(outer));
}

Computation Builder::compute(const std::function<Expr()>& build) {
  Expr result = boolean(false);
  Block body = capture([&] { result = build(); });
  return {std::move(body), result};
}

void Builder::splice(Block block) {
  for (Stmt& stmt : block) block_.push_back(std::move(stmt));
}

void Builder::emit_loops(const std::vector<Range>& ranges, Block body) {
  std::for_each(ranges.rbegin(), ranges.rend(), [&](const Range& range) {
    body = capture([&] { emit(For{range, std::move(body)}); });
  });
  splice(std::move(body));
}

std::optional<Expr> Builder::from_signature(const Expr& value) {
  bool known = true;
  Expr expanded = transform(value, [&](const Expr& node) {
    if (node.kind() == Expr::Kind::kRead) known = false;
    if (node.kind() != Expr::Kind::kVariable) return node;
    const auto found = from_signature_.find(node.name());
    if (found != from_signature_.end()) return found->second;
    known = false;
    return node;
  });
  if (!known || height(expanded) > kMaxInlinedDepth) return std::nullopt;
  return expanded;
}

int Builder::height(const Expr& value) {
  if (const auto found = heights_.find(value); found != heights_.end()) return found->second;
  int tallest = 0;
  for (const Expr& operand : value.operands()) tallest = std::max(tallest, height(operand));
  return heights_[value] = tallest + 1;
}

Nesting Context::enter(Span at) {
  if (++size > kMaxInlinedSize) {
    fail(at,
         concat("the source has more than ", kMaxInlinedSize, " parts once its fns are inlined"),
         "each call is a copy of its fn: name a result with 'let' and reuse it, or use a loop");
  }
  return {depth, kMaxInlinedDepth, at};
}

void Context::note_read(Tensor& tensor, const Expr& read, Span at) {
  if (!has_state && !tensor.optional) {
    scopes.note_read(tensor, at);
  } else if (module != prelude) {
    reads[read].push_back(at);
  }
}

const Module* Context::move_to(const Module* next) {
  scopes.constants = &constants[next];
  return std::exchange(module, next);
}

void Context::note_write(Tensor& tensor, Span at) const {
  if (!has_state) scopes.note_write(tensor, at);
}

}  // namespace og::lang
