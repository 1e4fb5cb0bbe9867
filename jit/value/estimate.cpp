#include "jit/value/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "jit/ir/primitives.h"
#include "jit/support/error.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

using Int = std::int64_t;

/// Every plan evaluates some sizes, so this builds no Value.
template <class Lookup>
class SizeEvaluator {
 public:
  explicit SizeEvaluator(const Lookup& of_parameter) : of_parameter_(of_parameter) {}

  std::optional<Scalar> operator()(const Value& value) {
    if (value.is(Kind::kConstant)) return value->constant;
    if (!value.is_static() && !arithmetic_) return std::nullopt;
    if (value.is(Kind::kParameter)) return of_parameter_(value);
    // These move a value between threads or from the host, and a size is the same everywhere.
    if (value.is(Kind::kIntrinsic)) return (*this)(value[0]);
    if (++steps_ <= kStepsWithoutMemory) return compute(value);
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const std::optional<Scalar> result = compute(value);
    return known_.emplace(value, result).first->second;
  }

 private:
  /// A usual size is done sooner than a table is made. A long one shares its parts.
  static constexpr int kStepsWithoutMemory = 32;

  std::optional<Scalar> compute(const Value& value) {
    if (value.is(Kind::kLinear)) return sum(value);
    if (value.is(Kind::kRoundedSize)) return rounded(value);
    if (!value.is(Kind::kApply)) return std::nullopt;
    const DType arithmetic = arithmetic_.value_or(DType::kF64);
    std::optional<Scalar> result = (*this)(value[0]);
    if (!result) return result;
    if (value.is(Prim::kSelect)) return (*this)(value[std::get<bool>(*result) ? 1 : 2]);
    if (value->operands.size() == 1) return evaluate(value->prim, {&*result, 1}, arithmetic);
    for (std::size_t i = 1; i < value->operands.size(); ++i) {
      const std::optional<Scalar> next = (*this)(value[i]);
      if (!next) return next;
      result = evaluate(value->prim, std::array{*result, *next}, arithmetic);
    }
    return result;
  }

  std::optional<Scalar> rounded(const Value& size) {
    const auto outside = std::exchange(arithmetic_, size->arithmetic);
    const std::optional<Scalar> real = (*this)(size[0]);
    arithmetic_ = outside;
    return real ? std::optional(evaluate(Prim::kToInt, {&*real, 1}, DType::kF64)) : real;
  }

  std::optional<Scalar> sum(const Value& linear) {
    auto total = static_cast<std::uint64_t>(linear->offset);
    for (std::size_t i = 0; i < linear->operands.size(); ++i) {
      const std::optional<Scalar> term = (*this)(linear[i]);
      if (!term) return term;
      total += static_cast<std::uint64_t>(std::get<Int>(*term)) *
               static_cast<std::uint64_t>(linear->coefficients[i]);
    }
    return static_cast<Int>(total);
  }

  const Lookup& of_parameter_;
  std::optional<DType> arithmetic_;  // Inside a kRoundedSize.
  int steps_ = 0;
  std::unordered_map<Value, std::optional<Scalar>> known_;
};

template <class Lookup>
std::optional<Scalar> scalar_for(const Value& value, const Lookup& of_parameter) {
  return SizeEvaluator(of_parameter)(value);
}

/// A count that is worked out from two entries of one table, as `start[s + 1] - start[s]` is. If it
/// is clamped to the length of an axis, the table is taken to cut that axis evenly.
class EvenSpacing {
 public:
  std::optional<double> of(const Value& count) {
    if (!count.depends_on_data() || ++steps_ > kMostSteps) return {};
    if (count.is(Kind::kLinear)) return of_difference(count);
    if (const auto inner = count.is(Prim::kSelect) ? std::nullopt : unclamped(count))
      return of(*inner);
    if (count.is(Prim::kMin) || count.is(Prim::kSelect)) {
      const std::optional<double> last = of(count->operands.back());
      return last ? last : of(count[count->operands.size() - 2]);
    }
    if (!(count.is(Prim::kFloorDiv) || count.is(Prim::kMod)) || !count[1].is_static()) return {};
    const std::optional<double> whole = of(count[0]);
    if (!whole) return {};
    return count.is(Prim::kMod) ? std::min(*whole, typical(count[1]) / 2)
                                : *whole / typical(count[1]);
  }

