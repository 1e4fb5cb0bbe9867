#include "tests/cpp/support/tensor.h"

#include <algorithm>
#include <cmath>

#include "jit/call/layout.h"
#include "jit/emit/steps.h"
#include "jit/reference/element.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "tests/cpp/support/dice.h"

namespace og::test {
namespace {

using Int = std::int64_t;

static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= kBufferAlignment);

template <class To>
To converted(const Scalar& value) {
  return match(value, [](auto number) { return static_cast<To>(number); });
}

Tensor copied(const Tensor& from, Tensor to) {
  for (Int element = 0; element < from.size(); ++element) to.set(element, from.get(element));
  return to;
}

}  // namespace

Tensor::Tensor(Layout layout, int misalignment)
    : layout_(std::move(layout)), misalignment_(misalignment), size_(element_count(shape())) {
  const Int width = size_in_bytes(dtype());
  const Footprint touched = footprint(layout_);
  const Int lines_before = (kBufferAlignment - 1 - touched.begin * width) / kBufferAlignment;
  origin_ = lines_before * kBufferAlignment + misalignment * width;
  first_byte_ = origin_ + touched.begin * width;
  storage_.assign(static_cast<std::size_t>(origin_ + touched.end * width), kPoison);
}

Int Tensor::byte_offset(Int element) const {
  ensure(0 <= element && element < size(), "a test names an element that exists");
  Int offset = 0;
  for (std::size_t axis = shape().size(); axis-- > 0;) {
    offset += element % shape()[axis] * layout_.strides[axis];
    element /= shape()[axis];
  }
  return offset * size_in_bytes(dtype());
}

Scalar Tensor::get(Int element) const {
  return load_element(dtype(), data() + byte_offset(element));
}

void Tensor::set(Int element, const Scalar& value) {
  Scalar typed = converted<double>(value);
  if (type_of(dtype()) == Type::kInt) typed = converted<Int>(value);
  if (type_of(dtype()) == Type::kBool) typed = converted<bool>(value);
  store_element(dtype(), data() + byte_offset(element), typed);
}

double Tensor::operator[](Int element) const { return converted<double>(get(element)); }

std::vector<double> Tensor::values() const {
  std::vector<double> all;
  all.reserve(static_cast<std::size_t>(size()));
  for (Int element = 0; element < size(); ++element) all.push_back((*this)[element]);
  return all;
}

Tensor Tensor::as(DType dtype) const { return copied(*this, Tensor(row_major(dtype, shape()))); }

Tensor Tensor::with_strides(Shape strides, int misalignment) const {
  return copied(*this, Tensor({dtype(), shape(), std::move(strides)}, misalignment));
}

void Tensor::copy_elements_from(const std::byte* element_zero) {
  const Int width = size_in_bytes(dtype());
  if (std::ssize(bytes()) == size() * width && !may_overlap_itself(layout_)) {
    std::ranges::copy_n(element_zero + (first_byte_ - origin_), size() * width, bytes().begin());
    return;
  }
  for (Int element = 0; element < size(); ++element) {
    const Int offset = byte_offset(element);
    std::ranges::copy_n(element_zero + offset, width, data() + offset);
  }
}

Tensor tensor(Shape shape, const std::vector<double>& values, DType dtype) {
  Tensor result(row_major(dtype, std::move(shape)));
  ensure(result.size() == std::ssize(values), "a test gives a value for each element");
  Int element = 0;
  for (const double value : values) result.set(element++, value);
  return result;
}

Tensor filled(Shape shape, double value, DType dtype) {
  Tensor result(row_major(dtype, std::move(shape)));
  for (Int element = 0; element < result.size(); ++element) result.set(element, value);
  return result;
}

Tensor random_tensor(Shape shape, std::uint64_t seed, DType dtype, double low, double high) {
  Dice dice(seed);
  Tensor result(row_major(dtype, std::move(shape)));
  for (Int element = 0; element < result.size(); ++element) {
    const double value = low + (high - low) * dice.fraction();
    result.set(element, type_of(dtype) == Type::kReal ? value : std::floor(value));
  }
  return result;
}

}  // namespace og::test
