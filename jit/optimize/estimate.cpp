#include "jit/optimize/estimate.h"

#include <algorithm>

#include "jit/optimize/simplify.h"
#include "jit/support/error.h"

namespace og {
namespace {

Value with_sizes(const Value& size, const std::function<std::int64_t(const Value&)>& of_parameter) {
  if (size.is(Kind::kConstant)) return size;
  return rewriter([&](const Value& node) {
    const bool open = node.is(Kind::kParameter) && node->type == Type::kInt;
    return open ? int_value(of_parameter(node)) : node;
  })(size);
}

}  // namespace

std::int64_t evaluate_size(const Value& size, std::span<const std::int64_t> open_sizes) {
  const auto number = int_constant(
      with_sizes(size, [&](const Value& parameter) { return open_sizes[parameter->number]; }));
  if (!number) throw InternalError("a size depends on more than the sizes");
  return *number;
}

double typical(const Value& value) {
  const auto high = static_cast<double>(value->bounds.high);
  if (value.is_static()) {
    const auto number = int_constant(with_sizes(
        value, [](const Value& parameter) { return std::get<std::int64_t>(parameter->constant); }));
    if (number) return static_cast<double>(*number);
  }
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
