#include "tests/cpp/support/compare.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "jit/call/layout.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og::test {
namespace {

using Int = std::int64_t;

Shape indices_of(Int element, const Shape& shape) {
  Shape indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    indices[axis] = element % shape[axis];
    element /= shape[axis];
  }
  return indices;
}

bool agree(const Scalar& actual, const Scalar& expected, double slack) {
  if (type_of(actual) != Type::kReal || type_of(expected) != Type::kReal) return actual == expected;
  const double a = std::get<double>(actual);
  const double b = std::get<double>(expected);
  return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= slack;
}

}  // namespace

std::string show(const Scalar& value) {
  return match(
      value,
      [](double number) {
        std::array<char, 32> text{};
        return std::string(text.data(),
                           std::to_chars(text.data(), text.data() + text.size(), number).ptr);
      },
      [](auto number) { return std::to_string(static_cast<Int>(number)); });
}

double tolerance_of(DType dtype) {
  switch (dtype) {
    case DType::kF16: return 1e-3;
    case DType::kBF16: return 8e-3;
    case DType::kF32: return 1e-5;
    default: return 1e-12;
  }
}

std::string difference(const Tensor& actual, const Tensor& expected,
                       std::optional<double> tolerance) {
  if (actual.shape() != expected.shape()) {
    return concat("the shape is ", show_shape(actual.shape()), ", not ",
                  show_shape(expected.shape()));
  }
  double scale = 1;
  for (const double value : expected.values()) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  const double slack = scale * tolerance.value_or(tolerance_of(actual.dtype()));
  std::vector<Int> wrong;
  for (Int element = 0; element < actual.size(); ++element) {
    if (!agree(actual.get(element), expected.get(element), slack)) wrong.push_back(element);
  }
  if (wrong.empty()) return "";
  const auto describe = [&](Int element) {
    return concat(show_shape(indices_of(element, actual.shape())), " is ",
                  show(actual.get(element)), ", not ", show(expected.get(element)));
  };
  const auto first_few = std::span(wrong).first(std::min<std::size_t>(wrong.size(), 4));
  return concat(wrong.size(), " of ", actual.size(),
                " elements differ: ", join(first_few, "; ", describe));
}

std::string difference(const Tensor& actual, const std::vector<double>& expected,
                       std::optional<double> tolerance) {
  if (actual.size() != std::ssize(expected)) {
    return concat("there are ", actual.size(), " elements, not ", expected.size());
  }
  const DType exact = type_of(actual.dtype()) == Type::kReal ? DType::kF64 : actual.dtype();
  return difference(actual, tensor(actual.shape(), expected, exact), tolerance);
}

std::string differences(const Tensors& actual, const Tensors& expected,
                        std::optional<double> tolerance) {
  if (actual.size() != expected.size()) {
    return concat("there are ", actual.size(), " tensors, not ", expected.size());
  }
  for (std::size_t which = 0; which < actual.size(); ++which) {
    const std::string wrong = difference(actual[which], expected[which], tolerance);
    if (!wrong.empty()) return concat("tensor ", which, ": ", wrong);
  }
  return "";
}

}  // namespace og::test
