#include "jit/optimize/estimate.h"

#include <algorithm>
#include <array>

#include "jit/ir/primitives.h"
#include "jit/support/error.h"

namespace og {
namespace {

using Int = std::int64_t;

/// Every plan evaluates some sizes, so this builds no Value.
template <class Lookup>
std::optional<Scalar> scalar_for(const Value& value, const Lookup& of_parameter) {
  if (value.is(Kind::kConstant)) return value->constant;
  if (!value.is_static()) return std::nullopt;
  if (value.is(Kind::kParameter)) return of_parameter(value);
  if (value.is(Kind::kArgument)) return scalar_for(value[0], of_parameter);
  if (value.is(Kind::kLinear)) {
    auto sum = static_cast<std::uint64_t>(value->number);
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      const std::optional<Scalar> term = scalar_for(value[i], of_parameter);
      if (!term) return term;
      sum += static_cast<std::uint64_t>(std::get<Int>(*term)) *
             static_cast<std::uint64_t>(value->coefficients[i]);
    }
    return static_cast<Int>(sum);
  }
  if (!value.is(Kind::kApply)) return std::nullopt;

  std::optional<Scalar> result = scalar_for(value[0], of_parameter);
  if (!result) return result;
  if (value.is(Prim::kSelect))
    return scalar_for(value[std::get<bool>(*result) ? 1 : 2], of_parameter);
  if (value->operands.size() == 1) return evaluate(value->prim, {&*result, 1}, DType::kF64);
  for (std::size_t i = 1; i < value->operands.size(); ++i) {
    const std::optional<Scalar> next = scalar_for(value[i], of_parameter);
    if (!next) return next;
    result = evaluate(value->prim, std::array{*result, *next}, DType::kF64);
  }
  return result;
}

}  // namespace

std::int64_t evaluate_size(const Value& size, std::span<const std::int64_t> open_sizes) {
  const std::optional<Scalar> number =
      scalar_for(size, [&](const Value& parameter) { return open_sizes[parameter->number]; });
  if (!number) throw InternalError("a size depends on more than the sizes");
  return std::get<Int>(*number);
}

double typical(const Value& value) {
  const std::optional<Scalar> number =
      scalar_for(value, [](const Value& parameter) { return parameter->constant; });
  if (number && value->type == Type::kInt) return static_cast<double>(std::get<Int>(*number));
  const auto high = static_cast<double>(value->bounds.high);
  // A loop that data bounds is usually far shorter than it could be. A triangle is half a square.
  constexpr double kDataBounded = 3;
  return std::max(1.0, value.depends_on_data() ? std::min(high, kDataBounded) : high / 2);
}

double typical_count(const Values& variables) {
  double count = 1;
  for (const Value& variable : variables) count *= typical(extent_of(variable));
  return count;
}

}  // namespace og
