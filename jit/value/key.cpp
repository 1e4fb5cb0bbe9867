#include "jit/value/key.h"

#include "jit/value/logic.h"

namespace og {

Type key_type(Type type, DType arithmetic) {
  return type == Type::kReal && arithmetic == DType::kF32 ? Type::kKey32 : Type::kKey64;
}

Value key_of(const Value& term, Type key) {
  return Value({.kind = Kind::kKeyOf, .type = key, .operands = {term}});
}

Value term_of(const Value& key, Type type) {
  const Interval bounds =
      key->type == Type::kKey32 ? Interval{-kNarrowIntLimit, kNarrowIntLimit} : Interval{};
  return Value({.kind = Kind::kTermOf, .type = type, .operands = {key}, .bounds = bounds});
}

Value is_set(const Value& key) { return !equal(key, zero_of(key->type)); }

}  // namespace og
