#include <algorithm>
#include <stdexcept>

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"
#include "jit/call/layout.h"
#include "jit/call/open_axes.h"
#include "jit/ir/limits.h"
#include "jit/runtime/device/executable.h"
#include "jit/runtime/overlap.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

using namespace og;
using namespace og::capi;

namespace {

static_assert(static_cast<og_dtype>(DType::kBool) == OG_BOOL &&
              static_cast<og_dtype>(DType::kF64) == OG_F64);

static_assert(kAnyLength == OG_ANY_LENGTH);

bool is_known(og_dtype dtype) { return OG_BOOL <= dtype && dtype <= OG_F64; }

}  // namespace

Layout og::capi::layout_of(og_dtype dtype, size_t rank, const int64_t* shape,
                           const int64_t* strides) {
  if (!is_known(dtype)) throw ArgumentError(concat("there is no og_dtype ", dtype));
  const auto extents = required(shape, rank, "shape");
  const auto is_wrong = [&](int64_t extent) {
    return extent < 0 && (extent != kAnyLength || strides != nullptr);
  };
  if (std::ranges::any_of(extents, is_wrong)) {
    throw ArgumentError(concat("the shape ", show_shape(extents), " has a negative size"));
  }
  Layout layout{.dtype = static_cast<DType>(dtype), .shape = {extents.begin(), extents.end()}};
  if (strides != nullptr) {
    layout.strides.assign(strides, strides + rank);
    return layout;
  }
  try {
    return row_major(layout.dtype, layout.shape);
  } catch (const std::overflow_error&) {
    throw ArgumentError(concat("the shape ", show_shape(extents), " has too many elements"));
  }
}

const char* og_dtype_name(og_dtype dtype) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a whole literal.
  return is_known(dtype) ? name_of(static_cast<DType>(dtype)).data() : nullptr;
}

size_t og_dtype_size(og_dtype dtype) {
  return is_known(dtype) ? size_in_bytes(static_cast<DType>(dtype)) : 0;
}

og_status og_tensor_create(og_dtype dtype, size_t rank, const int64_t* shape,
                           const int64_t* strides, og_tensor** tensor) {
  return give(tensor, "tensor",
              [&] { return new og_tensor{layout_of(dtype, rank, shape, strides)}; });
}

void og_tensor_release(og_tensor* tensor) { delete tensor; }

og_dtype og_tensor_dtype(const og_tensor* tensor) {
  return tensor != nullptr ? static_cast<og_dtype>(tensor->layout.dtype) : 0;
}

size_t og_tensor_rank(const og_tensor* tensor) {
  return tensor != nullptr ? tensor->layout.shape.size() : 0;
}

const int64_t* og_tensor_shape(const og_tensor* tensor) {
  return tensor != nullptr ? tensor->layout.shape.data() : nullptr;
}

const int64_t* og_tensor_strides(const og_tensor* tensor) {
  return tensor != nullptr ? tensor->layout.strides.data() : nullptr;
}

int32_t og_tensors_overlap(const og_tensor* a, const void* a_address, const og_tensor* b,
                           const void* b_address) {
  bool overlap = false;
  guarded([&] {
    const auto has_bytes = [](const og_tensor* tensor) {
      return tensor != nullptr && tensor->layout.shape.size() <= kMaxRank &&
             !has_open_axes(tensor->layout) && element_count(tensor->layout.shape) > 0;
    };
    overlap = has_bytes(a) && has_bytes(b) &&
              TensorBytes(a->layout).overlaps(address_of(a_address), TensorBytes(b->layout),
                                              address_of(b_address));
  });
  return overlap ? 1 : 0;
}