 private:
  static constexpr int kMostSteps = 64;

  /// Takes off one clamp or guard, and notes its limit.
  std::optional<Value> unclamped(const Value& value) {
    if (value.is(Kind::kAfter)) return value[0];
    if (value.is(Prim::kSelect)) return value[value[1].depends_on_data() ? 1 : 2];
    if (!value.is(Prim::kMin) && !value.is(Prim::kMax)) return {};
    const std::size_t fixed = value[0].is_static() ? 0 : 1;
    if (!value[fixed].is_static()) return {};
    if (value.is(Prim::kMin)) axis_ = std::max(axis_, typical(value[fixed]));
    return value[1 - fixed];
  }

  BufferRef table_of(const Value& entry) {
    if (const std::optional<Value> inner = unclamped(entry)) return table_of(*inner);
    if (entry.is(Kind::kLinear) && entry->operands.size() == 1) return table_of(entry[0]);
    return entry->buffer;
  }

  std::optional<double> of_difference(const Value& linear) {
    if (linear->operands.size() != 2 || linear->coefficients[0] * linear->coefficients[1] != -1)
      return {};
    // From a position to one end of its segment.
    for (std::size_t side = 0; side < 2; ++side) {
      const BufferRef ends = linear[side].is(Kind::kIndex) ? table_of(linear[1 - side]) : nullptr;
      if (ends && !ends->shape.empty() && axis_ == typical(extent_of(linear[side])))
        return axis_ / std::max(1.0, typical(ends->shape.back()) - 1) / 2;
    }
    const BufferRef table = table_of(linear[0]);
    if (!table || table != table_of(linear[1]) || table->shape.empty() || axis_ == 0) return {};
    return axis_ / std::max(1.0, typical(table->shape.back()) - 1);
  }

  double axis_ = 0;
  int steps_ = 0;
};

/// An int that other loops decide, when each is half done. So a triangle is half a square.
std::optional<double> at_the_middle(const Value& value) {
  Substitution::Bindings middles;
  for (const Value& loop : value.variables())
    middles.emplace_back(loop, int_value(static_cast<std::int64_t>(typical(extent_of(loop))) / 2));
  const Value there = Substitution(middles)(value);
  if (middles.empty() || !there.is_static() || there->type != Type::kInt) return std::nullopt;
  return typical(there);
}

}  // namespace

std::int64_t evaluate_size(const Value& size, std::span<const std::int64_t> open_sizes) {
  const std::optional<Scalar> number =
      scalar_for(size, [&](const Value& parameter) { return open_sizes[parameter->parameter]; });
  if (!number) throw InternalError("a size depends on more than the sizes");
  return std::get<Int>(*number);
}

double typical(const Value& value) {
  const std::optional<Scalar> number =
      scalar_for(value, [](const Value& parameter) { return parameter->typical; });
  if (number && value->type == Type::kInt) return static_cast<double>(std::get<Int>(*number));
  // What matters of a loop that runs whole or not at all is its length when it does.
  if (value.is(Prim::kSelect) && value[1].is_static() && is_zero(value[2]))
    return std::max(1.0, typical(value[1]));
  const auto high = static_cast<double>(value->bounds.high);
  if (const std::optional<double> spacing = EvenSpacing().of(value))
    return std::max(1.0, std::min(high, std::round(*spacing)));
  // Any other loop that data bounds is usually far shorter than it could be.
  constexpr double kDataBounded = 3;
  if (value.depends_on_data()) return std::max(1.0, std::min(high, kDataBounded));
  return std::max(1.0, at_the_middle(value).value_or(high / 2));
}

double typical_count(const Values& variables) {
  double count = 1;
  for (const Value& variable : variables) count *= typical(extent_of(variable));
  return count;
}

}  // namespace og
