#include "jit/program/guards.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

using Int = std::int64_t;
using enum SizePlace::Kind;

template <class Test>
bool holds_for_each_tensor(const Sizes& sizes, const Call& call, const Test& test) {
  const auto holds = [&](const BufferRef& buffer, const Layout& layout) {
    return test(*buffer, layout);
  };
  return std::ranges::equal(sizes.inputs, call.inputs, holds) &&
         std::ranges::equal(sizes.outputs, call.outputs, holds);
}

std::optional<Int> parameter_for(const OpenSize& size, const SizePlace& place, const Call& call) {
  Int actual = 0;
  if (place.kind == kNamed) {
    actual = call.integers.at(size.name);
  } else if (place.kind == kLeading) {
    actual = call.leading[place.axis];
  } else {
    const Layout& layout = (place.kind == kInputStride ? call.inputs : call.outputs)[place.tensor];
    if (!stride_matters(layout, place.axis)) return size.smallest / size.divisor;
    actual = layout.strides[place.axis];
  }
  if (actual < size.smallest || actual > size.largest || actual % size.divisor != 0 ||
      (size.unless_multiple_of && actual % *size.unless_multiple_of == 0)) {
    return std::nullopt;
  }
  return actual / size.divisor;
}

}  // namespace

std::optional<Parameters> admit(const Sizes& sizes, const Call& call) {
  const auto same_kind = [](const Buffer& buffer, const Layout& layout) {
    return buffer.dtype == layout.dtype && buffer.shape.size() == layout.shape.size();
  };
  if (sizes.overwrites != call.overwrites || !holds_for_each_tensor(sizes, call, same_kind))
    return std::nullopt;

  Parameters parameters(sizes.open.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto parameter = parameter_for(sizes.open[i], sizes.places[i], call);
    if (!parameter) return std::nullopt;
    parameters[i] = *parameter;
  }
  const auto is = [&](const Value& assumed, Int actual) {
    return evaluate_size(assumed, parameters) == actual;
  };
  const auto same_integer = [&](const auto& assumed, const auto& actual) {
    return is(assumed.second, actual.second);
  };
  const auto same_layout = [&](const Buffer& buffer, const Layout& layout) {
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
      if (!is(buffer.shape[axis], layout.shape[axis]) ||
          (stride_matters(layout, axis) && !is(buffer.strides[axis], layout.strides[axis]))) {
        return false;
      }
    }
    return true;
  };
  if (!std::ranges::equal(sizes.integers, call.integers, same_integer) ||
      !holds_for_each_tensor(sizes, call, same_layout)) {
    return std::nullopt;
  }
  return parameters;
}

Call call_at(const Sizes& sizes, const Parameters& parameters) {
  const auto numbers = [&](const Values& values) {
    std::vector<Int> all;
    for (const Value& value : values) all.push_back(evaluate_size(value, parameters));
    return all;
  };
  const auto layouts = [&](const std::vector<BufferRef>& buffers) {
    std::vector<Layout> all;
    for (const BufferRef& buffer : buffers)
      all.push_back({buffer->dtype, numbers(buffer->shape), numbers(buffer->strides)});
    return all;
  };
  Call call{layouts(sizes.inputs), layouts(sizes.outputs), numbers(sizes.leading), {},
            sizes.arithmetic,      sizes.overwrites};
  for (const auto& [name, value] : sizes.integers)
    call.integers.emplace(name, evaluate_size(value, parameters));
  return call;
}

double bytes_of(const Buffer& buffer, const Parameters& parameters) {
  double bytes = size_in_bytes(buffer.dtype);
  for (const Value& size : buffer.shape)
    bytes *= static_cast<double>(evaluate_size(size, parameters));
  return bytes;
}

double bytes_of(const Sizes& sizes, const Parameters& parameters) {
  double bytes = 0;
  for (const auto* buffers : {&sizes.inputs, &sizes.outputs}) {
    for (const BufferRef& buffer : *buffers) bytes += bytes_of(*buffer, parameters);
  }
  return bytes;
}

double scratch_budget(const Sizes& sizes, const Parameters& parameters) {
  return 2 * bytes_of(sizes, parameters) + 64e6;
}

}  // namespace og
