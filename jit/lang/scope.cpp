#include "jit/lang/scope.h"

#include <utility>

#include "jit/ir/limits.h"
#include "jit/ir/names.h"
#include "jit/lang/hints.h"

namespace og::lang {

std::vector<Expr> View::shape() const {
  std::vector<Expr> kept;
  for (std::size_t axis = 0; axis < fixed.size(); ++axis) {
    if (!fixed[axis]) kept.push_back(tensor->shape[axis]);
  }
  return kept;
}

std::vector<Expr> View::locate(const std::vector<Expr>& indices) const {
  std::vector<Expr> all;
  all.reserve(fixed.size());
  auto next = indices.begin();
  for (const std::optional<Expr>& index : fixed) all.push_back(index ? *index : *next++);
  return all;
}

View whole_view(Tensor tensor) {
  std::vector<std::optional<Expr>> fixed(tensor.shape.size());
  return {std::make_shared<Tensor>(std::move(tensor)), std::move(fixed)};
}

std::string_view describe(Role role) {
  constexpr std::string_view kRoles[] = {
      "an input", "an output",      "an attribute", "a size", "a loop variable",
      "a let",    "an accumulator", "a parameter",  "a var",  "a constant"};
  return kRoles[static_cast<std::size_t>(role)];
}

void Scopes::close() {
  Scope inner = std::move(scopes_.back());
  scopes_.pop_back();
  if (inner.sealed) return;
  for (const auto& [name, binding] : inner.names) inner.ended[name] = binding.name.line;
  for (const auto& [name, line] : inner.ended) scopes_.back().ended[name] = line;
}

void Scopes::declare(Span name, Role role, Meaning meaning) {
  if (const Binding* earlier = find_local(name.text)) {
    fail(name,
         concat(quoted(name.text), " is already declared, as ", describe(earlier->role),
                " on line ", earlier->name.line),
         "choose another name: one that is in scope cannot be declared again");
  }
  scopes_.back().names.emplace(name.text, Binding{name, role, std::move(meaning)});
}

void Scopes::declare_tensor(Span name, Role role, Tensor tensor) {
  if (tensor.shape.size() > kMaxRank) {
    fail(name,
         concat(quoted(name.text), " has ", tensor.shape.size(), " axes, and may have at most ",
                kMaxRank),
         "join neighbouring axes into one");
  }
  tensor.scope = scopes_.size() - 1;
  declare(name, role, whole_view(std::move(tensor)));
}

void Scopes::declare_stop(Span scan) {
  scopes_.back().names.emplace(kStopped, Binding{scan, Role::kVar, boolean(false)});
}

Meaning Scopes::assign(std::string_view name, Meaning meaning) {
  auto scope = scopes_.rbegin();
  while (!scope->names.contains(name)) ++scope;
  return std::exchange(scope->names.at(name).meaning, std::move(meaning));
}

bool Scopes::is_outside_for(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); !scope->names.contains(name); ++scope) {
    if (scope->unordered) return true;
  }
  return false;
}

const Binding* Scopes::find(std::string_view name) const {
  if (const Binding* local = find_local(name)) return local;
  const auto constant = constants->find(name);
  return constant != constants->end() ? &constant->second : nullptr;
}

const Binding* Scopes::find_local(std::string_view name) const {
  for (std::size_t level = scopes_.size(); level-- > 0;) {
    const auto found = scopes_[level].names.find(name);
    if (found != scopes_[level].names.end()) return &found->second;
    if (scopes_[level].sealed) break;
  }
  return nullptr;
}

std::optional<std::string> Scopes::guess(std::string_view name) const {
  std::vector<std::string_view> visible;
  int ended = 0;  // A line, which counts from 1.
  for (const Scope& scope : scopes_) {
    if (scope.names.contains(name)) return "a fn sees only its parameters: pass it as one";
    if (scope.sealed) {
      visible.clear();
      ended = 0;
    }
    for (const auto& [known, binding] : scope.names) visible.push_back(known);
    if (scope.ended.contains(name)) ended = scope.ended.at(name);
  }
  if (ended != 0) {
    return concat("the ", quoted(name), " of line ", ended,
                  " ends with its block; to carry a value out, add it to an 'acc' declared before");
  }
  for (const auto& [known, binding] : *constants) visible.push_back(known);
  const auto foreign = habit(name);
  return foreign ? foreign : did_you_mean(name, visible);
}

Binding Scopes::lookup(Span name, std::string_view hint) const {
  if (const Binding* binding = find(name.text)) return *binding;
  fail(name, concat("unknown name ", quoted(name.text)),
       guess(name.text).value_or(std::string(hint)));
}

void fail_incomplete(std::string_view tensor, Span read, int write_line) {
  fail(read,
       concat(quoted(tensor), " is read before it is complete: line ", write_line, " writes it"),
       "read it after the whole statement or loop that last writes it, or name the value with "
       "'let'; to read the work of earlier iterations, write 'scan' in place of 'for'");
}

void Scopes::note_read(Tensor& tensor, Span at) const {
  if (tensor.last_write && tensor.last_writer == scopes_[tensor.scope].statement) {
    fail_incomplete(stem_of(tensor.name), at, tensor.last_write->line);
  }
  if (!tensor.first_read) tensor.first_read = at;
}

void Scopes::note_write(Tensor& tensor, Span at) const {
  if (tensor.first_read) fail_incomplete(stem_of(tensor.name), *tensor.first_read, at.line);
  tensor.last_write = at;
  tensor.last_writer = scopes_[tensor.scope].statement;
}

}  // namespace og::lang
