// Calls whose sizes are not all known yet, such as one on `f32[?, 3]`.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "jit/call/bind.h"

namespace og {

/// In place of the length of an axis. Such a tensor is row-major, whatever its strides say.
constexpr std::int64_t kAnyLength = -std::numeric_limits<std::int32_t>::max();
/// How long that axis may turn out to be.
constexpr std::int64_t kLongestOpenAxis = std::numeric_limits<std::int32_t>::max();

/// The values that a size, an int attribute or a leading dimension will take.
struct SizeRange {
  std::string name;
  std::int64_t smallest = 0;
  std::int64_t largest = 0;
};

/// A typical call, and how the others differ from it.
struct OpenCall {
  Call call;
  std::vector<SizeRange> ranges;
};

/// "leading[0]".
std::string leading_name(std::size_t axis);

bool has_open_axes(const Layout& layout);

/// For each axis of a tensor of the typical call, whether its length differs in the others.
/// `declared` is its shape in the op's signature.
std::vector<bool> varying_axes(const OpenCall& calls, const std::vector<Expr>& declared,
                               const Layout& layout);

/// As `bind_call`. An open axis takes the length that the other axes imply. If they imply none, its
/// size gets a range, and a typical value that the op's requirements allow.
OpenCall bind_open_call(const Op& op, const std::vector<Layout>& inputs,
                        const Attributes& attributes,
                        const std::vector<OutputChoice>& choices = {});

}  // namespace og
