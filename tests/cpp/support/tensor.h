// Host tensors of any format, strides and alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "jit/call/call.h"

namespace og::test {

using Shape = std::vector<std::int64_t>;

/// A value: a copy has elements of its own. They are numbered in row-major order.
class Tensor {
 public:
  /// Element 0 lies `misalignment` elements past a multiple of 16 bytes. Every byte starts as
  /// kPoison, so that reading a gap between elements, or an element never written, shows.
  explicit Tensor(Layout layout, int misalignment = 0);

  static constexpr std::byte kPoison{0xff};  // A NaN in every real format.

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Shape& shape() const { return layout_.shape; }
  [[nodiscard]] DType dtype() const { return layout_.dtype; }
  [[nodiscard]] int misalignment() const { return misalignment_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] Scalar get(std::int64_t element) const;
  /// Converts to the format. With a stride of 0, the last write wins.
  void set(std::int64_t element, const Scalar& value);
  [[nodiscard]] double operator[](std::int64_t element) const;
  [[nodiscard]] std::vector<double> values() const;

  /// The same values in another format, row-major.
  [[nodiscard]] Tensor as(DType dtype) const;
  /// The same values elsewhere in memory.
  [[nodiscard]] Tensor with_strides(Shape strides, int misalignment = 0) const;

  /// The address of element 0.
  [[nodiscard]] const std::byte* data() const { return storage_.data() + origin_; }
  [[nodiscard]] std::byte* data() { return storage_.data() + origin_; }
  /// From the lowest byte of any element to the highest.
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {storage_.begin() + first_byte_, storage_.end()};
  }
  [[nodiscard]] std::span<std::byte> bytes() {
    return {storage_.begin() + first_byte_, storage_.end()};
  }

  /// From other memory with this layout. The gaps between elements stay as they are.
  void copy_elements_from(const std::byte* element_zero);

 private:
  [[nodiscard]] std::int64_t byte_offset(std::int64_t element) const;

  Layout layout_;
  int misalignment_;
  std::int64_t size_;
  std::int64_t origin_ = 0;
  std::int64_t first_byte_ = 0;
  std::vector<std::byte> storage_;
};

using Tensors = std::vector<Tensor>;

/// Row-major tensors.
Tensor tensor(Shape shape, const std::vector<double>& values, DType dtype = DType::kF64);
Tensor filled(Shape shape, double value, DType dtype = DType::kF64);
/// Uniform in [low, high), rounded down for an int or a bool. The same on every platform.
Tensor random_tensor(Shape shape, std::uint64_t seed, DType dtype = DType::kF64, double low = -1,
                     double high = 1);

}  // namespace og::test
