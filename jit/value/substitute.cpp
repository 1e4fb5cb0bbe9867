#include "jit/value/substitute.h"

#include <algorithm>

#include "jit/value/fold.h"
#include "jit/value/simplify.h"

namespace og {

Value Substitution::operator()(const Value& value) {
  if (enclosing_ != nullptr && !value.depends_on(bindings_.back().first)) {
    return (*enclosing_)(value);
  }
  if (!affects(value)) return value;
  if (!done_) done_ = Memo::of(digest());
  if (const auto found = done_->find(value); found != done_->end()) return found->second;
  const Value replaced = replace(value);
  return done_->emplace(value, replaced).first->second;
}

Values Substitution::operator()(const Values& values) {
  Values replaced;
  replaced.reserve(values.size());
  for (const Value& value : values) replaced.push_back((*this)(value));
  return replaced;
}

bool Substitution::affects(const Value& value) const {
  return std::any_of(bindings_.begin(), bindings_.end(), [&](const auto& binding) {
    return binding.first != binding.second && value.depends_on(binding.first);
  });
}

Digest Substitution::digest() const {
  Digest all = valid_.digest();
  for (const auto& [variable, replacement] : bindings_) {
    // With the label, each loop keeps its own name.
    all.add(variable.digest()).add(replacement.digest()).add(replacement->label);
  }
  return all;
}

Value Substitution::replace(const Value& value) {
  if (value.is(Kind::kIndex)) {
    for (const auto& [variable, replacement] : bindings_) {
      if (variable == value) return replacement;
    }
    return rebuild(value, {replace_extent(value)});
  }
  if (value.is(Kind::kFold)) return replace_in_fold(value);
  Values operands = (*this)(value->operands);
  if (value.is(Kind::kCheck)) operands[0] = (!valid_) | operands[0];
  return rebuild(value, std::move(operands));
}

Value Substitution::replace_extent(const Value& variable) {
  const Value extent = (*this)(extent_of(variable));
  return extent == extent_of(variable) ? extent : only_if(valid_, extent);
}

Value Substitution::replace_in_fold(const Value& folded) {
  const Value& variable = folded[0];
  const Value extent = replace_extent(variable);
  Value renamed = loop_variable(variable->loop, extent, variable->label);
  if (variable->loop >= 0) {
    Values taken = valid_.variables();
    for (const Value& outer : (*this)(folded.variables())) {
      for (const Value& free : outer.variables()) taken.push_back(free);
    }
    renamed = first_free_variable(extent, taken, variable->label);
  }

  Substitution inside(bindings_, valid_);
  std::erase_if(inside.bindings_, [&](const auto& binding) { return binding.first == variable; });
  inside.bindings_.emplace_back(variable, renamed);
  inside.enclosing_ = this;
  return rebuild(folded, inside(folded->operands));
}

}  // namespace og
