#include "jit/value/extraction.h"

#include "jit/value/simplify.h"

namespace og {

Value Extraction::operator()(const Value& value) {
  if (value->operands.empty() && !value->buffer) return value;
  if (value.is(Kind::kIndex) || value.is_static()) return value;
  if (const auto found = done_.find(value); found != done_.end()) return found->second;
  std::optional<Value> result = pick_(value);
  if (!result) {
    Values operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    result = rebuild(value, std::move(operands));
  }
  return done_.emplace(value, *result).first->second;
}

Extraction replacing(const std::unordered_map<Value, Value>& replacements) {
  return Extraction([&replacements](const Value& value) {
    const auto found = replacements.find(value);
    return found != replacements.end() ? std::optional(found->second) : std::nullopt;
  });
}

}  // namespace og
