#include "jit/value/simplify.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "jit/ir/primitives.h"
#include "jit/value/fold.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/real_range.h"

namespace og {
namespace {

Type type_of_result(Prim prim, const Values& operands) {
  std::vector<Type> types;
  for (int i = 0; i < primitive(prim).arity; ++i) types.push_back(operands[i]->type);
  return result_type(prim, types);
}

/// The same products, in the same order, as the interpreter.
Value power(Value base, std::int64_t exponent) {
  Value result = constant(1.0);
  for (std::int64_t rest = std::abs(exponent); rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result * base;
    base = base * base;
  }
  return exponent < 0 ? simplified(Prim::kDiv, {constant(1.0), result}) : result;
}

/// That of a modest power of two.
std::optional<Value> exact_reciprocal(const Value& divisor) {
  if (!divisor.is(Kind::kConstant)) return std::nullopt;
  const double number = std::get<double>(divisor->constant);
  int exponent = 0;
  if (std::abs(std::frexp(number, &exponent)) != 0.5 || std::abs(exponent) > 64)
    return std::nullopt;
  return constant(1 / number);
}

Value multiply_reals(const Value& a, const Value& b) {
  if (is_constant(a, 1.0)) return b;
  if (is_constant(b, 1.0)) return a;
  if (is_constant(a, -1.0)) return -b;
  if (is_constant(b, -1.0)) return -a;
  if (a.is(Prim::kNeg)) return -(a[0] * b);
  if (b.is(Prim::kNeg)) return -(a * b[0]);
  return as_written(Prim::kMul, {std::min(a, b), std::max(a, b)});
}

Value apply_to_reals(Prim prim, const Values& operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  switch (prim) {
    case Prim::kStopGradient: return a;
    case Prim::kMul: return multiply_reals(a, b);
    case Prim::kAdd:
      if (is_constant(a, 0.0)) return b;
      if (is_constant(b, 0.0)) return a;
      if (b.is(Prim::kNeg)) return a - b[0];
      if (a.is(Prim::kNeg)) return b - a[0];
      return as_written(prim, {std::min(a, b), std::max(a, b)});
    case Prim::kSub:
      if (is_zero(b)) return a;
      if (b.is(Prim::kNeg)) return a + b[0];
      break;
    case Prim::kNeg:
      if (a.is(Prim::kNeg)) return a[0];
      break;
    case Prim::kDiv:
      if (const auto inverse = exact_reciprocal(b)) return a * *inverse;
      break;
    case Prim::kMod:
      if (is_constant(b, 1.0)) return a - simplified(Prim::kFloor, {a});
      break;
    case Prim::kPowInt:
      if (const auto n = int_constant(b); n && *n >= -64 && *n <= 64) return power(a, *n);
      break;
    default: break;
  }
  return as_written(prim, operands);
}

Value apply_to_ints(Prim prim, const Values& operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  switch (prim) {
    case Prim::kAdd: return Linear(a).add(b, 1).value();
    case Prim::kSub: return Linear(a).add(b, -1).value();
    case Prim::kNeg: return Linear().add(a, -1).value();
    case Prim::kMul: return multiply_ints(a, b);
    case Prim::kFloorDiv: return floor_divide(a, b);
    case Prim::kMod: return modulo(a, b);
    case Prim::kMin:
    case Prim::kMax:
      if (is_true(compare(Prim::kLessEqual, a, b))) return prim == Prim::kMin ? a : b;
      if (is_true(compare(Prim::kLessEqual, b, a))) return prim == Prim::kMin ? b : a;
      return as_written(prim, {std::min(a, b), std::max(a, b)});
    case Prim::kAbs: return a->bounds.low >= 0 ? a : as_written(prim, operands);
    default: return as_written(prim, operands);
  }
}

/// Their sum and their maximum are the same, and there is nothing else.
Value larger_key(const Value& a, const Value& b) {
  if (is_zero(a) || a == b) return b;
  return is_zero(b) ? a : as_written(Prim::kMax, {std::min(a, b), std::max(a, b)});
}

Value read(Kind kind, const BufferRef& buffer, Values operands) {
  const bool is_a_count = buffer->holds == Buffer::Holds::kCounts;
  return Value({.kind = kind,
                .type = type_of(buffer->dtype),
                .operands = std::move(operands),
                .buffer = buffer,
                .bounds = is_a_count ? Interval{0, kNarrowIntLimit} : bounds_of(buffer->dtype),
                .label = buffer->name});
}

Value rebuild_unlabelled(const Value& value, Values operands) {
  switch (value->kind) {
    case Kind::kIndex: return loop_variable(value->loop, operands[0], value->label);
    case Kind::kLinear: {
      Linear sum(int_value(value->offset));
      for (std::size_t i = 0; i < operands.size(); ++i)
        sum.add(operands[i], value->coefficients[i]);
      return sum.value();
    }
    case Kind::kApply:
      if (value.is(Prim::kMul) && value->type == Type::kInt) return product_of(operands);
      return simplified(value->prim, operands);
    case Kind::kElement: return element(value->buffer, std::move(operands));
    case Kind::kLoad: return load(value->buffer, operands[0], operands[1]);
    case Kind::kFold:
      return fold(value->combine, operands[0], partial_of(value->combine, operands)).result();
    case Kind::kCheck: return check(value->site, operands[0], operands[1], operands[2]);
    case Kind::kAfter: return after(operands[0], operands[1]);
    case Kind::kFma: return multiply_add(operands[0], operands[1], operands[2]);
    default: {
      Value::Node node = value.node();
      node.operands = std::move(operands);
      return Value(std::move(node));
    }
  }
}

std::optional<Value> fold_constants(Prim prim, const Values& operands, DType arithmetic) {
  std::vector<Scalar> scalars;
  for (const Value& operand : operands) {
    if (!operand.is(Kind::kConstant)) return std::nullopt;
    scalars.push_back(operand->constant);
  }
  return constant(evaluate(prim, scalars, arithmetic));
}

std::optional<Value> rounded_size(const Value& real, DType arithmetic) {
  const RealRange range = range_of(real, arithmetic);
  if (!range.is_static || !range.is_within(kIntLimit)) return std::nullopt;
  const Interval bounds{static_cast<std::int64_t>(range.low),
                        static_cast<std::int64_t>(range.high)};
  if (bounds.low == bounds.high) return int_value(bounds.low);
  if (!range.is_reproducible) return std::nullopt;
  return Value({.kind = Kind::kRoundedSize,
                .type = Type::kInt,
                .operands = {real},
                .arithmetic = arithmetic,
                .bounds = bounds});
}

}  // namespace

Value as_written(Prim prim, Values operands) {
  // Values do not know the arithmetic's format, so reals fold only where it makes no difference.
  const auto folded = fold_constants(prim, operands, DType::kF64);
  if (folded && folded == fold_constants(prim, operands, DType::kF32)) return *folded;
  const Type type = type_of_result(prim, operands);
  const Interval bounds = type == Type::kInt ? bounds_of(prim, operands) : Interval{};
  // A load has only its address to keep it inside a loop that runs once or not at all.
  const auto may_not_run = [](const Value& operand) {
    return operand.is(Kind::kIndex) && extent_of(operand)->bounds.low < 1;
  };
  if (bounds.low == bounds.high &&
      !(prim == Prim::kMul && std::ranges::any_of(operands, may_not_run))) {
    return int_value(bounds.low);
  }
  return Value({.kind = Kind::kApply,
                .type = type,
                .operands = std::move(operands),
                .prim = prim,
                .bounds = bounds});
}

Value simplified(Prim prim, const Values& operands) {
  if (primitive(prim).signature == Signature::kComparison) {
    return compare(prim, operands[0], operands[1]);
  }
  switch (prim) {
    case Prim::kNot: return !operands[0];
    case Prim::kAnd: return all_of(operands);
    case Prim::kOr: return operands[0] | operands[1];
    case Prim::kSelect: return select(operands[0], operands[1], operands[2]);
    default:
      if (is_key(operands[0]->type)) return larger_key(operands[0], operands[1]);
      return operands[0]->type == Type::kInt ? apply_to_ints(prim, operands)
                                             : apply_to_reals(prim, operands);
  }
}

Value simplified(Prim prim, const Values& operands, DType arithmetic) {
  std::optional<Value> known = fold_constants(prim, operands, arithmetic);
  if (!known && prim == Prim::kToInt && operands[0]->type == Type::kReal) {
    known = rounded_size(operands[0], arithmetic);
  }
  return known ? *known : simplified(prim, operands);
}

Value ceil_divide(const Value& a, std::int64_t divisor) {
  return floor_divide(a + int_value(divisor - 1), int_value(divisor));
}

Value product_of(const Values& ints) {
  Value product = int_value(1);
  for (const Value& factor : ints) product = product * factor;
  return product;
}

Value multiply_add(const Value& a, const Value& b, const Value& c) {
  if (is_zero(c) || is_constant(a, 1.0) || is_constant(b, 1.0)) return a * b + c;
  return Value({.kind = Kind::kFma, .type = Type::kReal, .operands = {a, b, c}});
}

Value element(const BufferRef& buffer, Values indices) {
  return read(Kind::kElement, buffer, std::move(indices));
}

Value load(const BufferRef& buffer, const Value& mask, const Value& address) {
  if (is_false(mask)) return zero_of(type_of(buffer->dtype));
  return read(Kind::kLoad, buffer, {mask, address});
}

Value check(int site, const Value& holds, const Value& index, const Value& size) {
  if (is_true(holds)) return holds;
  return Value(
      {.kind = Kind::kCheck, .type = Type::kBool, .operands = {holds, index, size}, .site = site});
}

Value after(const Value& value, const Value& check) {
  if (check.is(Kind::kConstant)) return value;
  return Value({.kind = Kind::kAfter,
                .type = value->type,
                .operands = {value, check},
                .bounds = value->bounds});
}

Value rebuild(const Value& value, Values operands) {
  if (operands == value->operands) return value;
  return rebuild_unlabelled(value, std::move(operands)).labelled(value->label);
}

std::function<Value(const Value&)> rewriter(std::function<Value(const Value&)> change) {
  struct Rewrite {
    std::function<Value(const Value&)> change;
    std::unordered_map<Value, Value> done;

    Value operator()(const Value& value) {
      if (const auto found = done.find(value); found != done.end()) return found->second;
      Values operands;
      for (const Value& operand : value->operands) operands.push_back((*this)(operand));
      const Value changed = change(rebuild(value, std::move(operands))).labelled(value->label);
      return done.emplace(value, changed).first->second;
    }
  };
  return Rewrite{std::move(change), {}};
}

}  // namespace og
