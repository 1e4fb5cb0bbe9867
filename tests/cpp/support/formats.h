// One example in several formats.
#pragma once

#include "tests/cpp/support/tensor.h"

namespace og::test {

/// Converts the real tensors, and leaves the others.
inline Tensors in_format(Tensors tensors, DType dtype) {
  for (Tensor& tensor : tensors) {
    if (type_of(tensor.dtype()) == Type::kReal) tensor = tensor.as(dtype);
  }
  return tensors;
}

}  // namespace og::test
