// Building Values in their simplest form. Every rule here is exact, but for the sign of a zero
// sum, so it may be used on arithmetic that feeds a jump.
#pragma once

#include "jit/value/logic.h"
#include "jit/value/value.h"

namespace og {

Value simplified(Prim prim, const Values& operands);
/// Does nothing but find the bounds and fold what is constant.
Value as_written(Prim prim, Values operands);
/// As `simplified`, and works out what constants and sizes give in this arithmetic.
Value simplified(Prim prim, const Values& operands, DType arithmetic);

inline Value operator+(const Value& a, const Value& b) { return simplified(Prim::kAdd, {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return simplified(Prim::kSub, {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return simplified(Prim::kMul, {a, b}); }
inline Value operator-(const Value& a) { return simplified(Prim::kNeg, {a}); }
inline Value minimum(const Value& a, const Value& b) { return simplified(Prim::kMin, {a, b}); }
inline Value maximum(const Value& a, const Value& b) { return simplified(Prim::kMax, {a, b}); }
Value ceil_divide(const Value& a, std::int64_t divisor);
Value product_of(const Values& ints);
/// a * b + c of reals, rounded once.
Value multiply_add(const Value& a, const Value& b, const Value& c);

Value element(const BufferRef& buffer, Values indices);
Value load(const BufferRef& buffer, const Value& mask, const Value& address);
Value check(int site, const Value& holds, const Value& index, const Value& size);
Value after(const Value& value, const Value& check);

/// The same operation over other operands, simplified again.
Value rebuild(const Value& value, Values operands);

/// Rebuilds from the leaves up: `change` gets each distinct node over its changed operands, and
/// may not bring in variables. It remembers its results, so one rewrite can serve many roots.
std::function<Value(const Value&)> rewriter(std::function<Value(const Value&)> change);

}  // namespace og
